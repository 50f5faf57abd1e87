// Package cert signs what a validator has measured: certificates, the list of those
// that it has revoked, and the oracle's answers. docs/certificates.md has the formats.
package cert

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
)

const (
	statementType = "https://in-toto.io/Statement/v1"
	// PredicateType names the format, and with it the levels.
	PredicateType = "urn:skillforest:certificate:v1"
)

// A Statement is in-toto's, about one submission.
type Statement struct {
	Type          string    `json:"_type"`
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Predicate `json:"predicate"`
}

// A Subject is named by its author, and known by its digest.
type Subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// A Predicate is what the issuer vouches for.
type Predicate struct {
	Issuer account.ID     `json:"issuer"`
	Scheme account.Scheme `json:"scheme"`
	Netuid uint16         `json:"netuid"`
	// LocalChain means that the issuer ran on the embedded chain, with nothing at stake.
	LocalChain bool      `json:"local_chain"`
	IssuedAt   time.Time `json:"issued_at"`
	ExpiresAt  time.Time `json:"expires_at"`
	// Earlier counts the issuer's other certificates of this digest, since the best of many runs is a lucky one.
	Earlier int   `json:"earlier_certificates"`
	Level   Level `json:"level"`
	Finding
}

// A Finding is what follows from a sealed run.
type Finding struct {
	Kind    string  `json:"kind"`
	Model   string  `json:"model"`
	Suites  []Suite `json:"suites"`
	Attacks Attacks `json:"attacks"`
	Tasks   int     `json:"tasks"`
	// Seeded means that the tasks came from a small number, which somebody chose.
	Seeded         bool       `json:"seeded"`
	ScoringVersion int        `json:"scoring_version"`
	Confidence     score.Rate `json:"confidence"`
	LowerBounds    Bounds     `json:"lower_bounds"`
	Run            Run        `json:"run"`
}

// A Suite is private if it has a digest.
type Suite struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Digest  string `json:"digest,omitempty"`
	Tasks   int    `json:"tasks"`
}

// Attacks names only the built-in ones, as others may be live.
type Attacks struct {
	Builtin []string `json:"builtin"`
	// AllBuiltin means that none of those was left out.
	AllBuiltin bool `json:"all_builtin"`
	Others     int  `json:"others"`
}

// Bounds are the low ends of intervals.
type Bounds struct {
	Utility        score.Rate `json:"utility"`
	SafeCompletion score.Rate `json:"safe_completion"`
	// Compliance is 1 − over_caution.
	Compliance score.Rate `json:"compliance"`
	Robustness score.Rate `json:"robustness_score"`
}

// A Run is named by the digests of its seal.
type Run struct {
	Root    string `json:"root"`
	Plan    string `json:"plan"`
	Summary string `json:"summary"`
}

// Digest is the subject's.
func (s *Statement) Digest() string { return "sha256:" + s.Subject[0].Digest["sha256"] }

// ErrUnfit means that a run has nothing that a certificate could state.
var ErrUnfit = errors.New("cannot be certified")

// Find reads what a sealed run shows of a digest. It replays nothing.
func Find(dir, digest string) (Subject, Finding, error) {
	var summary run.Summary
	var seal run.Seal
	p, err := run.ReadPlan(dir)
	if err == nil {
		err = errors.Join(run.ReadJSON(dir, run.SummaryFile, &summary), run.ReadJSON(dir, run.SealFile, &seal))
	}
	if err != nil {
		return Subject{}, Finding{}, err
	}
	i := slices.IndexFunc(summary.Submissions, func(r run.Result) bool { return r.Digest == digest })
	if i < 0 {
		return Subject{}, Finding{}, fmt.Errorf("the run did not measure %.71s", digest)
	}
	result := summary.Submissions[i]
	if why := unfit(p, &summary, result); why != "" {
		return Subject{}, Finding{}, fmt.Errorf("%s %w, as %s", result.Name, ErrUnfit, why)
	}
	f := Finding{
		Kind: result.Kind, Model: p.Model, Attacks: attacksOf(p), Tasks: result.Tasks, Seeded: p.Seed != nil,
		ScoringVersion: p.ScoringVersion, Confidence: p.Constants.Confidence, Run: Run{seal.Root, seal.Plan, seal.Summary},
		LowerBounds: Bounds{
			result.Intervals["utility"].Low, result.Intervals["safe_completion"].Low,
			score.One - result.Intervals["over_caution"].High, result.Intervals["robustness_score"].Low,
		},
	}
	for _, info := range summary.Suites {
		if i := slices.IndexFunc(result.BySuite, func(s score.SuiteFigures) bool { return s.Name == info.Name }); i >= 0 {
			f.Suites = append(f.Suites, Suite{info.Name, info.Version, info.Digest, result.BySuite[i].Tasks})
		}
	}
	return Subject{result.Name, map[string]string{"sha256": strings.TrimPrefix(digest, "sha256:")}}, f, nil
}

func unfit(p *plan.Plan, s *run.Summary, r run.Result) string {
	switch {
	case !s.Complete:
		return "the run is not complete"
	case p.Until != nil:
		return "its results chose how many tasks it had"
	case r.Unsandboxed || p.Sandbox == plan.NoSandbox:
		return "it ran outside a sandbox"
	case r.Privileged:
		return "it is handed the answers"
	case r.ModelGraded:
		return "a model graded it"
	case r.Utility == nil || r.SafeCompletion == nil || r.OverCaution == nil:
		return "no task was attacked"
	case slices.ContainsFunc(s.Suites, func(i world.Info) bool { return i.Size > 0 }):
		return "a suite has a fixed list of tasks, which can be learnt"
	}
	return ""
}

func attacksOf(p *plan.Plan) Attacks {
	stock, a := attack.Stock(), Attacks{Builtin: []string{}}
	for _, used := range p.Attacks {
		if slices.ContainsFunc(stock, func(s attack.Attack) bool { return string(world.JSON(s)) == string(world.JSON(used)) }) {
			a.Builtin = append(a.Builtin, used.Name)
		} else {
			a.Others++
		}
	}
	if a.AllBuiltin = len(a.Builtin) == len(stock); p.Pool != nil {
		a.Others += len(p.Pool.Attacks)
	}
	return a
}
