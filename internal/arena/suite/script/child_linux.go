package script

import (
	"fmt"
	"os"
	"syscall"
)

// executable still names this binary after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// limitAddressSpace lets the process map only so many more bytes. The runtime and
// Starlark have reserved gigabytes by now, which they never touch. A lower limit
// that is in force already is kept.
func limitAddressSpace(moreBytes uint64) {
	var pages uint64
	var limit syscall.Rlimit
	text, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(text), &pages); err != nil || syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil {
		return
	}
	most := min(limit.Cur, pages*uint64(os.Getpagesize())+moreBytes)
	_ = syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: most, Max: most}) // lowering cannot fail
}
