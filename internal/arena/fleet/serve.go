package fleet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
	"skillforest/internal/textfile"
)

const (
	// maxDeliveries ends an attempt that takes down every worker that it meets.
	maxDeliveries = 5
	// graderCalls are those that a delivery may make beside its agent's.
	graderCalls  = 2
	maxNameRunes = 100
	maxRefused   = 100
)

var (
	errLost      = fmt.Errorf("%d workers in turn were lost while they ran it; see their logs", maxDeliveries)
	errOverdrawn = fmt.Errorf("workers asked the model more often than %d turns at it may; see their logs", maxDeliveries)
)

// An openJob is one that is still wanted. The coordinator's lock is held for the fields below ctx.
type openJob struct {
	job
	digest         string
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
	j.digest = digests.Of(world.JSON(j.job))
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
	// The answer goes out with the coordinator's rights, so to nothing but an inbox.
	if !strings.HasPrefix(m.Reply, nats.InboxPrefix) || c.unwrap(c.ctx, m, &r) != nil {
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
	if release := textfile.OneLine(r.Release, maxNameRunes); r.Hello != nil && !c.refused[release] && len(c.refused) < maxRefused {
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
	c.members[r.Worker] = member{min(max(1, r.Hello.Slots), MaxSlots), time.Now()}
	a := answer{Lease: c.config.Lease}
	for _, id := range r.Hello.Running {
		if c.jobs[id] == nil {
			a.Dropped = append(a.Dropped, id)
		}
	}
	return a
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
	case r.Done != nil && begun:
		j.result, j.winner = r.Done, r.Delivery
		j.end(nil)
	case r.Decline != "":
		if j.declined[r.Worker] = r.Worker + ": " + world.Clip(r.Decline, 1000); len(calls) == 0 {
			delete(j.deliveries, r.Delivery)
		} else {
			j.handedBack[r.Delivery] = true
		}
		c.declinedByAll(j)
	case r.Begin != j.digest:
		return false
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

// call starts a model call, unless the job has made it already. It gives nil if the delivery may make none.
func (c *Coordinator) call(r request) *reply {
	key := sha256.Sum256(world.JSON(r.Model))
	c.mu.Lock()
	defer c.mu.Unlock()
	j := c.jobs[r.Job]
	if j == nil {
		return nil
	}
	if _, begun := j.deliveries[r.Delivery]; !begun || j.Spec == nil {
		return nil
	} else if j.replies[key] == nil && len(j.replies) >= maxDeliveries*(j.Spec.Limits.ModelCalls+graderCalls) {
		j.end(errOverdrawn)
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
