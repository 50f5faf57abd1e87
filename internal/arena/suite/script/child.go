package script

import (
	"encoding/json"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"syscall"
	"time"

	"skillforest/internal/arena/suite/script/lang"
	"skillforest/internal/arena/world"
)

const (
	childArg = "__script"

	maxMemoryBytes = 256 << 20
	maxStackBytes  = 64 << 20
	watchEvery     = 20 * time.Millisecond

	exitOutOfMemory = 70
	exitOutOfTime   = 71
)

// A greeting is the first thing that a child reads. Requests follow, and within
// a request to solve, the result of each call.
type greeting struct {
	Parent int
	Source string
	// CPU is the processor time that each request may take.
	CPU time.Duration
	// Trace asks for a report before every statement.
	Trace bool
}

// A report is what a child writes: any number with no Reply, then one with it.
type report struct {
	Reply *lang.Reply `json:",omitzero"`
	Line  int         `json:",omitzero"`
	Print *string     `json:",omitzero"`
	Call  *call       `json:",omitzero"`
}

type call struct {
	Tool string
	Args json.RawMessage
}

var initCalled bool

// Init must be called at the start of main and of TestMain. In a script's child
// process it never returns.
func Init() {
	initCalled = true
	if len(os.Args) == 2 && os.Args[1] == childArg {
		serve()
	}
}

// serve is a child's whole life. It ends when either pipe does.
func serve() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	must := func(err error) {
		if err != nil {
			syscall.Exit(0) // os.Exit would sleep for a second under the race detector
		}
	}
	var hello greeting
	must(in.Decode(&hello))
	var deadline atomic.Int64 // in processor time
	begin := func() { deadline.Store(int64(cpuTime() + hello.CPU)) }
	begin()
	confine(hello.Parent, &deadline)
	host := lang.Host{
		Print: func(line int, text string) { must(out.Encode(report{Line: line, Print: &text})) },
		Call: func(tool string, args []byte) (result world.Result, _ error) {
			must(out.Encode(report{Call: &call{tool, args}}))
			must(in.Decode(&result))
			return result, nil
		},
	}
	if hello.Trace {
		host.At = func(line int) { must(out.Encode(report{Line: line})) }
	}
	program, reply := lang.Load(hello.Source, host)
	for {
		deadline.Store(math.MaxInt64) // the watch itself takes time
		must(out.Encode(report{Reply: &reply}))
		var req lang.Request
		must(in.Decode(&req))
		begin()
		reply = program.Do(req)
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// confine bounds this process's memory and time, and its life by its parent's. The
// kernel refuses one huge allocation, which would be over before the watch saw it.
func confine(parent int, deadline *atomic.Int64) {
	runtime.GOMAXPROCS(1)
	debug.SetMaxStack(maxStackBytes)
	debug.SetGCPercent(400) // the heap is tiny, and nearly all of it is garbage
	debug.SetMemoryLimit(maxMemoryBytes / 2)
	limitAddressSpace(2 * maxMemoryBytes)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for range time.Tick(watchEvery) {
			if os.Getppid() != parent {
				syscall.Exit(0)
			}
			if int64(cpuTime()) > deadline.Load() {
				syscall.Exit(exitOutOfTime)
			}
			if metrics.Read(samples); samples[0].Value.Uint64() > maxMemoryBytes {
				syscall.Exit(exitOutOfMemory)
			}
		}
	}()
}
