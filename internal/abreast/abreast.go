// Package abreast shares small pieces of pure work among the CPUs.
package abreast

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Do calls f with each number below n, and returns when all calls have.
func Do(n int, f func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			f(i)
		}
	}
	var others sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}
