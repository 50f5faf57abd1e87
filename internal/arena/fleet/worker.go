package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

const (
	// MaxSlots bounds the episodes that one worker runs at once.
	MaxSlots = 1024
	// declinePause leaves a declined job to the others for a while.
	declinePause = time.Second
	tidyPause    = time.Second
)

var (
	errGone     = errors.New("the coordinator no longer wants it")
	errDeclined = errors.New("it is left to other workers")
	errFrozen   = errors.New("the worker stood still, which is not the agent's time")
)

// WorkerConfig describes a worker.
type WorkerConfig struct {
	Access
	Version string
	Slots   int
	Log     *slog.Logger
}

type worker struct {
	link
	name, release string
	log           *slog.Logger
	quit          context.CancelCauseFunc
	cache         cache
	venues        venues
	episodes      atomic.Int64

	mu      sync.Mutex
	lease   time.Duration
	pulse   time.Time // when it was last seen to run
	running map[*delivery]bool
}

type delivery struct {
	job
	id     string
	msg    jetstream.Msg
	cancel context.CancelCauseFunc
}

// Work runs a fleet's jobs until ctx ends, and returns how many episodes it ran. It waits
// for a broker or a coordinator that is away, and fails only if it is not let in.
func Work(ctx context.Context, config WorkerConfig) (episodes int64, err error) {
	host, _ := os.Hostname()
	w := &worker{
		name: fmt.Sprintf("%.60s-%s", host, strings.ToLower(rand.Text()[:4])), release: releaseOf(config.Version),
		log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), lease: DefaultLease, pulse: time.Now(), running: map[*delivery]bool{},
	}
	for told := false; ; told = true {
		if w.link, err = config.connect(); !errors.Is(err, errUnreachable) {
			break
		} else if !told {
			w.log.Warn("waiting for the coordinator", "error", err)
		}
		if !pause(ctx, 2*retryPause) {
			return 0, nil
		}
	}
	if err != nil {
		return 0, err
	}
	defer w.Close()
	working, quit := context.WithCancelCause(ctx)
	defer quit(nil)
	w.quit = quit
	var all sync.WaitGroup
	all.Go(func() { w.beat(working) })
	all.Go(func() { w.tidy(working) })
	w.attend(working, config.Slots, sync.OnceFunc(func() {
		for range config.Slots {
			all.Go(func() { w.pull(working) })
		}
	}))
	all.Wait()
	w.venues.sweep(0)
	_ = w.FlushTimeout(retryPause) // the jobs that it has handed back
	if ctx.Err() != nil {
		return w.episodes.Load(), nil
	}
	return w.episodes.Load(), context.Cause(working)
}

// attend keeps the coordinator aware of this worker, and drops the jobs that it no longer wants.
func (w *worker) attend(ctx context.Context, slots int, joined func()) {
	for present, wait := false, time.Duration(0); pause(ctx, wait); {
		h := &hello{Slots: slots}
		w.each(func(d *delivery) { h.Running = append(h.Running, d.ID) })
		a, err := w.askOnce(ctx, request{Hello: h})
		if was := present; ctx.Err() == nil && was != (err == nil) {
			if present = !was; present {
				w.log.Info("joined", "worker", w.name, "slots", slots)
			} else {
				w.log.Info("waiting for a coordinator")
			}
		}
		if wait = retryPause; err != nil {
			continue
		}
		w.mu.Lock()
		w.lease, wait = a.Lease, a.Lease/beats
		w.mu.Unlock()
		for _, id := range a.Dropped {
			w.each(func(d *delivery) {
				if d.ID == id {
					d.cancel(errGone)
				}
			})
		}
		joined()
	}
}

func (w *worker) each(f func(*delivery)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for d := range w.running {
		f(d)
	}
}

// beat renews the leases of the running jobs.
func (w *worker) beat(ctx context.Context) {
	for renewed := time.Now(); pause(ctx, retryPause); {
		if lease := w.feelPulse(); time.Since(renewed) >= lease/beats {
			renewed = time.Now()
			w.each(func(d *delivery) { _ = d.msg.InProgress() }) // if it is lost, the job is delivered twice
		}
	}
}

// tidy is apart from beat, as a large folder takes longer to remove than a lease may wait.
func (w *worker) tidy(ctx context.Context) {
	for pause(ctx, tidyPause) {
		w.venues.sweep(keptVenues)
		w.cache.forget(time.Now().Add(-objectLifetime))
	}
}

// feelPulse gives up the running jobs if the process has stood still for half a lease,
// or their agents would be timed out for it. It returns the lease.
func (w *worker) feelPulse() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.pulse) > w.lease/2 {
		for d := range w.running {
			d.cancel(errFrozen)
		}
	}
	w.pulse = time.Now()
	return w.lease
}

// askOnce ends the worker if the coordinator is of another release.
func (w *worker) askOnce(ctx context.Context, r request) (a answer, err error) {
	if w.IsClosed() {
		w.quit(fmt.Errorf("the broker has closed the connection (%w); check the credential", cmp.Or(w.LastError(), errGone)))
	} else if errors.Is(w.LastError(), errStranger) {
		w.quit(errStranger)
	}
	r.Release, r.Worker = w.release, w.name
	out, err := w.wrap(ctx, requestSubject, r)
	if err != nil {
		return a, err
	}
	defer w.discard(ctx, out)
	asking, cancel := context.WithTimeout(ctx, requestTime+time.Duration(len(out.Header))*holdTime)
	defer cancel()
	in, err := w.RequestMsgWithContext(asking, out)
	if err != nil {
		return a, err
	}
	defer w.discard(ctx, in)
	if err = w.unwrap(ctx, in, &a); err == nil && a.Release != w.release {
		err = fmt.Errorf("the coordinator is skillforest %.100s, and this is %s; install the same release on both", a.Release, w.release)
		w.quit(err)
	}
	return a, err
}

// ask repeats a request until it is answered.
func (w *worker) ask(ctx context.Context, r request) (answer, error) {
	for {
		asked := time.Now()
		switch a, err := w.askOnce(ctx, r); {
		case err == nil && a.Gone:
			return a, errGone
		case err == nil && !a.Again:
			return a, nil
		case ctx.Err() != nil || !pause(ctx, retryPause-time.Since(asked)):
			return a, context.Cause(ctx)
		}
	}
}

// pull is one slot. It takes a job only when it is free, so none waits behind another.
func (w *worker) pull(ctx context.Context) {
	var queue jetstream.Consumer
	for ctx.Err() == nil {
		var msg jetstream.Msg
		var err error
		asked := time.Now()
		waiting, cancel := context.WithTimeout(ctx, holdTime)
		if queue == nil {
			queue, err = w.js.Consumer(waiting, queueName, consumerName)
		} else {
			msg, err = queue.Next(jetstream.FetchContext(waiting))
		}
		if cancel(); err != nil {
			pause(ctx, retryPause-time.Since(asked))
		} else if msg != nil {
			w.take(ctx, msg)
		}
	}
}

// take acknowledges a job only once the coordinator has its result, or no longer wants
// one. What the broker does not hear of is delivered again, and found to be gone.
func (w *worker) take(ctx context.Context, msg jetstream.Msg) {
	d := &delivery{id: rand.Text(), msg: msg}
	if json.Unmarshal(msg.Data(), &d.job) != nil || d.Release != w.release {
		_ = msg.NakWithDelay(declinePause)
		return
	}
	ctx, d.cancel = context.WithCancelCause(ctx)
	defer d.cancel(nil)
	w.feelPulse()
	w.mu.Lock()
	w.running[d] = true
	w.mu.Unlock()
	err := w.deliver(ctx, d)
	w.mu.Lock()
	delete(w.running, d)
	w.mu.Unlock()
	switch {
	case err == nil || errors.Is(err, errGone):
		_ = msg.Ack()
	case ctx.Err() != nil:
		_ = msg.Nak()
	default:
		_ = msg.NakWithDelay(declinePause)
	}
}

func (w *worker) deliver(ctx context.Context, d *delivery) error {
	if _, err := w.ask(ctx, request{Job: d.ID, Delivery: d.id, Begin: digests.Of(d.msg.Data())}); err != nil {
		return err
	}
	do := w.play
	if d.Spec == nil {
		do = w.try
	}
	done, failure := do(ctx, d)
	if w.feelPulse(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure != nil {
		w.log.Warn("a job is left to other workers", "error", failure)
		_, err := w.ask(ctx, request{Job: d.ID, Delivery: d.id, Decline: failure.Error()})
		return cmp.Or(err, errDeclined)
	}
	_, err := w.ask(ctx, request{Job: d.ID, Delivery: d.id, Done: done})
	if err == nil && d.Spec != nil {
		w.episodes.Add(1)
	}
	return err
}

func (w *worker) try(ctx context.Context, d *delivery) (*result, error) {
	v, err := openVenue(ctx, w.fetch, d.Stage, false)
	if err != nil {
		return nil, err
	}
	defer v.close()
	return &result{Sandbox: v.cast.SandboxName(), Caveats: v.cast.Caveats()}, nil
}

// play gives an error for a fault of this machine, so that no agent is blamed for it.
func (w *worker) play(ctx context.Context, d *delivery) (*result, error) {
	v, leave, err := w.venues.enter(d.Stage, func() (*venue, error) { return openVenue(ctx, w.fetch, d.Stage, true) })
	if err != nil {
		return nil, err
	}
	defer leave()
	if err := v.prepare(ctx, w.fetch, *d.Spec); err != nil {
		return nil, err
	}
	watched := episode.Watch(ctx, func(n int, c trace.Call) {
		c.Result = world.Result{}
		_ = w.Publish(callSubject, world.JSON(sighting{d.ID, d.id, n, c}))
	})
	t := v.executor(w, d.Model, d.Grader)(context.WithValue(watched, deliveryKey{}, d), *d.Spec)
	if t.Ending == trace.Void && !t.Capped {
		if err := v.control(ctx, *d.Spec); err != nil {
			return nil, err
		}
	}
	return &result{Trace: &t, Capped: t.Capped}, nil
}

type deliveryKey struct{}

// client relays the calls of whichever delivery their context names.
func (w *worker) client(name string, grader bool) *model.Client {
	if name == "" {
		return nil
	}
	return model.Relayed(name, func(ctx context.Context, call model.Call) (model.Outcome, error) {
		d, _ := ctx.Value(deliveryKey{}).(*delivery)
		a, err := w.ask(ctx, request{Job: d.ID, Delivery: d.id, Model: &modelCall{call, grader}})
		if errors.Is(err, errGone) {
			d.cancel(err)
		}
		if a.Outcome == nil {
			return model.Outcome{}, cmp.Or(err, errGone)
		}
		return *a.Outcome, nil
	})
}

// fetch waits out whatever keeps a blob from it, for as long as the blob is wanted.
func (w *worker) fetch(ctx context.Context, digest string) ([]byte, error) {
	for told := false; ; told = true {
		if data, ok := w.cache.get(digest); ok {
			return data, nil
		}
		if _, err := w.ask(ctx, request{Stock: digest}); err != nil {
			return nil, err
		}
		data, err := w.get(ctx, digest, digest)
		if err == nil {
			w.cache.put(digest, data)
			return data, nil
		} else if !pause(ctx, retryPause) {
			return nil, context.Cause(ctx)
		} else if !told {
			w.log.Warn("a package or suite has not come, and is asked for again", "error", err)
		}
	}
}
