package subtensor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/scale"
	"skillforest/internal/bittensor/subtensor/rpc"
)

const (
	attempts = 5 // at each request, each time through every endpoint
	// maxLag is how old a node's newest block may be, and how often that is checked.
	maxLag = 2 * time.Minute
)

var errClosed = errors.New("the chain client is closed")

// nodes keeps a connection to one endpoint that is on our chain and abreast of it.
type nodes struct {
	endpoints     []*endpoint
	timeout, poll time.Duration
	now           func() time.Time

	connecting chan struct{} // a lock that a context can give up on
	turn       int           // the endpoint to try first; under connecting
	genesis    chain.Hash    // of the first node that was fit; fixed once Dial returns

	mu     sync.Mutex
	link   *link
	final  chain.Block // the newest that any node has called final
	moved  time.Time   // when final or link last changed
	closed bool
}

type link struct {
	*endpoint
	conn    *rpc.Conn
	checked time.Time // under nodes.connecting
}

func (l *link) call(ctx context.Context, result any, method string, params ...any) error {
	if err := l.wait(ctx); err != nil {
		return err
	}
	return l.conn.Call(ctx, result, method, params...)
}

// call repeats a request until some node answers it, so it must be safe to repeat.
func (n *nodes) call(ctx context.Context, result any, method string, params ...any) (err error) {
	pruned := map[*endpoint]bool{}
	for attempt := range attempts {
		if err := sleep(ctx, time.Duration(attempt)*n.poll); err != nil {
			return err
		}
		var l *link
		if l, err = n.connect(ctx); errors.Is(err, errClosed) {
			return err
		} else if err != nil {
			continue
		}
		if err = l.call(ctx, result, method, params...); err == nil || ctx.Err() != nil {
			return err
		}
		answer, answered := errors.AsType[*rpc.Error](err)
		err = fmt.Errorf("%s at %s: %w", method, l.host, err)
		switch {
		case !answered:
			n.drop(l)
		case busy(answer):
			if attempt > 0 { // connecting costs requests, so it is first given a rest
				n.drop(l)
			}
		case mentions(answer, "state already discarded"):
			// Another node may be an archive.
			if err = chain.ErrPruned; len(n.endpoints) == 1 || pruned[l.endpoint] {
				return err
			}
			pruned[l.endpoint] = true
			n.drop(l)
		case mentions(answer, "header was not found", "unknown block"):
			return fmt.Errorf("%w, or has replaced it", chain.ErrNoBlock)
		default:
			return err
		}
	}
	return err
}

func busy(e *rpc.Error) bool {
	return slices.Contains([]int{-32005, -32009, -32029, -32999}, e.Code) || mentions(e, "rate limit", "too many requests")
}

func mentions(err error, phrases ...string) bool {
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// connect gives the connection in use, or else tries each endpoint once.
func (n *nodes) connect(ctx context.Context) (*link, error) {
	select {
	case n.connecting <- struct{}{}:
		defer func() { <-n.connecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	n.mu.Lock()
	l, closed := n.link, n.closed
	n.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	if l != nil {
		if n.now().Sub(l.checked) < maxLag || n.checkAbreast(ctx, l) == nil {
			return l, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		n.drop(l)
	}
	var faults []string
	for range n.endpoints {
		e := n.endpoints[n.turn]
		n.turn = (n.turn + 1) % len(n.endpoints)
		l, err := n.open(ctx, e)
		if err == nil || errors.Is(err, errClosed) {
			return l, err
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		faults = append(faults, e.host+": "+err.Error())
	}
	return nil, fmt.Errorf("no node can be used (%s); check the address, or name another", strings.Join(faults, "; "))
}

func (n *nodes) open(ctx context.Context, e *endpoint) (_ *link, err error) {
	l := &link{endpoint: e}
	if err := e.wait(ctx); err != nil {
		return nil, err
	}
	if l.conn, err = rpc.Dial(ctx, e.address, n.timeout); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			l.conn.Close()
		}
	}()
	if err := n.checkAbreast(ctx, l); err != nil {
		return nil, err
	}
	if err := n.checkChain(ctx, l); err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return nil, errClosed
	}
	n.link, n.moved = l, n.now()
	return l, nil
}

// checkAbreast refuses a node that has fallen behind. A chain without peers is
// a developer's, which may keep any time it likes.
func (n *nodes) checkAbreast(ctx context.Context, l *link) error {
	var health struct{ IsSyncing, ShouldHavePeers bool }
	if err := l.call(ctx, &health, "system_health"); err != nil {
		return err
	}
	if health.IsSyncing {
		return errors.New("it is still syncing")
	}
	if health.ShouldHavePeers {
		var stamp rpc.Bytes
		if err := l.call(ctx, &stamp, "state_getStorage", rpc.Bytes(metadata.Prefix("Timestamp", "Now"))); err != nil {
			return err
		}
		switch age := n.now().Sub(time.UnixMilli(int64(scale.NewReader(stamp).Uint(8)))); {
		case age > maxLag:
			return fmt.Errorf("its newest block is %s old, or this machine's clock is fast", age.Round(time.Second))
		case age < -maxLag:
			return fmt.Errorf("its newest block is %s in the future, so this machine's clock is slow", age.Abs().Round(time.Second))
		}
	}
	l.checked = n.now()
	return nil
}

// checkChain refuses a node that lacks our genesis, or the last final block that we saw.
func (n *nodes) checkChain(ctx context.Context, l *link) error {
	final := n.finalized(chain.Block{})
	var hashes [2]chain.Hash
	if err := l.call(ctx, &hashes, "chain_getBlockHash", []uint64{0, final.Number}); err != nil {
		return err
	}
	var none chain.Hash
	switch {
	case hashes[0] == none:
		return errors.New("it has no genesis block")
	case n.genesis == none:
		n.genesis = hashes[0]
	case hashes[0] != n.genesis:
		return fmt.Errorf("it is on another chain, whose genesis is %s and not %s", hashes[0], n.genesis)
	case hashes[1] == none:
		return fmt.Errorf("it lags behind block %d, which is final", final.Number)
	case hashes[1] != final.Hash && final.Number > 0:
		return fmt.Errorf("it is on a fork, without the final block %d", final.Number)
	}
	return nil
}

// finalized notes a final block and gives the newest, so finality never goes back.
func (n *nodes) finalized(b chain.Block) chain.Block {
	n.mu.Lock()
	defer n.mu.Unlock()
	if b.Number > n.final.Number {
		n.moved = n.now()
	}
	if b.Number >= n.final.Number && b != (chain.Block{}) {
		n.final = b
	}
	return n.final
}

// leaveIfStuck gives the next endpoint its turn when nothing has become final
// at this one for maxLag. A node's finality can stop while its head goes on.
func (n *nodes) leaveIfStuck() {
	n.mu.Lock()
	l, stuck := n.link, n.now().Sub(n.moved) > maxLag
	n.mu.Unlock()
	if stuck && l != nil && len(n.endpoints) > 1 {
		n.drop(l)
	}
}

func (n *nodes) drop(l *link) {
	l.conn.Close()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.link == l {
		n.link = nil
	}
}

func (n *nodes) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed = true; n.link != nil {
		n.link.conn.Close()
	}
}
