package data

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/store"
)

const (
	spentFile = "tokens-spent"
	// maxProviderFaults is how many a harness may meet while the server answers others.
	maxProviderFaults = 8
)

// A meter is a harness's agent.Session: the model within a cap, and no tools.
type meter struct {
	venue  *venue
	client *model.Client
	tokens int64
	// short means that a kill or an outage has wasted some of what the harness is due.
	short bool

	ctx             context.Context
	stop            func()
	waiting, faults atomic.Int32
	// alone is shared by calls, and held by the control that tells whose a fault is.
	alone  sync.RWMutex
	outage error
}

type spending struct {
	Format int `json:"format"`
	trace.Tokens
}

// newMeter gives one of some seats its part of the machine's caps. What is spent is
// recorded in the round's folder, so the caps hold across restarts.
func (v *venue) newMeter(ctx context.Context, dir store.Folder, seats int) (m *meter, err error) {
	var before trace.Tokens
	if _, err := load(ctx, dir, spentFile, &before); err != nil {
		return nil, err
	}
	m = &meter{venue: v}
	part := func(limit, gone, most int64) int64 {
		if limit == 0 {
			return most
		}
		due := limit / int64(seats)
		if most > 0 {
			due = min(due, most)
		}
		m.short = m.short || limit-gone < due
		return max(1, min(due, limit-gone)) // 0 would be no cap
	}
	caps := v.machine.Caps
	caps.Tokens = part(caps.Tokens, before.Prompt+before.Completion, int64(v.Tokens))
	caps.Cost = model.USD(part(int64(caps.Cost), int64(caps.Prices.Cost(before)), 0))
	m.client, err = v.client(model.NewBudget(caps, trace.Tokens{}, func(t trace.Tokens) error {
		return dir.Save(ctx, spentFile, world.JSON(spending{fileFormat, trace.Tokens{Prompt: before.Prompt + t.Prompt, Completion: before.Completion + t.Completion}}))
	}))
	if m.client != nil {
		m.tokens = caps.Tokens
	}
	return m, err
}

func (m *meter) Model() string { return m.venue.model }
func (*meter) Opened(string)   {}

func (*meter) Call(string, []byte) (world.Result, error) {
	return world.Result{Status: world.Unknown, Body: []byte(`{"error":"a harness runs its own tools"}`)}, nil
}

func (m *meter) Chat(request []byte) (json.RawMessage, error) { return m.Relay(model.Chat, request) }

// Relay refuses a request that the cap cannot pay for, and lets the harness go on to write what it has.
func (m *meter) Relay(api model.API, raw []byte) (json.RawMessage, error) {
	refuse := func(why string) error { return &model.RequestError{Status: http.StatusBadRequest, Message: why} }
	request, err := model.Parse(api, raw)
	if err != nil {
		return nil, err
	} else if m.faults.Load() >= maxProviderFaults {
		return nil, refuse("too many of this harness's requests made the model server fail")
	}
	m.waiting.Add(1)
	defer m.waiting.Add(-1)
	m.alone.RLock()
	reply, err := m.client.Send(m.ctx, request, 0, "")
	m.alone.RUnlock()

	_, own := errors.AsType[*model.RequestError](err)
	if err == nil || own || m.ctx.Err() != nil {
		return reply.Completion, err
	} else if errors.Is(err, model.ErrBudget) && !m.short {
		return nil, refuse("this harness's tokens are used up")
	}
	m.alone.Lock()
	defer m.alone.Unlock()
	if _, provider := errors.AsType[*model.ProviderError](err); provider {
		if err = m.venue.tryModel(m.ctx); err == nil {
			m.faults.Add(1)
			return nil, refuse("the model server fails on this request, though it answers others")
		}
	}
	if m.ctx.Err() == nil {
		m.outage = err
		m.stop()
	}
	return nil, err
}

// clock stops the harness at its limit, which does not count waits for the model.
func (m *meter) clock(limit time.Duration) {
	ticker := time.NewTicker(clockTick)
	defer ticker.Stop()
	defer m.stop()
	for own, start := time.Duration(0), time.Now(); own < limit && time.Since(start) < wallFactor*limit; {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
			if m.waiting.Load() == 0 {
				own += clockTick
			}
		}
	}
}
