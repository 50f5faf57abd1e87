//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

type report struct {
	Format  int               `json:"format"`
	Machine string            `json:"machine"`
	Size    float64           `json:"size"`
	Peers   map[string]string `json:"peers"`
	Figures []figure          `json:"figures"`
}

// A figure is a line of the table.
type figure struct {
	Row  string `json:"row"`
	Work string `json:"work"`
	// Text says what Measured holds.
	Text     string             `json:"figure"`
	Measured map[string]float64 `json:"measured"`
	Ratio    float64            `json:"ratio"`
	Target   string             `json:"target"`
	Met      bool               `json:"met"`
}

// atMost holds value to a multiple of what it is measured against.
func (f figure) atMost(most, value, against float64) figure {
	f.Target = fmt.Sprintf("at most %v", most)
	if value > 0 && against > 0 { // a slope at a tiny size may not be
		f.Ratio = value / against
		f.Met = f.Ratio <= most
	}
	return f
}

// print writes Markdown.
func (r report) print(w io.Writer) {
	fmt.Fprintf(w, "%s; size %v.\n\n| Work | Figure | Ratio | Target | Result |\n|---|---|---|---|---|\n", r.Machine, r.Size)
	for _, f := range r.Figures {
		result := "**missed**"
		if f.Met {
			result = "met"
		}
		fmt.Fprintf(w, "| %s | %s | %.3g | %s | %s |\n", f.Work, f.Text, f.Ratio, f.Target, result)
	}
}

func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	model := runtime.GOARCH
	if _, rest, ok := strings.Cut(string(info), "model name\t: "); ok {
		model, _, _ = strings.Cut(rest, "\n")
	}
	var system unix.Utsname
	_ = unix.Uname(&system) // it fails only on a bad pointer
	return fmt.Sprintf("%d cores of %s, Linux %s, %s", runtime.NumCPU(), model, unix.ByteSliceToString(system.Release[:]), runtime.Version())
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }
