package miner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
)

const (
	// DefaultPatience is ten blocks of a real chain.
	DefaultPatience = 2 * time.Minute
	// Each retry waits twice as long as the last. They are few, as each may count
	// against the hotkey's hourly uploads.
	retries = 7
	// maxUploads go out at once. Other validators fetch from these.
	maxUploads = 8
	// stragglers is how long the rest are waited for once one validator has answered.
	stragglers = 3 * time.Second
)

// A Delivery is how an upload to one validator ended.
type Delivery struct {
	remote.Validator
	Took    bool   `json:"took"`
	Trouble string `json:"trouble,omitempty"`
}

func (m Miner) deliver(ctx context.Context, validators []remote.Validator, r Request, id commitment.Hash, data []byte) ([]Delivery, error) {
	deliveries := make([]Delivery, min(len(validators), maxUploads))
	if len(deliveries) == 0 {
		return deliveries, Unfinished{errors.New("the entry is committed, but no validator announces an address")}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	hurry := sync.OnceFunc(func() { time.AfterFunc(stragglers, func() { cancel(errSlow) }) })
	retrying := sync.OnceFunc(func() {
		m.report(Note, "A validator has not taken it yet; trying again for up to %v.", cmp.Or(r.Patience, DefaultPatience))
	})
	var group sync.WaitGroup
	for i := range deliveries {
		d := &deliveries[i]
		d.Validator = validators[i]
		group.Go(func() {
			for try := 0; ; try++ {
				status, err := m.Client.Upload(ctx, d.Validator, r.Hotkey, m.Netuid, r.Challenge, data)
				if err == nil && status.ID != id.String() {
					err = errors.New("its answer is not about this entry")
				}
				if d.Took = err == nil; d.Took {
					d.Trouble = ""
					hurry()
					return
				}
				if ctx.Err() == nil || d.Trouble == "" {
					d.Trouble = err.Error()
				}
				if try == retries || isFinal(err) || !sleep(ctx, cmp.Or(r.Patience, DefaultPatience)>>(retries-try)) {
					return
				}
				retrying()
			}
		})
	}
	group.Wait()
	if !slices.ContainsFunc(deliveries, func(d Delivery) bool { return d.Took }) {
		return deliveries, Unfinished{fmt.Errorf("the entry is committed, but no validator took its package (%s: %s)", deliveries[0].Address, deliveries[0].Trouble)}
	}
	return deliveries, nil
}

var errSlow = errors.New("it was slow to answer")

// isFinal leaves out every refusal that an old view of the chain could explain.
func isFinal(err error) bool {
	status, ok := errors.AsType[*remote.StatusError](err)
	return ok && (status.Code == http.StatusTooManyRequests || status.Code == http.StatusRequestEntityTooLarge)
}
