package subtensor

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata/metadatatest"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/subtensor/rpc"
)

func takeDown(e *mocknode.Endpoint) {
	hook(e, func(string, int) mocknode.Fault { return mocknode.Fault{Skip: true, Hangup: true} })
}

func TestFailoverPassesOverUnfitNodes(t *testing.T) {
	for want, unfit := range map[string]func(*testing.T, *rig) *mocknode.Endpoint{
		"another chain": func(t *testing.T, r *rig) *mocknode.Endpoint { return mocknode.New("other", r.node.World()).Listen(t) },
		"on a fork": func(t *testing.T, r *rig) *mocknode.Endpoint {
			fork := mocknode.New(t.Name(), r.node.World())
			fork.Reorganise()
			fork.Grow(20)
			return fork.Listen(t)
		},
		"lags behind":   endpointWith(func(e *mocknode.Endpoint) { e.Behind = 5 }),
		"still syncing": endpointWith(func(e *mocknode.Endpoint) { e.Syncing = true }),
		"old, or this":  endpointWith(func(e *mocknode.Endpoint) { e.Time = time.Now().Add(-time.Hour).UnixMilli() }),
		"clock is slow": endpointWith(func(e *mocknode.Endpoint) { e.Time = time.Now().Add(time.Hour).UnixMilli() }),
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, usual())
			r.node.Grow(10)
			bad, good := unfit(t, r), r.node.Listen(t)
			two, three := dial(t, Config{}, r.endpoint, bad), dial(t, Config{}, r.endpoint, bad, good)
			tx := r.payment(t)
			takeDown(r.endpoint)
			if _, err := two.Head(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("with no fit node: %v", err)
			}
			must(three.Submit(t.Context(), tx))(t)
			r.paid(t, chain.TAO)

			hook(r.endpoint, only("", mocknode.Fault{}))
			must(two.Head(t.Context()))(t)
		})
	}
}

func endpointWith(change func(*mocknode.Endpoint)) func(*testing.T, *rig) *mocknode.Endpoint {
	return func(t *testing.T, r *rig) *mocknode.Endpoint {
		e := r.node.Listen(t)
		e.Set(change)
		return e
	}
}

func TestANodeThatStallsIsLeft(t *testing.T) {
	r := newRig(t, usual())
	var now atomic.Int64
	now.Store(1e12)
	spare := r.node.Listen(t)
	r.endpoint.Set(func(e *mocknode.Endpoint) { e.Time = now.Load() })
	c := dial(t, Config{Now: func() time.Time { return time.UnixMilli(now.Load()) }}, r.endpoint, spare)
	r.node.Grow(10)
	final := must(c.Finalized(t.Context()))(t)
	r.endpoint.Set(func(e *mocknode.Endpoint) { e.Behind = 9 })
	if got := must(c.Finalized(t.Context()))(t); got != final {
		t.Errorf("finality went from %v back to %v", final, got)
	}
	now.Add(3 * time.Minute.Milliseconds())
	if head := must(c.Head(t.Context()))(t); head.Number <= final.Number {
		t.Errorf("the head is still %d", head.Number)
	}
}

func TestASilentNodeIsLeft(t *testing.T) {
	r := newRig(t, usual())
	spare := r.node.Listen(t)
	c := dial(t, Config{}, r.endpoint, spare)
	// Only this connection gets the short timeout, so a slow machine fails nothing.
	c.nodes.link.conn.Close()
	for c.nodes.link.conn = nil; c.nodes.link.conn == nil; {
		c.nodes.link.conn, _ = rpc.Dial(t.Context(), r.endpoint.URL, 50*time.Millisecond)
	}
	hook(r.endpoint, func(string, int) mocknode.Fault { return mocknode.Fault{Silent: true} })
	if must(c.Head(t.Context()))(t); len(requests(spare)) == 0 {
		t.Error("the spare node was not asked")
	}
}

func TestCancellingOneCallLeavesTheConnection(t *testing.T) {
	r := newRig(t, usual())
	ctx, cancel := context.WithCancel(t.Context())
	hook(r.endpoint, func(_ string, before int) mocknode.Fault {
		defer cancel()
		return mocknode.Fault{Silent: before == 0}
	})
	requests(r.endpoint)
	if _, err := r.Block(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if must(r.Block(t.Context(), 1))(t); len(requests(r.endpoint)) != 2 {
		t.Error("it connected again")
	}
	r.Close()
	if _, err := r.Head(t.Context()); !errors.Is(err, errClosed) {
		t.Error(err)
	}
}

func TestDialSaysWhatIsWrong(t *testing.T) {
	node := newRig(t, usual()).endpoint.URL
	web := httptest.NewServer(http.RedirectHandler(strings.Replace(node, "ws", "http", 1), http.StatusFound))
	defer web.Close()
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer rude.Close()
	foreign := metadatatest.Subtensor(15, 0)
	delete(foreign.Pallets, subtensor)
	for want, endpoints := range map[string][]string{
		"not on a Bittensor": {mocknode.New("", mocknode.World{Runtime: mocknode.NewRuntime(metadatatest.Marshal(foreign), 1, 1)}).Listen(t).URL},
		"no node is named":   nil,
		"ws://HOST:PORT":     {node, web.URL + "/SECRET"},
		"302":                {strings.Replace(web.URL, "http", "ws", 1) + "/SECRET"},
		"check the address":  {strings.Replace(rude.URL, "http://", "ws://me:SECRET@", 1) + "/SECRET?key=SECRET"},
	} {
		_, err := Dial(t.Context(), Config{Endpoints: endpoints})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// These addresses are only parsed.
func TestOnlyLoopbackHasNoRateLimit(t *testing.T) {
	finney, _ := Endpoints("finney")
	test, _ := Endpoints("test")
	if _, ok := Endpoints("local"); ok {
		t.Error("local has endpoints")
	}
	for address, want := range map[string]rate.Limit{
		finney[0]: 1, test[0]: 1, "ws://127.0.0.1.example:9944": 1, "ws://localhost@node.example": 1,
		"ws://127.0.0.1:9944": rate.Inf, "ws://[::1]:9944": rate.Inf, "ws://localhost:9944": rate.Inf,
	} {
		if got := must(parseEndpoint(address, 0))(t).limit.Limit(); got != want || onLoopback(address) != (want == rate.Inf) {
			t.Errorf("%s has the limit %v", address, got)
		}
	}
}

func TestRequestsWaitTheirTurn(t *testing.T) {
	r := newRig(t, usual())
	requests(r.endpoint)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := Dial(ctx, testConfig(Config{RequestsPerSecond: 1e-4}, r.endpoint))
	if made := requests(r.endpoint); !errors.Is(err, context.DeadlineExceeded) || len(made) >= burst {
		t.Errorf("it asked for %v, and gave %v", made, err)
	}
}

// The figures in docs/subtensor.md.
func TestRequestsPerOperation(t *testing.T) {
	r, ctx := newRig(t, usual()), t.Context()
	count := func(name string, want int) {
		t.Helper()
		if made := requests(r.endpoint); len(made) != want {
			t.Errorf("%s took %d requests, want %d: %v", name, len(made), want, made)
		}
	}
	count("Dial", 6)
	r.node.Change(crowd(256))
	head := r.head(t)
	count("Head", 2)
	must(r.Subnet(ctx, netuid, head))(t)
	count("Subnet, with the block's version", 3)
	must(r.Commitments(ctx, netuid, head))(t)
	count("Commitments", 2)
	must(r.Weights(ctx, netuid, head))(t)
	count("Weights", 3)
	must(r.Balance(ctx, r.payee, head))(t)
	count("Balance", 1)
	must(r.Transfers(ctx, head))(t)
	count("Transfers", 1)
	r.node.Grow(1)
	must(r.Sign(ctx, r.owner, chain.SetWeights{Netuid: netuid}))(t)
	count("Sign", 8)
}

// stickFinality keeps the endpoint's final block where it is, and gives a clock
// that gains half a minute whenever that block is asked for.
func stickFinality(t *testing.T, r *rig) (now func() time.Time) {
	stuck := mocknode.Fault{Skip: true, Result: `"` + must(r.Finalized(t.Context()))(t).Hash.String() + `"`}
	var seconds atomic.Int64
	hook(r.endpoint, func(method string, before int) (none mocknode.Fault) {
		if method != finalizedHead {
			return none
		}
		if before == 100 {
			t.Error("it still waits after 50 minutes")
			return mocknode.Fault{Result: "0"}
		}
		seconds.Add(30)
		stuck.Hangup = before > 100
		return stuck
	})
	return func() time.Time { return time.Unix(1e9+seconds.Load(), 0) }
}

func TestANodeWhoseFinalityIsStuckIsLeft(t *testing.T) {
	r := newRig(t, usual())
	tx := r.payment(t)
	c := dial(t, Config{Now: stickFinality(t, r)}, r.endpoint, r.node.Listen(t))
	must(c.Submit(t.Context(), tx))(t)
	r.paid(t, chain.TAO)
}

func TestSubmitDoesNotWaitForEverForFinality(t *testing.T) {
	r := newRig(t, usual())
	tx := r.payment(t)
	c := dial(t, Config{Now: stickFinality(t, r)}, r.endpoint)
	if _, err := c.Submit(t.Context(), tx); decided(err) || !strings.Contains(err.Error(), "no block has become final") {
		t.Error(err)
	}
	must(dial(t, Config{}, r.node.Listen(t)).Submit(t.Context(), tx))(t)
	r.paid(t, chain.TAO)
}
