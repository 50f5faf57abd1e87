package owner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/remote"
)

// Posted says who has a notice.
type Posted struct {
	Digest string `json:"digest"`
	// Repeated means that it was announced already, and was only handed over again.
	Repeated bool       `json:"repeated"`
	Hosts    []Handover `json:"hosts"`
}

// A Handover is how giving a notice to one host ended.
type Handover struct {
	Address string `json:"address"`
	Trouble string `json:"trouble,omitempty"`
}

// Post signs a body as the notice that follows last, which is the board's. It hands
// that to the hosts, and announces it once one has it. Repeating it is safe, and
// serves validators that came later. A challenge that runs alone needs no Chain.
func (o Owner) Post(ctx context.Context, b remote.Noticeboard, last *notice.Signed, body any) (Posted, error) {
	if o.Hotkey.ID() != b.Owner {
		return Posted{}, refuse("the hotkey is %s, and only the owner's, %s, can sign notices; choose it with --wallet-name and --wallet-hotkey", o.Hotkey.ID(), b.Owner)
	}
	s, err := notice.Sign(o.Hotkey, notice.Notice{Netuid: b.Netuid, Challenge: b.Challenge, Previous: b.Digest, Body: world.JSON(body)})
	if err != nil {
		return Posted{}, Refusal{err}
	}
	repeated := last != nil && bytes.Equal(last.Body, s.Body) && b.Check(last) == nil
	if repeated {
		s = last
	}
	if err := remote.KeepNotice(ctx, o.Journal, s); err != nil {
		return Posted{}, err
	}
	done := Posted{s.Digest(), repeated, o.handNotice(ctx, b.Hosts, s)}
	switch {
	case len(done.Hosts) == 0:
		return done, errors.New("nothing was announced, as no validator announces an address; try again when one is up")
	case !slices.ContainsFunc(done.Hosts, func(h Handover) bool { return h.Trouble == "" }):
		return done, fmt.Errorf("nothing was announced, as nobody took the notice (%s: %s); try again", done.Hosts[0].Address, done.Hosts[0].Trouble)
	case repeated || b.Alone:
		return done, nil
	case o.Report != nil:
		o.Report("Announcing the notice on the chain, and waiting until that is final.")
	}
	var moved error
	_, err = commitment.Update(ctx, o.Chain, o.Hotkey, b.Netuid, func(c *commitment.Commitment) {
		if c.Notice(b.Challenge) == b.Digest {
			moved = c.SetNotice(b.Challenge, done.Digest)
		} else {
			moved = errors.New("another notice was announced meanwhile, and this one would undo it; make the change again")
		}
	})
	return done, errors.Join(moved, err)
}

// The pauses double, and last 16 seconds in all: over a block of a real chain.
const lagRetries, lagPause = 6, time.Second / 4

func (o Owner) handNotice(ctx context.Context, hosts []remote.Validator, s *notice.Signed) []Handover {
	ctx, cancel := context.WithTimeoutCause(ctx, deliveryTimeout, errors.New("it was too slow"))
	defer cancel()
	handovers := make([]Handover, len(hosts))
	var group sync.WaitGroup
	var taken atomic.Bool
	for i, host := range hosts {
		group.Go(func() {
			for try := 0; ; try++ {
				_, err := o.Client.Send(ctx, http.MethodPut, host.Address+"/v1/notices", s.Document.JSON(), 1<<10)
				if handovers[i] = (Handover{Address: host.Address}); err == nil {
					taken.Store(true)
					return
				}
				handovers[i].Trouble = err.Error()
				// A validator has a challenge's routes only once it has read the rules that bring it.
				if status, ok := errors.AsType[*remote.StatusError](err); !ok || status.Code != http.StatusNotFound || taken.Load() || try == lagRetries {
					return
				}
				select {
				case <-ctx.Done():
					return
				case <-time.After(lagPause << try):
				}
			}
		})
	}
	group.Wait()
	return handovers
}
