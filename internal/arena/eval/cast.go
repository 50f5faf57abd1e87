package eval

import (
	"context"

	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
)

// A Fleet runs episodes on other machines.
type Fleet interface {
	// Ready is NewRoster on its workers, for episodes of the suites that set has open.
	// It waits for as long as there is no worker.
	Ready(ctx context.Context, submissions []*submission.Submission, setting Setting, set *suite.Set) (Cast, error)
	// Slots is how many episodes its workers run at once. It fails if none joins soon.
	Slots(ctx context.Context) (int, error)
}

// A Cast is submissions that are ready to run, on this machine or on a fleet.
type Cast interface {
	// Executor takes clients that may be nil.
	Executor(client, grader *model.Client) episode.Executor
	SandboxName() string
	// Caveats are the sandbox's.
	Caveats() []string
	Close()
}

// Ready readies submissions on a fleet or, if that is nil, here.
func Ready(ctx context.Context, fleet Fleet, submissions []*submission.Submission, setting Setting, set *suite.Set) (Cast, error) {
	if fleet != nil {
		return fleet.Ready(ctx, submissions, setting, set)
	}
	roster, err := NewRoster(ctx, submissions, setting)
	if err != nil {
		return nil, err
	}
	return localCast{roster, set}, nil
}

type localCast struct {
	*Roster
	set *suite.Set
}

func (c localCast) Executor(client, grader *model.Client) episode.Executor {
	return episode.WithGrader(c.set.Find, c.Players, client, grader)
}

func (c localCast) Caveats() []string {
	if c.Sandbox == nil {
		return nil
	}
	return c.Sandbox.Caveats()
}

// TrialProgram has a machine do all that it must to start a program. It is only a
// magic number, so it needs nothing of the runtime, and the kernel refuses it at the last step.
func TrialProgram() *submission.Submission {
	s, err := submission.FromFiles(map[string][]byte{
		"trial": []byte("\x7fELF"), submission.ManifestFile: []byte("name = \"a trial program\"\nversion = \"1\"\ncommand = [\"./trial\"]\n"),
	})
	if err != nil {
		panic(err) // the files are fixed, and tests read them
	}
	return s
}
