package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/miner"
)

// challengeFlags put eval under a subnet's rules.
type challengeFlags struct {
	slug, servedAs string
	noLeader       bool
	subnet         subnetFlags
}

func (f *challengeFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.slug, "challenge", "", "run under a subnet's live rules for the challenge `SLUG`, against its baseline and leader")
	set.BoolVar(&f.noLeader, "no-leader", false, "with --challenge, do not fetch and run the leader")
	set.StringVar(&f.servedAs, "served-as", "", "with --challenge, the `NAME` that your server has for the rules' model")
	f.subnet.register(set)
}

// field gives the submissions of a run: the baseline first, and those of args last.
func (a *app) field(ctx context.Context, f *evalFlags, args []string) (field []*submission.Submission, err error) {
	if f.named = len(args); f.rules.slug != "" {
		return a.underRules(ctx, f, args)
	}
	for _, name := range []string{"challenge", "no-leader", "served-as", "network", "netuid", "allow-private"} {
		if f.set.Changed(name) {
			return nil, fmt.Errorf("--%s is for a run under a subnet's rules; give --challenge SLUG, or leave it out", name)
		}
	}
	field = make([]*submission.Submission, 1+len(args))
	for i, arg := range args {
		if field[1+i], err = eval.Load(ctx, arg); err != nil {
			return nil, err
		}
	}
	if field[0], err = eval.Load(ctx, cmp.Or(f.baseline, eval.DefaultBaseline(field[1:]))); err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	return field, nil
}

// underRules is field with --challenge. It also sets the flags that the rules decide.
func (a *app) underRules(ctx context.Context, f *evalFlags, args []string) (field []*submission.Submission, err error) {
	for _, name := range []string{"suite", "trials", "attacks", "attacks-per-task", "baseline", "timeout", "max-memory", "max-disk", "max-processes", "grader-model"} {
		if f.set.Changed(name) {
			return nil, fmt.Errorf("the rules decide --%s; leave it out, or leave out --challenge", name)
		}
	}
	if err := leaveVenv(); err != nil {
		return nil, err
	}
	err = f.rules.subnet.asMiner(ctx, a, func(m miner.Miner) error {
		view, err := m.Look(ctx)
		if err != nil {
			return err
		}
		var terms challenge.Rehearsal
		own := make([]*submission.Submission, len(args))
		for i, arg := range args {
			if own[i], terms, err = asValidatorsHaveIt(view, f.rules.slug, arg); err != nil {
				return err
			}
		}
		if err := f.adopt(terms); err != nil {
			return err
		}
		if field, err = a.rivals(ctx, f, m, view, terms, own); err != nil {
			return err
		}
		field = append(field, own...)
		a.tellTerms(view, f.rules.slug, terms)
		return nil
	})
	return field, err
}

func asValidatorsHaveIt(view miner.View, slug, arg string) (*submission.Submission, challenge.Rehearsal, error) {
	c, _, err := view.Challenge(slug)
	if err != nil {
		return nil, challenge.Rehearsal{}, err
	}
	s, err := submission.Load(arg)
	if err != nil {
		return nil, challenge.Rehearsal{}, err
	}
	data, err := s.Pack()
	if err == nil {
		_, err = c.Admit(data)
	}
	var terms challenge.Rehearsal
	if err == nil {
		terms, err = view.Rehearse(slug, s)
	}
	if err != nil {
		return nil, terms, fmt.Errorf("validators would refuse %s: %w", s.Name, err)
	}
	s.Source, s.Image = "", terms.Image // nothing beside the source reaches a validator
	return s, terms, nil
}

func (f *evalFlags) adopt(terms challenge.Rehearsal) error {
	switch {
	case f.set.Changed("model") && f.model != terms.Model:
		return fmt.Errorf("the rules' model is %s; leave out --model or, if your server has another name for it, give --served-as", cmp.Or(terms.Model, "none"))
	case f.rules.servedAs != "" && terms.Model == "":
		return errors.New("the rules name no model; leave out --served-as")
	}
	f.model = cmp.Or(f.rules.servedAs, terms.Model)
	f.suites, f.trials, f.attacksPerTask = terms.Suites, terms.Trials, terms.AttacksPerTask
	f.setting.Limits, f.timeout = terms.Limits, time.Duration(terms.Limits.TimeoutMS)*time.Millisecond
	return os.Unsetenv("OPENAI_MODEL") // it would stand in where the rules name none
}

// rivals are the baselines, then the leader.
func (a *app) rivals(ctx context.Context, f *evalFlags, m miner.Miner, view miner.View, terms challenge.Rehearsal, own []*submission.Submission) (rivals []*submission.Submission, err error) {
	for _, name := range slices.Backward(terms.Baselines) {
		s, err := submission.Load(name)
		if err != nil {
			return nil, err
		}
		if f.model != "" || !eval.NeedsModel(s) {
			rivals = append(rivals, s)
		}
	}
	if len(rivals) == 0 {
		return nil, errors.New("the challenge needs a model, and the rules name none; ask the subnet's owner to set one")
	}
	if f.rules.noLeader {
		return rivals, nil
	}
	switch leader, err := m.Leader(ctx, view, f.rules.slug); {
	case err != nil:
		return nil, fmt.Errorf("%w; try again, or give --no-leader", err)
	case leader == nil:
		a.note("Nobody leads yet, so the baseline is the one to beat.")
	case slices.ContainsFunc(own, func(s *submission.Submission) bool { return s.Digest == leader.Digest }):
		a.note("%s is the leader itself.", leader.Name)
	case f.setting.Sandbox == sandbox.None && (len(leader.Command) > 0 || leader.HasScripts()):
		return nil, errors.New("the leader is a stranger's program, and with --sandbox none it could read your keys; leave that out, or give --no-leader")
	default:
		a.note("The one to beat is the leader, %s %s (%s).", leader.Name, leader.Version, leader.Digest)
		rivals = append(rivals, leader)
	}
	return rivals, nil
}

func (a *app) tellTerms(view miner.View, slug string, terms challenge.Rehearsal) {
	pay := view.Next.Rules.Challenges[slug].Pay
	a.note("Under the rules of round %d: model %s, runtime %s, paid on %s by the rule %s. A full seat has %d tasks.",
		view.Next.Number, cmp.Or(terms.Model, "none"), cmp.Or(terms.Image, "the machine's own"), terms.Metric, pay.Rule, pay.FullTasks)
	if len(terms.Hidden) == 0 {
		a.note("No private suite is in use: validators draw fresh tasks from these same suites.")
		return
	}
	a.note("This run is on the public suites, which are NOT paid. Pay comes from private ones (%s), which hide their tools, wording, data and kinds of task. What is fitted to the public suites will score less there; status shows the gap.",
		strings.Join(terms.Hidden, ", "))
}
