package early

import (
	"runtime"
	"syscall"
	"time"
)

// A young Go process wakes its monitor thread every 20 µs, which came to a twelfth
// of a start's CPU. So the launcher is born with timers that may be late.
const (
	launcherSlack = 2 * time.Millisecond
	usualSlack    = 50 * time.Microsecond
)

func WithSlack(start func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setSlack(launcherSlack)
	defer setSlack(usualSlack)
	return start()
}

// setSlack is for this thread, and the threads and processes that it starts from now on.
func setSlack(d time.Duration) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(d), 0)
}

// dropSlack keeps the launcher's slack from the programs that this goroutine starts.
func dropSlack() {
	runtime.LockOSThread()
	setSlack(usualSlack)
}
