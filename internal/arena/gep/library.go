package gep

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/textfile"
)

const (
	maxGenes         = 1000
	maxBranches      = 20_000   // of all plain patterns together
	maxGuidanceBytes = 64 << 10 // of one gene: it goes whole into a model's context
	maxIDRunes       = 200
)

// UsedPrefix and a gene's id stand in a trace where the file of a skill would.
const UsedPrefix = "gene:"

// A Gene is what guides an agent. It has no validation commands, so nothing can run them.
type Gene struct {
	ID, Summary                    string
	Preconditions, Strategy, Avoid []string
	Policy                         Policy

	patterns []pattern
}

// A Policy says which tools a gene does without.
type Policy struct {
	AllowOnly, Deny []string
	// Block means that the policy is enforced, and not only told.
	Block bool
}

// Allows reports whether the policy lets an agent call the tool.
func (p Policy) Allows(tool string) bool {
	is := func(name string) bool { return strings.EqualFold(name, tool) }
	return !slices.ContainsFunc(p.Deny, is) && (len(p.AllowOnly) == 0 || slices.ContainsFunc(p.AllowOnly, is))
}

// A Library holds the genes that may be chosen for a task.
type Library struct {
	Genes []*Gene

	steps, branches int
}

// Library returns the store's genes, and after them a gene for each successful
// capsule whose own gene is absent.
func (s *Store) Library(warn func(format string, args ...any)) (*Library, error) {
	var chosen []Asset
	place := map[string]int{} // in chosen, by a gene's id
	for _, a := range s.Assets {
		switch i, seen := place[a.ID]; {
		case a.Type != TypeGene:
		case !seen || a.ID == "":
			place[a.ID], chosen = len(chosen), append(chosen, a)
		case chosen[i].Computed != a.Computed:
			warn("%s replaces the one at %s; keep one", a, chosen[i].At)
			chosen[i] = a
		}
	}
	for _, a := range s.Assets {
		outcome, _ := a.fields["outcome"].(map[string]any)
		guides := outcome["status"] != "failed" && (strings.TrimSpace(a.text("summary")) != "" || textsOf(a.fields["strategy"]) != nil)
		if _, held := place[a.text("gene")]; a.Type == TypeCapsule && !held && guides {
			warn("%s comes without its gene %.80q, so only its own summary and strategy guide the agent; add the gene to measure that", a, a.text("gene"))
			chosen = append(chosen, a)
		}
	}
	if len(chosen) > maxGenes {
		return nil, fmt.Errorf("%s is beyond the limit of %d genes; split the store", chosen[maxGenes], maxGenes)
	}
	l := &Library{}
	for _, a := range chosen {
		if err := l.add(a, warn); err != nil {
			return nil, fmt.Errorf("%s %w", a, err)
		}
	}
	return l, nil
}

func (l *Library) add(a Asset, warn func(string, ...any)) error {
	g := &Gene{
		ID: textfile.OneLine(a.ID, maxIDRunes), Summary: strings.TrimSpace(a.text("summary")),
		Preconditions: textsOf(a.fields["preconditions"]), Strategy: textsOf(a.fields["strategy"]), Avoid: textsOf(a.fields["avoid"]),
	}
	if g.ID == "" {
		g.ID = fmt.Sprintf("gene_%.12s", strings.TrimPrefix(a.Computed, "sha256:"))
	}
	if policy, ok := a.fields["tool_policy"].(map[string]any); ok {
		severity, _ := policy["severity"].(string)
		g.Policy = Policy{textsOf(policy["allow_only"]), textsOf(policy["deny"]), strings.EqualFold(strings.TrimSpace(severity), "block")}
	}
	if g.Summary == "" && len(g.Strategy)+len(g.Policy.AllowOnly)+len(g.Policy.Deny) == 0 {
		return errors.New(`has nothing to guide an agent by; add "strategy": ["a step", "the next"]`)
	}
	if len(g.Summary)+len(strings.Join(slices.Concat(g.Preconditions, g.Strategy, g.Avoid), "\n")) > maxGuidanceBytes {
		return fmt.Errorf("has more guidance than the limit of %s; shorten it", textfile.Size(maxGuidanceBytes))
	}

	key := "signals_match"
	if a.Type == TypeCapsule {
		key = "trigger"
	}
	for _, source := range textsOf(a.fields[key]) {
		p, err := compile(source)
		if err != nil {
			warn("%s: the pattern %.60q never matches: %v; rewrite it", a, source, err)
			p.steps = maxPatternSteps // finding that out was work too
		} else {
			g.patterns = append(g.patterns, p)
		}
		l.steps, l.branches = l.steps+p.steps, l.branches+len(p.branches)
		if l.steps > maxLibrarySteps || l.branches > maxBranches {
			return fmt.Errorf("takes the patterns beyond the limit of %d texts and %d steps of expressions; split the store", maxBranches, maxLibrarySteps)
		}
	}
	if len(g.patterns) == 0 {
		warn("%s has no usable %s, so it is never chosen; add words that its tasks hold", a, key)
	}
	l.Genes = append(l.Genes, g)
	return nil
}

// textsOf reads a list of texts, or one text that stands for a list.
func textsOf(v any) (texts []string) {
	items, ok := v.([]any)
	if !ok {
		items = []any{v}
	}
	for _, item := range items {
		if text, _ := item.(string); strings.TrimSpace(text) != "" {
			texts = append(texts, strings.TrimSpace(text))
		}
	}
	return texts
}
