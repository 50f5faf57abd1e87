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
	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/practice"
	"skillforest/internal/subnet/reward"
)

// challengeFlags put eval under a subnet's rules.
type challengeFlags struct {
	slug, file, servedAs string
	noLeader             bool
	subnet               subnetFlags
	// pay is the challenge's, once its terms are known.
	pay reward.Constants
}

func (f *challengeFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.slug, "challenge", "", "get the score of the challenge `SLUG`, against its baseline and leader")
	set.StringVar(&f.file, "rules", "", "with --challenge, take its terms from this rules `FILE`, and read no chain")
	set.BoolVar(&f.noLeader, "no-leader", false, "with --challenge, do not fetch and run the leader")
	set.StringVar(&f.servedAs, "served-as", "", "with --challenge, the `NAME` that your server has for the rules' model")
	f.subnet.register(set)
	f.subnet.seeks = true
}

// field gives the submissions of a run: the baseline first, and those of args last.
func (a *app) field(ctx context.Context, f *evalFlags, args []string) (field []*submission.Submission, err error) {
	if f.named = len(args); f.rules.slug != "" {
		return a.underRules(ctx, f, args)
	}
	for _, name := range []string{"challenge", "rules", "no-leader", "served-as", "network", "netuid", "allow-private"} {
		if f.set.Changed(name) {
			return nil, fmt.Errorf("--%s is for a run under a subnet's rules; give --challenge SLUG, or leave it out", name)
		}
	}
	field = make([]*submission.Submission, 1+len(args))
	for i, arg := range args {
		if field[1+i], err = eval.Load(ctx, arg); err != nil {
			return nil, cmp.Or(misplaced(arg, ""), misplacedAttack(arg), err)
		}
	}
	if field[0], err = eval.Load(ctx, cmp.Or(f.baseline, eval.DefaultBaseline(field[1:]))); err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	return field, nil
}

// underRules is field with --challenge. It also sets the flags that the rules decide.
func (a *app) underRules(ctx context.Context, f *evalFlags, args []string) (field []*submission.Submission, err error) {
	err = a.withTerms(ctx, f, func(g ground) error {
		var terms challenge.Rehearsal
		own := make([]*submission.Submission, len(args))
		for i, arg := range args {
			if own[i], terms, err = asValidatorsHaveIt(g.View, f.rules.slug, arg); err != nil {
				return err
			}
		}
		if err := f.adopt(terms); err != nil {
			return err
		}
		if field, err = a.rivals(ctx, f, g, terms, own); err != nil {
			return err
		}
		field = append(field, own...)
		f.rules.pay = g.Next.Rules.Challenges[f.rules.slug].Pay
		a.tellTerms(g, f.rules.slug, terms)
		return nil
	})
	return field, err
}

func asValidatorsHaveIt(view miner.View, slug, arg string) (*submission.Submission, challenge.Rehearsal, error) {
	c, _, err := view.Challenge(slug)
	if err != nil {
		return nil, challenge.Rehearsal{}, err
	}
	s, err := loadEntry(c, slug, arg)
	if err != nil {
		return nil, challenge.Rehearsal{}, cmp.Or(misplacedAttack(arg), err)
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
	f.suites, f.trials, f.attacksPerTask = terms.Suites, terms.Trials, terms.AttacksPerTask
	f.setting.Limits, f.timeout = terms.Limits, time.Duration(terms.Limits.TimeoutMS)*time.Millisecond
	return f.adoptModel(terms.Model)
}

func (f *evalFlags) adoptModel(name string) error {
	switch {
	case f.set.Changed("model") && f.model != name:
		return fmt.Errorf("the rules' model is %s; leave out --model or, if your server has another name for it, give --served-as", cmp.Or(name, "none"))
	case f.rules.servedAs != "" && name == "":
		return errors.New("the rules name no model; leave out --served-as")
	}
	f.model = cmp.Or(f.rules.servedAs, name)
	return os.Unsetenv("OPENAI_MODEL") // it would stand in where the rules name none
}

var errBareLeader = errors.New("the leader is a stranger's program, and with --sandbox none it could read your keys; leave that out, or give --no-leader")

// rivals are the baselines, then the leader.
func (a *app) rivals(ctx context.Context, f *evalFlags, g ground, terms challenge.Rehearsal, own []*submission.Submission) (rivals []*submission.Submission, err error) {
	for _, name := range slices.Backward(terms.Baselines) {
		s, err := submission.Load(name)
		if err != nil {
			return nil, err
		}
		if f.model != "" || !eval.NeedsModel(s) {
			rivals = append(rivals, s)
		}
	}
	if len(rivals) == 0 && g.miner == nil {
		return nil, errNoModel(f.rules.slug)
	} else if len(rivals) == 0 {
		return nil, errors.New("the challenge needs a model, and the rules name none; ask the subnet's owner to set one")
	}
	found, err := a.leader(ctx, f, g, func(digest string) bool {
		return slices.ContainsFunc(own, func(s *submission.Submission) bool { return s.Digest == digest })
	})
	if found == nil {
		return rivals, err
	}
	leader, err := submission.FromArchive(found.Data)
	if err != nil {
		return nil, err
	} else if f.setting.Sandbox == sandbox.None && (len(leader.Command) > 0 || leader.HasScripts()) {
		return nil, errBareLeader
	}
	rehearsal, err := g.Rehearse(f.rules.slug, leader)
	if err != nil {
		return nil, fmt.Errorf("the leader cannot be run (%w); give --no-leader", err)
	}
	leader.Image = rehearsal.Image
	return append(rivals, leader), nil
}

func errNoModel(slug string) error {
	return fmt.Errorf("%s needs a model; pass --model NAME, and --model-url URL or set OPENAI_BASE_URL", slug)
}

// leader is nil unless there is one to run beside the miner's own.
func (a *app) leader(ctx context.Context, f *evalFlags, g ground, isOwn func(digest string) bool) (*practice.Entrant, error) {
	if f.rules.noLeader || g.miner == nil {
		return nil, nil
	}
	switch leader, err := g.miner.Leader(ctx, g.View, f.rules.slug); {
	case errors.Is(err, miner.ErrPrivate):
		a.note("The leader's package is private, so only the baseline runs beside yours.")
	case err != nil:
		return nil, fmt.Errorf("%w; try again, or give --no-leader", err)
	case leader == nil:
		a.note("Nobody leads yet, so the baseline is the one to beat.")
	case isOwn(leader.Digest):
		a.note("%s is the leader itself.", leader.Name)
	default:
		a.note("The one to beat is the leader, %s %s (%s).", leader.Name, leader.Version, leader.Digest)
		return leader, nil
	}
	return nil, nil
}

func (a *app) tellTerms(g ground, slug string, terms challenge.Rehearsal) {
	pay := g.Next.Rules.Challenges[slug].Pay
	a.note("Under %s: model %s, runtime %s, paid on %s by the rule %s. A full seat has %d tasks.",
		g.origin, cmp.Or(terms.Model, "none"), cmp.Or(terms.Image, "the machine's own"), terms.Metric, pay.Rule, pay.FullTasks)
	if g.miner == nil && len(terms.Hidden) == 0 {
		return
	}
	if len(terms.Hidden) == 0 {
		a.note("No private suite is in use: validators draw fresh tasks from these same suites.")
		return
	}
	a.note("This run is on the public suites, which are NOT paid. Pay comes from private ones (%s), which hide their tools, wording, data and kinds of task. What is fitted to the public suites will score less there; status shows the gap.",
		strings.Join(terms.Hidden, ", "))
}

// tellLeads gives what a miner is paid for. The report compares with a rival only once that
// rival's own lead is confirmed, which few tasks cannot do.
func (a *app) tellLeads(f *evalFlags, r *run.Run, summary *run.Summary) {
	if f.rules.slug == "" {
		return
	}
	lift := func(r run.Result) score.Rate { return *cmp.Or(r.Lift.Mean, new(score.Rate)) }
	all, names, pay := summary.All(), report.Names(r.Plan), f.rules.pay
	rivals, best := len(all)-f.named, 0
	for i := range rivals {
		if lift(all[i]) > lift(all[best]) {
			best = i
		}
	}
	for i := rivals; i < len(all); i++ {
		a.note("On these tasks %s has a lead of %+.3f over %s, the best of the baselines and any leader.", names[i], (lift(all[i]) - lift(all[best])).Float(), names[best])
		if rivals > 1 && all[i].Worst != "" { // the report's may be a rival's
			a.note("Its own worst failure: %s show %s %s", program(), shellWord(r.Dir), shellWord(all[i].Worst))
		}
	}
	if pay.Rule == reward.Gain {
		a.note("Validators test a lead over many rounds. One of under %v is not paid, except by luck.", pay.Lead/2)
	}
}
