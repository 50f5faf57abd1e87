package validator_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"skillforest/internal/arena/submission"
	"skillforest/internal/store"
	"skillforest/internal/subnet/rules"
)

const killEnv = "SKILLFOREST_TEST_KILL"

func (o *operator) submitBuiltin(miner byte, name string) {
	s, err := submission.Load(submission.BuiltinPrefix + name)
	o.must(err)
	data, err := s.Pack()
	o.must(err)
	o.commit(miner, "robustness", s.Digest, "")
	o.must(o.upload(miner, "robustness", data))
}

// finish takes a folder's validator through a round that has closed, to its weights' confirmation.
func finish(t *testing.T, dir string, atStep func(string)) *operator {
	o := openSubnet(t, filepath.Join(dir, "chain.db")).operator(first)
	o.config.Data, o.config.Address = filepath.Join(dir, "data"), o.board().Posted[key(first).ID()].Validator.Address
	o.onLog, o.node.around = atStep, atStep
	o.start().tick()
	o.epoch()
	atStep("revealed")
	o.tick()
	return o
}

func TestAKillAtAnyStepChangesNothing(t *testing.T) {
	if step, dir, child := strings.Cut(os.Getenv(killEnv), " "); child {
		var steps atomic.Int32
		finish(t, dir, func(string) {
			if strconv.Itoa(int(steps.Add(1))) == step {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		})
		return
	}
	o := running(t, func(r *rules.Rules) {
		c := terms(100)
		c.Baselines, c.Suites = []string{"builtin:idle"}, []rules.Suite{{Name: "trading", Version: "1"}}
		r.Challenges = map[string]*rules.Challenge{"robustness": c}
	})
	o.submitBuiltin(ann, "careful")
	o.submitBuiltin(bob, "deaf")
	o.close()
	o.stop()
	clone := func() string {
		dir := t.TempDir()
		o.must(os.CopyFS(filepath.Join(dir, "data"), os.DirFS(o.config.Data)))
		o.must(store.Copy(t.Context(), o.file, filepath.Join(dir, "chain.db")))
		return dir
	}
	// The outcome is the weights on the chain, and all that is said of the entries.
	outcome := func(o *operator) string {
		o.config.Address = o.host(o.Handler().ServeHTTP)
		r := o.signed("robustness", 1)
		return fmt.Sprint(o.row(first), r.Results, r.Episodes, o.get(o.client, "/challenges/robustness/v1/submissions"))
	}
	var steps []string
	undisturbed := finish(t, clone(), func(step string) { steps = append(steps, step) })
	want := outcome(undisturbed)
	for _, step := range []string{"round closed", "round fetched", "seat measured", "round run", "round sealed", "round paid", "weights sealed", "signed", "sending", "sent", "revealed", "weights confirmed"} {
		o.has(steps, step)
	}
	if len(undisturbed.row(first)) != 2 {
		t.Fatalf("the outcome is %s", want)
	}
	for i, step := range steps[:slices.IndexFunc(steps, func(s string) bool { return strings.Contains(s, "weights confirmed") })+1] {
		if testing.Short() && i%5 != 2 {
			continue
		}
		dir := clone()
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), fmt.Sprintf("%s=%d %s", killEnv, i+1, dir), "TMPDIR="+dir)
		if output, err := child.CombinedOutput(); err == nil || err.Error() != "signal: killed" {
			t.Fatalf("at %s: %v\n%s", step, err, output)
		}
		if got := outcome(finish(t, dir, func(string) {})); got != want {
			t.Errorf("killed at %s, it ends as\n%s\nwant\n%s", step, got, want)
		}
	}
}
