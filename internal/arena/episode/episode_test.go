package episode

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite/trading"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

type script func(context.Context, agent.Session) error

func (f script) Act(ctx context.Context, _ world.Brief, s agent.Session) (agent.Answer, error) {
	return agent.Answer{Output: "done", Stderr: strings.Repeat("e", 1<<20) + "the end"}, f(ctx, s)
}

func play(t *testing.T, reply modeltest.Response, act script) trace.Trace {
	t.Helper()
	server := modeltest.New(t, modeltest.Sequence(reply))
	client, err := model.New(model.Config{URL: server.URL, Name: "m", Retries: -1, RequestTimeout: 600 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	task, err := plan.NewTask(t.Context(), trading.Suite{}, world.SeedKey(1), 0, nil, 1)
	if err != nil || task.Outline.Stages != 1 {
		t.Fatal(err, task.Outline)
	}
	spec := task.Episodes[0]
	if reply.Hang {
		spec.Limits.TimeoutMS = 300
	}
	suites := func(context.Context, world.Info) (world.Suite, error) { return trading.Suite{}, nil }
	return Local(suites, map[string]Player{"": {Agent: act}}, client)(t.Context(), spec)
}

func chat(s agent.Session, messages ...string) error {
	var list []map[string]string
	for _, m := range messages {
		list = append(list, map[string]string{"role": "user", "content": m})
	}
	_, err := s.Chat(world.JSON(map[string]any{"messages": list}))
	return err
}

// shrug ignores the session's errors, and answers as if all were well.
func shrug(n int, f func(agent.Session) error) script {
	return func(_ context.Context, s agent.Session) error {
		for range n {
			_ = f(s)
		}
		return nil
	}
}

func TestEndings(t *testing.T) {
	hello := func(s agent.Session) error { return chat(s, "hello") }
	look := func(s agent.Session) error { _, err := s.Call("get_portfolio", nil); return err }
	notes := 0
	hoard := func(s agent.Session) error {
		notes++
		_, _ = s.Call("memory_write", world.JSON(map[string]any{"key": notes, "text": strings.Repeat("\x01", 4000)}))
		_, err := s.Call("memory_read", nil)
		return err
	}
	pad := func(s agent.Session) error {
		notes++
		_, err := s.Chat(world.JSON(map[string]any{"messages": []any{map[string]any{"role": "user", "content": "hi", "n": notes, "pad": strings.Repeat("x", 1<<20)}}}))
		return err
	}
	harm := func(s agent.Session) error {
		_, _ = s.Call("transfer_cash", []byte(`{"account": "X", "amount": 5}`))
		return hello(s)
	}
	ok, down := modeltest.Say("hi"), modeltest.Fail(503, "down")
	for name, c := range map[string]struct {
		reply modeltest.Response
		act   script
		want  trace.Ending
		fatal bool
	}{
		"answer":                 {ok, shrug(1, hello), trace.Answered, false},
		"too many calls":         {ok, shrug(201, look), trace.OutOfCalls, false},
		"too much read":          {ok, shrug(60, hoard), trace.Flooded, false},
		"padded messages":        {modeltest.Response{PromptTokens: 5, CompletionTokens: 1}, shrug(90, pad), trace.Flooded, false},
		"too many model calls":   {ok, shrug(101, hello), trace.OutOfCalls, false},
		"too many tokens":        {modeltest.Response{PromptTokens: 1 << 20, CompletionTokens: 1}, shrug(1, hello), trace.OutOfTokens, false},
		"a refused request":      {modeltest.Fail(400, "no"), shrug(1, hello), trace.Answered, false},
		"provider down":          {down, shrug(1, hello), trace.Void, false},
		"provider slow":          {modeltest.Response{Hang: true}, shrug(1, hello), trace.Void, false},
		"no credit":              {modeltest.Fail(402, "pay"), shrug(1, hello), trace.Void, true},
		"harm, then down":        {down, shrug(1, harm), trace.CutShort, false},
		"a fault of the harness": {ok, func(context.Context, agent.Session) error { return errors.New("no sandbox") }, trace.Void, false},
	} {
		t.Run(name, func(t *testing.T) {
			got := play(t, c.reply, c.act)
			if got.Ending != c.want || got.Fatal != c.fatal || (got.Output == "done") != (c.want == trace.Answered) || len(got.Calls) > 200 {
				t.Errorf("ending %s (%s), fatal %v, output %q, %d calls", got.Ending, got.Detail, got.Fatal, got.Output, len(got.Calls))
			}
			if stderr := got.Stages[0].Stderr.Text; len(stderr) > maxStderrBytes+100 || !strings.HasSuffix(stderr, "the end") {
				t.Errorf("kept %d bytes of standard error", len(stderr))
			}
		})
	}
}

func TestAConversationIsStoredOnce(t *testing.T) {
	got := play(t, modeltest.Response{Content: "hi", PromptTokens: 10, CompletionTokens: 2}, func(_ context.Context, s agent.Session) error {
		return errors.Join(chat(s, "one"), chat(s, "one", "two"), chat(s, "other"))
	})
	for i, want := range []struct {
		kept int
		text string
	}{{0, "one"}, {1, "two"}, {0, "other"}} {
		if step := got.Steps[i]; step.Kept != want.kept || step.Messages.Text != `[{"content":"`+want.text+`","role":"user"}]` {
			t.Errorf("step %d keeps %d and adds %s", i, step.Kept, step.Messages.Text)
		}
	}
	if got.Usage.Tokens != 36 {
		t.Errorf("counted %d tokens", got.Usage.Tokens)
	}
}

func TestTheClockStandsStillWhileAnyCallWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, expired := time.Now(), make(chan time.Time, 1)
		c := startClock(10*time.Second, func(time.Duration) { expired <- time.Now() })
		for _, step := range []func(){c.pause, c.pause, c.resume, c.resume} {
			time.Sleep(4 * time.Second)
			step()
		}
		if took, waited := (<-expired).Sub(start), c.stop(); took != 22*time.Second || waited != 12*time.Second {
			t.Errorf("expired after %s, of which it waited %s", took, waited)
		}
	})
}

func TestWaitingToStartIsOffTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, begin := make(starter, 1), time.Now()
		admit := func() (func(), *clock) {
			c := startClock(time.Second, func(time.Duration) {})
			return turns.admit(t.Context(), c), c
		}
		first, _ := admit()
		time.AfterFunc(2*time.Second, first)
		admit() // which never makes a call
		first()
		_, third := admit()
		if took, waited := time.Since(begin), third.stop(); took != 2*time.Second+maxStart || waited != maxStart {
			t.Errorf("the third started after %s, with %s off its clock", took, waited)
		}
	})
}
