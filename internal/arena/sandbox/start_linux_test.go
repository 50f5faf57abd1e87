package sandbox

import (
	"syscall"
	"testing"
	"time"
)

// BenchmarkStart also reports the CPU time of harness, launcher and program together.
func BenchmarkStart(b *testing.B) {
	for _, backend := range everyBackend {
		b.Run(backend.name, func(b *testing.B) {
			s := backend.get(b)
			spec := Spec{Files: b.TempDir(), Command: []string{"true"}}
			var err error
			spec.Runtime, err = FindRuntime(b.Context(), spec.Command, spec.Files, "")
			check(b, err)
			start := cpuTime(b)
			for b.Loop() {
				wantOutput(b, run(b, s, spec), "")
			}
			b.ReportMetric((cpuTime(b)-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
