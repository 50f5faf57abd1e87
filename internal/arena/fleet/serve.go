package fleet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	// maxDeliveries ends an attempt that takes down every worker that it meets.
	maxDeliveries = 5
	maxNameRunes  = 100
)

var errLost = fmt.Errorf("%d workers in turn were lost while they ran it; see their logs", maxDeliveries)

// An openJob is one that is still wanted. The coordinator's lock is held for the fields below ctx.
type openJob struct {
	job
	client, grader *model.Client
	calling        sync.WaitGroup
	end            context.CancelCauseFunc
	ctx            context.Context

	queued time.Time
	// deliveries holds the tool calls of each, as far as they are known.
	deliveries map[string][]trace.Call
	declined   map[string]string // reasons, by worker
	handedBack map[string]bool   // the declined deliveries that had made calls
	// replies are by request, so that none is paid for twice, and a redelivery draws no new sample.
	replies map[[sha256.Size]byte]*reply
	result  *result
	winner  string // the delivery that gave it
}

type reply struct {
	ready   chan struct{}
	outcome model.Outcome
}

// do has a job done once, however often it is delivered. When it returns, j changes no more.
func (c *Coordinator) do(ctx context.Context, j *openJob) error {
	j.ID, j.Release = rand.Text(), c.release
	j.deliveries, j.declined, j.handedBack, j.replies = map[string][]trace.Call{}, map[string]string{}, map[string]bool{}, map[[sha256.Size]byte]*reply{}
	j.ctx, j.end = context.WithCancelCause(ctx)
	c.mu.Lock()
	c.jobs[j.ID] = j
	c.mu.Unlock()
	c.enqueue(j)
	<-j.ctx.Done()
	c.mu.Lock()
	delete(c.jobs, j.ID)
	c.mu.Unlock()
	if j.calling.Wait(); j.result == nil {
		return context.Cause(j.ctx)
	}
	return nil
}

// serve leaves unanswered what it cannot read or send, as the worker will ask again.
func (c *Coordinator) serve(m *nats.Msg) {
	var r request
	if c.unwrap(c.ctx, m, &r) != nil {
		return
	}
	r.Worker = textfile.OneLine(r.Worker, maxNameRunes)
	var a answer
	switch {
	case r.Release != c.release:
		c.refuse(r)
	case r.Hello != nil:
		a = c.greet(r)
	case r.Stock != "":
		a = c.stock(r.Stock)
	case r.Model != nil:
		a = c.relay(r)
	default:
		a.Gone = !c.note(r)
	}
	a.Release = c.release
	if out, err := c.wrap(c.ctx, m.Reply, a); err == nil {
		_ = c.PublishMsg(out)
	}
}

func (c *Coordinator) refuse(r request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if release := textfile.OneLine(r.Release, maxNameRunes); r.Hello != nil && !c.refused[release] {
		c.refused[release] = true
		c.config.Log.Warn("a worker of another release is turned away; install this one on it", "worker", r.Worker, "release", release)
	}
}

func (c *Coordinator) greet(r request) answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.members[r.Worker]; !known {
		c.config.Log.Info("a worker has joined", "worker", r.Worker, "slots", r.Hello.Slots)
	}
	c.members[r.Worker] = member{min(r.Hello.Slots, MaxSlots), time.Now()}
	a := answer{Lease: c.config.Lease}
	for _, id := range r.Hello.Running {
		if c.jobs[id] == nil {
			a.Dropped = append(a.Dropped, id)
		}
	}
	return a
}

func (c *Coordinator) stock(digest string) answer {
	var data []byte
	c.mu.Lock()
	for cast := range c.casts {
		if found, ok := cast.blobs[digest]; ok {
			data = found
		}
	}
	c.mu.Unlock()
	if data == nil {
		return answer{Gone: true}
	}
	stocked := c.stocking.DoChan(digest, func() (any, error) {
		return nil, c.store(c.ctx, transferTime, func(ctx context.Context, s jetstream.ObjectStore) error {
			if info, err := s.GetInfo(ctx, digest); err == nil && time.Since(info.ModTime) < objectLifetime/2 {
				return nil
			}
			_, err := s.PutBytes(ctx, digest, data)
			return err
		})
	})
	select {
	case done := <-stocked:
		return answer{Again: done.Err != nil}
	case <-time.After(holdTime):
		return answer{Again: true}
	}
}

// note takes a delivery's beginning or end, and reports whether the job was still open.
func (c *Coordinator) note(r request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	j := c.jobs[r.Job]
	if j == nil || j.ctx.Err() != nil {
		return false
	}
	switch calls, begun := j.deliveries[r.Delivery]; {
	case r.Done != nil:
		j.result, j.winner = r.Done, r.Delivery
		j.end(nil)
	case r.Decline != "":
		if j.declined[r.Worker] = r.Worker + ": " + world.Clip(r.Decline, 1000); len(calls) == 0 {
			delete(j.deliveries, r.Delivery)
		} else {
			j.handedBack[r.Delivery] = true
		}
		c.declinedByAll(j)
	case begun:
	case len(j.deliveries)-len(j.handedBack) >= maxDeliveries:
		j.end(errLost)
		return false
	default:
		j.deliveries[r.Delivery] = nil
	}
	return true
}

// declinedByAll gives one of the reasons, if every worker has one. That ends a trial
// start, while an episode waits for a worker that can run it. It needs the lock.
func (c *Coordinator) declinedByAll(j *openJob) (why string) {
	for name := range c.members {
		if why = j.declined[name]; why == "" {
			return ""
		}
	}
	if why != "" && j.Spec == nil {
		j.end(errors.New("on worker " + why))
	}
	return why
}

func (c *Coordinator) sight(m *nats.Msg) {
	var s sighting
	if json.Unmarshal(m.Data, &s) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if j := c.jobs[s.Job]; j != nil && j.Spec != nil && s.N < j.Spec.Limits.Calls {
		if calls, begun := j.deliveries[s.Delivery]; begun && len(calls) == s.N { // those after a gap cannot be replayed
			j.deliveries[s.Delivery] = append(calls, s.Call)
		}
	}
}

func (c *Coordinator) relay(r request) answer {
	pending := c.call(r)
	if pending == nil {
		return answer{Gone: true}
	}
	select {
	case <-pending.ready:
		return answer{Outcome: &pending.outcome}
	case <-time.After(holdTime):
		return answer{Again: true}
	}
}

// call starts a model call, unless the job has made it already.
func (c *Coordinator) call(r request) *reply {
	key := sha256.Sum256(world.JSON(r.Model))
	c.mu.Lock()
	defer c.mu.Unlock()
	j := c.jobs[r.Job]
	if j == nil {
		return nil
	}
	client := j.client
	if r.Model.Grader {
		client = j.grader
	}
	if j.replies[key] == nil && client != nil {
		pending := &reply{ready: make(chan struct{})}
		j.replies[key] = pending
		j.calling.Go(func() {
			defer close(pending.ready)
			pending.outcome = client.Serve(j.ctx, r.Model.Call)
		})
	}
	return j.replies[key]
}
