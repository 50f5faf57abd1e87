package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"skillforest/internal/bittensor/network"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/owner"
)

// A ground is where eval --challenge has its terms from.
type ground struct {
	miner.View
	// origin completes "Under …".
	origin string
	// miner is nil unless they are a subnet's.
	miner *miner.Miner
}

// withTerms takes the terms from --rules, the subnet that is named, a local subnet
// that has the challenge, or else its defaults.
func (a *app) withTerms(ctx context.Context, f *evalFlags, do func(ground) error) error {
	for _, name := range []string{"suite", "trials", "attacks", "attacks-per-task", "baseline", "timeout", "max-memory", "max-disk", "max-processes", "grader-model"} {
		if f.set.Changed(name) {
			return fmt.Errorf("the rules decide --%s; leave it out, or leave out --challenge", name)
		}
	}
	slug, named := f.rules.slug, slices.ContainsFunc([]string{"network", "netuid"}, f.set.Changed)
	if slug != "prism" { // whose runtime has PyTorch, which at home is in a virtualenv
		if err := leaveVenv(); err != nil {
			return err
		}
	}
	switch {
	case f.set.Changed("rules") && named:
		return errors.New("--rules stands in for a subnet; leave it out, or leave out --network and --netuid")
	case f.set.Changed("rules"):
		return a.withRulesFile(ctx, f, do)
	case hasLocalChain() || f.set.Changed("network"):
		if err := f.rules.subnet.needChain(); err != nil {
			return err
		}
		found := named
		err := f.rules.subnet.asMiner(ctx, a, func(m miner.Miner) (err error) {
			g := ground{miner: &m}
			if named {
				g.View, err = m.Look(ctx)
			} else if g.View, found, err = m.Seek(ctx, slug); err != nil {
				err = fmt.Errorf("local subnet %d: %w; or give --rules FILE", m.Netuid, err)
			}
			if err != nil || !found {
				return err
			}
			g.origin = fmt.Sprintf("the rules of round %d of subnet %d", g.Next.Number, m.Netuid)
			return do(g)
		})
		if err != nil || found {
			return err
		}
	case named:
		return errors.New("there is no local chain; give --network too, or leave out --netuid for the challenge's default terms")
	}
	r, err := miner.DefaultRules(ctx, slug)
	if err != nil {
		return err
	}
	r.Model = f.ownModelName()
	a.note("No subnet is named, so these are the default terms of %s. For a subnet's own, and its leader, give --network and --netuid.", slug)
	return do(ground{View: miner.ViewOf(r), origin: "the default terms"})
}

func (a *app) withRulesFile(ctx context.Context, f *evalFlags, do func(ground) error) error {
	if f.rules.file == "" {
		return errors.New("--rules is empty; name a file, or leave the flag out")
	}
	s, err := readRulesFile(ctx, f.rules.file)
	if err != nil {
		return err
	} else if s.Rules.Challenges[f.rules.slug] == nil {
		return fmt.Errorf("%s has only %s; add [challenges.%s] to it", f.rules.file, strings.Join(s.Rules.Slugs(), ", "), f.rules.slug)
	} else if _, _, err := owner.Review(s.Rules); err != nil {
		return fmt.Errorf("%s: %w", f.rules.file, err)
	}
	s.Rules.Model = cmp.Or(s.Rules.Model, f.ownModelName())
	return do(ground{View: miner.ViewOf(s.Rules), origin: "the rules in " + f.rules.file})
}

// ownModelName stands in for that of rules which are no subnet's, and name none.
func (f *evalFlags) ownModelName() string { return cmp.Or(f.model, os.Getenv("OPENAI_MODEL")) }

func hasLocalChain() bool {
	n, err := network.Parse(network.Default)
	if err == nil {
		_, err = os.Stat(n.Path)
	}
	return err == nil
}
