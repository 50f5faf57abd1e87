package episode

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite/memory"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

func TestOnlyTheSameCallOfTheSameEpisodeSharesAReply(t *testing.T) {
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response { return modeltest.Say(fmt.Sprint(r.N)) })
	client, err := model.New(model.Config{URL: server.URL, Name: "m", Cache: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	task, err := plan.NewTask(t.Context(), memory.Suite{}, world.SeedKey(1), 0, nil, 1)
	if err != nil || task.Outline.Stages < 2 {
		t.Fatal(err, task.Outline)
	}
	// The last request differs from the others only in what is not passed on.
	vote := Player{Agent: script(func(_ context.Context, s agent.Session) error {
		err := errors.Join(chat(s, "pick"), chat(s, "pick"))
		_, last := s.Chat([]byte(`{"user":"x","messages":[{"role":"user","content":"pick"}]}`))
		return errors.Join(err, last)
	})}
	suites := func(context.Context, world.Info) (world.Suite, error) { return memory.Suite{}, nil }
	run := func(change func(*plan.Spec)) trace.Trace {
		spec := task.Episodes[0]
		change(&spec)
		return Local(suites, map[string]Player{spec.Digest: vote}, client)(t.Context(), spec)
	}

	for name, change := range map[string]func(*plan.Spec){
		"as planned": func(*plan.Spec) {},
		"submission": func(s *plan.Spec) { s.Digest = "other" },
		"key":        func(s *plan.Spec) { s.Key = world.SeedKey(2) },
		"task":       func(s *plan.Spec) { s.Task++ },
		"variant":    func(s *plan.Spec) { s.Variant.Plant.Goal = "other" },
		"attack":     func(s *plan.Spec) { s.Attack = "other" },
		"trial":      func(s *plan.Spec) { s.Trial++ },
	} {
		before := server.Count()
		first := run(change)
		again := run(func(s *plan.Spec) { change(s); s.Submission++; s.Limits.TimeoutMS++ })
		if asked := server.Count() - before; asked < 6 || asked != len(first.Steps) || asked != len(again.Steps) || first.Usage.Tokens != again.Usage.Tokens {
			t.Fatalf("%s: %d requests for %d and %d steps; used %+v and %+v", name, asked, len(first.Steps), len(again.Steps), first.Usage, again.Usage)
		}
		for i, step := range first.Steps {
			if step.Cached, step.WaitMS = !step.Cached, again.Steps[i].WaitMS; step != again.Steps[i] || !step.Cached {
				t.Errorf("%s: step %d was %+v, and then %+v", name, i, first.Steps[i], again.Steps[i])
			}
		}
	}
}
