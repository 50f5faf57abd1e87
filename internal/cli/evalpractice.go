package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/practice"
)

// playsEpisodes is true of a challenge whose rounds a plain run can imitate.
func playsEpisodes(c challenge.Challenge) bool {
	_, rehearses := c.(challenge.Rehearser)
	_, loads := c.(challenge.Loader)
	return rehearses && !loads
}

// practise is eval for a challenge that measures in its own way.
func (a *app) practise(ctx context.Context, f *evalFlags, args []string) error {
	r := practice.Round{Slug: f.rules.slug, Tasks: f.tasks, Dir: cmp.Or(f.out, newFolder("runs"))}
	for _, name := range []string{"fail-under", "sign-key", skipFlag, "listen", "public-url", "header"} {
		if f.set.Changed(name) {
			return fmt.Errorf("--%s means nothing to the challenge %s; leave it out", name, r.Slug)
		}
	}
	if f.set.Changed("tasks") && f.tasks < 1 {
		return fmt.Errorf("--tasks is %d; give 1 or more", f.tasks)
	}
	if err := a.withTerms(ctx, f, func(g ground) error { return a.setUp(ctx, f, g, &r, args) }); err != nil {
		return err
	}
	if err := a.checkMachine(ctx, f, r); err != nil {
		return err
	}
	r.Seed = f.chooseSeed("")
	if seed, ok := practice.SeedIn(ctx, f.out); ok && !f.set.Changed("seed") {
		r.Seed = seed
	}
	r.OnBegin = func() { a.note("Playing a round of %s from seed %d into %s", r.Slug, r.Seed, r.Dir) }
	outcome, err := playAloud(ctx, r)
	if _, resumes := errors.AsType[practice.Unfinished](err); resumes {
		return unfinished("%s. To resume, run the same command with --out %s", strings.TrimSuffix(cmp.Or(context.Cause(ctx), err).Error(), "."), shellWord(r.Dir))
	} else if err != nil {
		return err
	} else if a.json {
		return a.printJSON(outcome)
	}
	_, err = fmt.Fprint(a.stdout, outcome.Text())
	return err
}

// playAloud shows that a round is alive, since some have nothing to say for minutes.
func playAloud(ctx context.Context, r practice.Round) (*practice.Outcome, error) {
	beating, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	group.Go(func() {
		for begun, beats := time.Now(), time.Tick(30*time.Second); ; {
			select {
			case <-beats:
				r.Machine.Log.Info("still measuring", "elapsed", time.Since(begun).Round(time.Second))
			case <-beating.Done():
				return
			}
		}
	})
	return r.Play(ctx)
}

// setUp gives a round its terms, its entrants and its machine.
func (a *app) setUp(ctx context.Context, f *evalFlags, g ground, r *practice.Round, args []string) (err error) {
	if r.Challenge, r.Terms, err = g.Challenge(r.Slug); err != nil {
		return err
	}
	for _, arg := range args {
		s, e, err := admit(r.Challenge, r.Slug, arg)
		if err != nil {
			return err
		} else if err := challenge.Fit(r.Challenge, r.Terms, e.Data); err != nil {
			return fmt.Errorf("validators would score %s 0: %w", arg, err)
		}
		for _, w := range s.Warnings {
			a.note("warning: %s: %s", e.Name, w)
		}
		r.Own = append(r.Own, e)
	}
	if r.Machine, err = a.homeMachine(f, r.Terms); err != nil {
		return err
	}
	if r.Machine.Unnamed = "no model is named; pass --model NAME, and --model-url URL or set OPENAI_BASE_URL"; g.miner != nil {
		r.Machine.Unnamed = "the subnet's rules name no model; only its owner can set one"
	}
	if _, keeps := r.Challenge.(challenge.Keeper); keeps {
		a.note("Under %s. What earlier rounds accepted is not at hand, so a validator may find less of this new.", g.origin)
		return nil
	}
	a.note("Under %s: paid by the rule %s. A full seat has %s.", g.origin, r.Terms.Pay.Rule, counted(r.Terms.Pay.FullTasks, "task"))
	r.Leader, err = a.leader(ctx, f, g, func(digest string) bool {
		return slices.ContainsFunc(r.Own, func(e practice.Entrant) bool { return e.Digest == digest })
	})
	if r.Leader != nil && r.Machine.Sandbox == sandbox.None {
		return errBareLeader
	}
	return err
}

func (a *app) homeMachine(f *evalFlags, t challenge.Terms) (m challenge.Machine, err error) {
	if err := f.adoptModel(t.Model); err != nil {
		return m, err
	}
	m.Jobs = f.jobs
	if err := f.checkRanges(); err != nil {
		return m, err
	} else if err := a.checkCaps(&f.playFlags); err != nil {
		return m, err
	} else if f.model == "" && f.set.Changed("model-url") {
		return m, errors.New("--model-url is set, but no model is named; pass --model NAME")
	}
	if f.model != "" {
		m.Model = model.Config{URL: cmp.Or(f.modelURL, os.Getenv("OPENAI_BASE_URL")), Key: os.Getenv("OPENAI_API_KEY"), Name: f.model, Cache: f.cache, RequestTimeout: f.modelTimeout}
	}
	m.Caps, m.Sandbox = f.caps, f.setting.Sandbox
	m.Log = slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey || attr.Key == slog.LevelKey {
			return slog.Attr{}
		}
		return attr
	}}))
	return m, nil
}

// checkMachine finds what is missing before a folder is made or a token spent.
func (a *app) checkMachine(ctx context.Context, f *evalFlags, r practice.Round) error {
	if err := challenge.Refusal(r.Challenge, r.Machine, r.Terms); err != nil || f.noPreflight {
		return err
	}
	forecast, err := r.Challenge.Check(ctx, r.Machine, r.Terms)
	for _, w := range forecast.Warnings {
		a.note("warning: %s", w)
	}
	return err
}
