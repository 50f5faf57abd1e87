package eval

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"

	"skillforest/internal/arena/agent/base"
	"skillforest/internal/arena/agent/program"
	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
)

// A Roster holds submissions that are ready to run.
type Roster struct {
	// Players is by digest.
	Players map[string]episode.Player
	// Sandbox is nil unless some submission is a program.
	Sandbox *sandbox.Sandbox

	dir    string // of the unpacked programs
	remove func()
}

// NeedsModel reports whether the submission cannot run without one.
func NeedsModel(s *submission.Submission) bool {
	return s.Kind == submission.Skill || s.Builtin == "base"
}

// IsProgram reports whether the submission runs in a sandbox.
func IsProgram(s *submission.Submission) bool { return s.Kind == submission.Agent && s.Builtin == "" }

// NewRoster readies submissions. It opens the named sandbox only if one of them
// is a program.
func NewRoster(ctx context.Context, submissions []*submission.Submission, sandboxName string, limits plan.Limits) (*Roster, error) {
	r := &Roster{Players: map[string]episode.Player{}}
	for _, s := range submissions {
		if _, ready := r.Players[s.Digest]; ready {
			continue
		}
		var player episode.Player
		var err error
		switch {
		case IsProgram(s):
			player, err = r.program(ctx, s, sandboxName, limits)
		case s.Kind == submission.Skill:
			files := maps.Clone(s.Files)
			delete(files, submission.SkillFile)
			player.Agent = base.New(&base.Skill{Name: s.Name, Description: s.Description, Body: s.Body, Files: files})
		case NeedsModel(s):
			player.Agent = base.New(nil)
		default:
			player.Agent, _ = reference.New(s.Builtin)
		}
		if err != nil {
			r.Close()
			return nil, err
		}
		r.Players[s.Digest] = player
	}
	return r, nil
}

func (r *Roster) program(ctx context.Context, s *submission.Submission, sandboxName string, limits plan.Limits) (episode.Player, error) {
	var err error
	if r.Sandbox == nil {
		if r.Sandbox, err = sandbox.Open(ctx, sandboxName); err != nil {
			return episode.Player{}, err
		}
		if r.dir, r.remove, err = sandbox.TempDir(); err != nil {
			return episode.Player{}, fmt.Errorf("%w; set TMPDIR to a folder that you can write", err)
		}
	}
	files := filepath.Join(r.dir, fmt.Sprint(len(r.Players)))
	if err := s.Unpack(files); err != nil {
		return episode.Player{}, fmt.Errorf("unpack %s: %w", s.Name, err)
	}
	runtime, err := sandbox.FindRuntime(ctx, s.Command, files, s.Source)
	if err != nil {
		return episode.Player{}, fmt.Errorf("%s: %w", s.Name, err)
	}
	return episode.Player{Sandbox: r.Sandbox.Name(), Agent: program.New(program.Config{
		Sandbox: r.Sandbox, Files: files, Command: s.Command, Runtime: runtime, Env: s.Env,
		Limits: sandbox.Limits{MemoryBytes: limits.MemoryBytes, DiskBytes: limits.DiskBytes, OutputBytes: limits.OutputBytes, Processes: limits.Processes},
	})}, nil
}

// SandboxName is what results are labelled with.
func (r *Roster) SandboxName() string {
	if r.Sandbox == nil {
		return plan.InProcess
	}
	return r.Sandbox.Name()
}

// Close removes the unpacked programs.
func (r *Roster) Close() {
	if r.remove != nil {
		r.remove()
	}
}
