package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/suite/script/lang"
	"skillforest/internal/arena/world"
)

const (
	// maxRequestCPU bounds builtins, which the step limit cannot see into. It is
	// processor time, so that a busy machine is not blamed on the script.
	maxRequestCPU = 5 * time.Second
	// maxWait is by the clock, for a child that cannot even count its own time.
	maxWait = time.Minute
	maxIdle = 16
	// startEvery paces new children. A request usually gets a busy one sooner, and
	// never waits for one that is stuck.
	startEvery = 25 * time.Millisecond
)

// A pool runs one script's requests in child processes. A child serves one
// request at a time and keeps nothing, so its death costs that request alone.
type pool struct {
	source string
	print  func(line int, text string)
	cpu    time.Duration
	idle   chan *process
	starts *time.Ticker

	mu     sync.Mutex
	closed bool
}

func newPool(source string, cpu time.Duration, print func(int, string)) *pool {
	return &pool{source: source, print: print, cpu: cpu, idle: make(chan *process, maxIdle), starts: time.NewTicker(startEvery)}
}

// load runs the script's top level, and leaves a child ready.
func (p *pool) load(ctx context.Context) (*lang.Reply, error) { return p.run(ctx, nil, nil, nil, 1) }

// do serves a request. A mistake or a bomb of the script's is a *lang.Error, at
// line if no better one is known. Any other error is the harness's, or call's.
func (p *pool) do(ctx context.Context, req lang.Request, call kit.Caller, line int) (*lang.Reply, error) {
	var child *process
	select {
	case child = <-p.idle:
	default:
		select {
		case child = <-p.idle:
		case <-p.starts.C:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return p.run(ctx, child, &req, call, line)
}

// run tries a second time after a death, in a new child, so that neither an
// earlier request's garbage nor a stall of the machine is blamed on the script.
func (p *pool) run(ctx context.Context, child *process, req *lang.Request, call kit.Caller, line int) (*lang.Reply, error) {
	called := false
	l := listener{p.print, func(tool string, args []byte) (world.Result, error) {
		called = true
		return call(tool, args)
	}}
	reply, err := p.attempt(ctx, child, req, l, false)
	if _, died := errors.AsType[*death](err); died && !called {
		reply, err = p.attempt(ctx, nil, req, l, true)
	}
	if d, died := errors.AsType[*death](err); died && d.scripts {
		return nil, &lang.Error{Line: cmp.Or(d.line, line), What: d.cause}
	} else if err == nil && reply.Error != nil {
		return nil, reply.Error
	}
	return reply, err
}

// attempt starts a child if it is given none. With no request it only does that.
func (p *pool) attempt(ctx context.Context, child *process, req *lang.Request, l listener, trace bool) (reply *lang.Reply, err error) {
	if child == nil {
		if child, err = startProcess(p.cpu); err != nil {
			return nil, fmt.Errorf("start a process for the script: %w", err)
		}
		if reply, err = child.ask(ctx, greeting{os.Getpid(), p.source, p.cpu, trace}, maxWait, l); err != nil {
			return nil, err
		} else if reply.Error != nil {
			child.stop()
			return nil, reply.Error
		}
	}
	if req != nil {
		if reply, err = child.ask(ctx, req, maxWait, l); err != nil {
			return nil, err
		}
	}
	if trace || !p.keep(child) { // a traced child is slow
		child.stop()
	}
	return reply, nil
}

func (p *pool) keep(child *process) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) == maxIdle {
		return false
	}
	p.idle <- child
	return true
}

// close stops the idle children. A busy one is stopped when its request ends.
func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for {
		select {
		case child := <-p.idle:
			child.stop()
		default:
			return
		}
	}
}
