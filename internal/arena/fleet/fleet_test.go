package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	scripted "skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}

// open starts a coordinator with its own broker, and gives a worker's way to it.
func open(t *testing.T) (*Coordinator, Access) {
	token := filepath.Join(t.TempDir(), "token")
	c := must(Open(t.Context(), Config{Listen: "127.0.0.1:0", TokenFile: token, Lease: 4 * time.Second}))
	t.Cleanup(c.Close)
	return c, Access{URL: "nats://" + c.Address(), Credential: string(must(os.ReadFile(token)))}
}

// byHand gives a worker that does only what the test says.
func byHand(t *testing.T, a Access) *worker {
	w := &worker{link: must(a.connect()), name: "by hand", release: releaseOf(""), quit: func(error) {}}
	t.Cleanup(w.Close)
	return w
}

// stageBase readies the base agent, and gives an episode for it.
func stageBase(t *testing.T, c *Coordinator) (eval.Cast, plan.Spec) {
	base, set := must(submission.Load("builtin:base")), suite.NewSet(nil)
	t.Cleanup(func() { set.Close() })
	spec := plan.Spec{Digest: base.Digest, Suite: must(suite.Builtin("trading", "")).Info(), Variant: world.Variant{Kind: world.Clean}, Limits: plan.DefaultLimits()}
	return must(c.Ready(t.Context(), []*submission.Submission{base}, eval.Setting{Model: "m", Limits: spec.Limits}, set)), spec
}

func TestTheJoinTokenGivesNoRightToCoordinate(t *testing.T) {
	t.Parallel()
	_, access := open(t)
	other := byHand(t, access)
	for what, try := range map[string]func(*worker){
		"hear requests":    func(w *worker) { must(w.SubscribeSync(requestSubject)) },
		"hear all answers": func(w *worker) { must(w.SubscribeSync(nats.InboxPrefix + ">")) },
		"hear another":     func(w *worker) { must(w.SubscribeSync(other.Opts.InboxPrefix + ".>")) },
		"answer another":   func(w *worker) { _ = w.Publish(other.NewInbox(), nil) },
		"queue a job":      func(w *worker) { _ = w.Publish(queueSubject, nil) },
		"delete the queue": func(w *worker) { _ = w.Publish("$JS.API.STREAM.DELETE."+queueName, nil) },
		"make a stream":    func(w *worker) { _ = w.Publish("$JS.API.STREAM.CREATE.MINE", nil) },
	} {
		w := byHand(t, access)
		if try(w); w.Flush() != nil || !errors.Is(w.LastError(), nats.ErrPermissionViolation) {
			t.Errorf("a worker may %s: %v", what, w.LastError())
		}
	}
}

func TestAJobBoundsWhatItsWorkersMayAsk(t *testing.T) {
	t.Parallel()
	c, access := open(t)
	provider := modeltest.New(t, func(modeltest.Request) modeltest.Response { return modeltest.Say("Yes.") })
	cast, spec := stageBase(t, c)
	spec.Limits.ModelCalls = 1
	ended := make(chan trace.Trace, 1)
	go func() {
		ended <- cast.Executor(must(model.New(model.Config{URL: provider.URL, Name: "m"})), nil)(t.Context(), spec)
	}()
	w := byHand(t, access)
	msg := must(must(w.js.Consumer(t.Context(), queueName, consumerName)).Next())
	var j job
	if err := json.Unmarshal(msg.Data(), &j); err != nil {
		t.Fatal(err)
	}
	granted := func(r request) bool {
		r.Job, r.Delivery = j.ID, "mine"
		_, err := w.ask(t.Context(), r)
		return err == nil
	}
	question := func(n int) request {
		return request{Model: &modelCall{Call: model.Call{API: model.Chat, Request: fmt.Appendf(nil, `{"messages":[{"role":"user","content":"%d"}]}`, n)}}}
	}
	if granted(request{Begin: digests.Of([]byte("another job"))}) || granted(question(0)) || granted(request{Done: &result{}}) {
		t.Fatal("a worker that has not taken the job has a say in it")
	}
	granted(request{Begin: digests.Of(msg.Data())})
	for n := 0; n < 30 && granted(question(n)); n++ {
	}
	if provider.Count() != 15 {
		t.Fatalf("the model had %d calls, want 5 turns of 1 and a grader's 2", provider.Count())
	} else if got := <-ended; got.Ending != trace.Void {
		t.Errorf("the attempt is %s", got.Ending)
	}
}

func TestRepliesAreCachedAndBlobsLeaveWithTheirCast(t *testing.T) {
	t.Parallel()
	c, access := open(t)
	var working sync.WaitGroup
	working.Go(func() { _, _ = Work(t.Context(), WorkerConfig{Access: access, Slots: 1}) })
	t.Cleanup(working.Wait)
	provider := modeltest.New(t, scripted.Respond)
	cast, spec := stageBase(t, c)
	play := cast.Executor(must(model.New(model.Config{URL: provider.URL, Name: "m", Cache: t.TempDir()})), nil)
	first, paid := play(t.Context(), spec), provider.Count()
	if play(t.Context(), spec); first.Ending != trace.Answered || provider.Count() != paid {
		t.Errorf("an episode that is %s (%s) took %d calls, and %d with its repeat", first.Ending, first.Detail, paid, provider.Count())
	}
	bucket := must(c.js.ObjectStore(t.Context(), bucketName))
	must(bucket.List(t.Context())) // it fails if there is none
	cast.Close()
	eventually(t, "the object store is empty", func() bool {
		_, err := bucket.List(t.Context())
		return errors.Is(err, jetstream.ErrNoObjectsFound)
	})
}

func TestAWorkerMayUseTheObjectStore(t *testing.T) {
	t.Parallel()
	_, access := open(t)
	w, sent := byHand(t, access), bytes.Repeat([]byte("enough to need flow control "), 200_000)
	m := must(w.wrap(t.Context(), requestSubject, sent))
	var got []byte
	if err := w.unwrap(t.Context(), m, &got); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d of %d bytes came back: %v", len(got), len(sent), err)
	}
	w.discard(t.Context(), m)
	if left := must(w.js.Stream(t.Context(), bucketStream)).CachedInfo().State.Bytes; left > 1000 || w.LastError() != nil {
		t.Errorf("%d bytes are left: %v", left, w.LastError())
	}
}

// ownCluster starts an operator's broker.
func ownCluster(t *testing.T) Access {
	node := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, Authorization: "s3cret", JetStream: true, StoreDir: t.TempDir()}))
	t.Cleanup(node.WaitForShutdown)
	t.Cleanup(node.Shutdown)
	if node.Start(); !node.ReadyForConnections(time.Minute) {
		t.Fatal("the node does not start")
	}
	return Access{URL: node.ClientURL(), Credential: "s3cret"}
}

func TestWhatABrokerLosesBetweenJobsIsMadeAgain(t *testing.T) {
	t.Parallel()
	for _, lost := range []string{queueName, bucketStream} {
		t.Run(lost, func(t *testing.T) {
			t.Parallel()
			c := must(Open(t.Context(), Config{Access: ownCluster(t), Lease: 100 * time.Millisecond}))
			t.Cleanup(c.Close)
			if err := c.js.DeleteStream(t.Context(), lost); err != nil {
				t.Fatal(err)
			}
			cast, spec := stageBase(t, c)
			go cast.Executor(nil, nil)(t.Context(), spec)
			eventually(t, "a job is queued, and its blobs have a place", func() bool {
				workers, noQueue := c.js.Consumer(t.Context(), queueName, consumerName)
				_, noBucket := c.js.ObjectStore(t.Context(), bucketName)
				return noQueue == nil && noBucket == nil && workers.CachedInfo().NumPending > 0
			})
		})
	}
}

func TestACoordinatorLeavesNothingOnACluster(t *testing.T) {
	t.Parallel()
	access := ownCluster(t)
	c, w := must(Open(t.Context(), Config{Access: access})), byHand(t, access)
	held := func(stream string) uint64 { return must(w.js.Stream(t.Context(), stream)).CachedInfo().State.Msgs }
	k, spec := stageBase(t, c)
	ctx, interrupt := context.WithCancel(t.Context())
	go k.Executor(nil, nil)(ctx, spec)
	must(w.ask(ctx, request{Stock: k.(*cast).stage})) //nolint:forcetypeassert // Ready gives no other
	eventually(t, "the job is queued", func() bool { return held(queueName) > 0 })
	if _, err := Open(t.Context(), Config{Access: access}); !strings.Contains(fmt.Sprint(err), "already") || held(queueName) == 0 || held(bucketStream) == 0 {
		t.Errorf("a second coordinator has emptied the broker, or started: %v", err)
	}
	interrupt()
	if c.Close(); held(queueName)+held(bucketStream) > 0 {
		t.Errorf("%d jobs and %d pieces of objects are left", held(queueName), held(bucketStream))
	}
}

func TestACacheForgetsWhatIsNotUsed(t *testing.T) {
	var c cache
	c.put("used", []byte("12"))
	c.put("idle", []byte("345"))
	c.kept[0].used, c.kept[1].used = time.Time{}, time.Time{}
	c.get("used")
	c.forget(time.Now().Add(-objectLifetime))
	if _, kept := c.get("idle"); kept || c.bytes != 2 {
		t.Errorf("it has %+v", c.kept)
	}
}
