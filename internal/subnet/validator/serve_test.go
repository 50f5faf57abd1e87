package validator_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/validator"
)

func TestItSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	o := newSubnet(t).operator(dan).start()
	o.tick()
	o.has(o.get(o.client, "/v1/health"), "published no rules")
	o.has(o.get(o.client, "/v1/health"), "is not registered")
	o.announce(o.hostFile([]byte("{}")), nil)
	o.tick()
	o.has(o.Health().Waiting["rules"], "the announced address fails")

	forged, err := rules.Sign(key(ann), o.rules.Rules)
	o.must(err)
	_, err = o.client.Send(t.Context(), http.MethodPut, o.config.Address+"/v1/rules", forged.Document.JSON(), 1000)
	o.has(err, "sign them with the owner's hotkey")
	o.has(o.get(o.client, "/v1/rules/"+forged.Digest()), "404")
	o.has(o.get(o.client, "/v1/rules/..%2Fvalidator"), "400")

	address := o.hostFile(o.rules.Document.JSON())
	o.announce(address, func(r *rules.Rules) { r.Previous = "" })
	o.tick()
	o.has(o.get(o.client, "/v1/rules/"+o.rules.Digest()), rules.Domain)
}

func TestAPeerFetchesRulesAndPackages(t *testing.T) {
	o := running(t, nil)
	path := "/v1/packages/one/" + o.submit(ann, "one", "60").String()
	peer := o.operator(second).start()
	peer.tick()
	o.close()
	o.tick()
	peer.tick()
	o.epoch()
	o.wantWeights(second, map[byte]int{ann: 100})
	o.has(o.get(o.client, path), "401")
	o.has(o.get(o.as(bob), path), "403")
	o.publish(func(r *rules.Rules) { r.Validators = []account.ID{key(first).ID()} })
	o.has(o.get(o.as(second), path), "403")
}

func TestSuitesRotate(t *testing.T) {
	const early, late = "the early suite\n", "the late suite\n"
	digest := func(source string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(source))) }
	o := running(t, func(r *rules.Rules) {
		r.Validators = []account.ID{key(first).ID(), key(second).ID()}
		r.Challenges["one"].Suites = []rules.Suite{
			{Name: "early", Version: "1", Digest: digest(early), UntilBlock: 1500}, {Name: "late", Version: "1", Digest: digest(late), FromBlock: 1500},
		}
	})
	o.has(o.Health().Waiting["suites"], "(early, late)")
	o.must(os.WriteFile(filepath.Join(o.config.Suites, "any.star"), []byte("\ufeffthe early suite\r\n"), 0o600))
	o.submit(ann, "one", "60")
	o.round()
	o.wantWeights(first, map[byte]int{ann: 100})

	o.close()
	o.has(o.Tick(t.Context()), "no copy")
	put := func(from byte, source string) error {
		_, err := o.as(from).Send(t.Context(), http.MethodPut, o.config.Address+"/v1/suites/"+digest(late), []byte(source), 1000)
		return err
	}
	o.has(put(second, late), "only the owner")
	o.has(put(owner, early), "is not the suite")
	o.must(put(owner, late))
	if o.tick(); o.signed("one", 2) == nil {
		t.Error("the round did not resume when its suite came")
	}
	o.has(o.get(o.client, "/v1/suites/"+digest(early)), "401")
	o.has(o.get(o.as(ann), "/v1/suites/"+digest(late)), "403")

	peer := o.operator(second).start()
	peer.tick()
	peer.round()
	o.wantWeights(second, map[byte]int{ann: 100})
	o.tick()
	o.has(o.get(o.client, "/v1/suites/"+digest(early)), early)
	o.has(o.get(o.client, "/v1/suites/"+digest(late)), "401")
	o.announce("", nil) // for all that it knows, these use the early one again
	o.tick()
	o.has(o.get(o.client, "/v1/suites/"+digest(early)), "401")
}

func TestASlowChallengeHoldsUpNothing(t *testing.T) {
	o := running(t, func(r *rules.Rules) { r.Challenges["one"], r.Challenges["two"] = terms(50), terms(50) })
	o.submit(ann, "one", "60")
	o.submit(bob, "two", "60")
	release := make(chan struct{})
	o.one.during.Store(new(func(ctx context.Context) error {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return ctx.Err()
	}))
	var listeners [2]net.Listener
	for i := range listeners {
		var err error
		listeners[i], err = new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		o.must(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- o.Serve(ctx, listeners[0], listeners[1]) }()
	defer func() { cancel(); o.must(<-served) }()

	o.close()
	o.eventually("the other challenge's weights", func() bool { return strings.Contains(o.logged(), "weights included") })
	o.epoch()
	o.wantWeights(first, map[byte]int{owner: 50, bob: 50})
	o.submit(cat, "one", "20")
	o.close()
	o.eventually("the next close", func() bool { return o.signed("two", 2) != nil })
	o.node.oldest.Store(o.board().Block.Number) // the slow one must have had it read already
	close(release)
	o.eventually("the slow challenge", func() bool { return o.signed("one", 2) != nil })

	metrics, err := o.client.Get(t.Context(), "http://"+listeners[1].Addr().String()+"/metrics", 1<<20)
	o.must(err)
	o.has(string(metrics), `skillforest_tokens_total{challenge="one"} 10`)
	o.has(string(metrics), `skillforest_credibility{challenge="one",validator="`+key(first).ID().String()+`"} 1`)
	_, err = o.client.Get(t.Context(), "http://"+listeners[0].Addr().String()+"/metrics", 1<<20)
	o.has(err, "no route")
}

func TestABrokenChallengeHoldsUpNothing(t *testing.T) {
	o := running(t, func(r *rules.Rules) { r.Challenges["one"], r.Challenges["two"] = terms(50), terms(50) })
	o.submit(ann, "one", "60")
	o.submit(bob, "two", "60")
	o.one.during.Store(new(func(context.Context) error { panic(errors.New("/secret")) }))
	o.close()
	o.has(o.Tick(t.Context()), "play one: a bug")
	o.epoch()
	o.wantWeights(first, map[byte]int{owner: 50, bob: 50})
	answer := httptest.NewRecorder()
	o.Handler().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/health", nil))
	if body := answer.Body.String(); !strings.Contains(body, "play one") || strings.Contains(body, "secret") {
		t.Errorf("the public health is %s", body)
	}
}

func TestBackupAndRestore(t *testing.T) {
	o := running(t, nil)
	_, err := validator.Open(t.Context(), o.config, o.parts)
	o.has(err, "another validator is using")
	o.submit(ann, "one", "60")
	o.round()
	o.submit(bob, "one", "20")
	backup := filepath.Join(t.TempDir(), "backup")
	o.one.during.Store(new(func(ctx context.Context) error { return validator.Backup(ctx, o.config.Data, backup) }))
	o.round()
	o.one.during.Store(nil)
	o.round()
	o.has(validator.Backup(t.Context(), o.config.Data, backup), "exists")
	o.has(validator.Backup(t.Context(), t.TempDir(), backup), "no validator has used")

	o.config.Data = backup
	_, err = validator.Open(t.Context(), o.config, validator.Parts{Chain: o.chain, Hotkey: key(second)})
	o.has(err, "is the data folder of hotkey "+key(first).ID().String())
	o.has(err, "mend wallet, netuid or network")
	o.start().tick()
	o.epoch()
	if o.wantWeights(first, map[byte]int{ann: 100}); o.signed("one", 1) == nil || o.signed("one", 2) != nil || o.signed("one", 3) != nil {
		t.Error("the copy lost a round, or signed one that the original had")
	}
	o.round()
	o.wantWeights(first, map[byte]int{ann: 75, bob: 25})
}
