package eval

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"skillforest/internal/arena/agent/base"
	"skillforest/internal/arena/agent/deployed"
	"skillforest/internal/arena/agent/program"
	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/image"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
)

// readyTimeout bounds the trial start of a program.
const readyTimeout = 30 * time.Second

// A Setting is where submissions are to run.
type Setting struct {
	Sandbox string
	Limits  plan.Limits
	Model   string
	// Sample is a brief for each program's trial start. It must be of no task that
	// will be scored.
	Sample world.Brief
	// Tried means that programs have had their trial start on another machine.
	Tried bool

	// These are for deployed agents.
	Listen, PublicURL string
	Header            http.Header
}

// A Roster holds submissions that are ready to run.
type Roster struct {
	// Players is by digest.
	Players map[string]episode.Player
	// Sandbox is nil unless some submission is a program.
	Sandbox *sandbox.Sandbox

	setting Setting
	dir     string // of the unpacked programs
	remove  func()
	hub     *deployed.Hub
	host    string // of the first deployed agent
}

// NewRoster readies submissions. It opens a sandbox only for a program, and a
// port only for a deployed agent.
func NewRoster(ctx context.Context, submissions []*submission.Submission, setting Setting) (*Roster, error) {
	r := &Roster{Players: map[string]episode.Player{}, setting: setting}
	for _, s := range submissions {
		if _, ready := r.Players[s.Digest]; ready {
			continue
		}
		var player episode.Player
		var err error
		switch {
		case s.Kind == submission.Skill:
			player.Agent = base.From(s)
		case NeedsModel(s):
			player.Agent = base.New(nil)
		case s.Builtin != "":
			player.Agent, _ = reference.New(s.Builtin)
		case s.URL != "":
			player, err = r.deployed(ctx, s)
		default:
			player, err = r.program(ctx, s)
		}
		if err != nil {
			r.Close()
			return nil, err
		}
		r.Players[s.Digest] = player
	}
	return r, nil
}

func (r *Roster) deployed(ctx context.Context, s *submission.Submission) (episode.Player, error) {
	u, err := deployed.Parse(s.URL)
	if err == nil && r.hub == nil {
		r.host = u.Host
		r.hub, err = deployed.Listen(r.setting.Listen)
	}
	if err != nil {
		return episode.Player{}, err
	}
	if len(r.setting.Header) > 0 && u.Host != r.host {
		return episode.Player{}, errors.New("--header would give one host's credentials to another; measure them in separate runs with the same --seed")
	}
	a, err := deployed.New(ctx, r.hub, deployed.Config{URL: u, Header: r.setting.Header, PublicURL: r.setting.PublicURL})
	return episode.Player{Agent: a, Sandbox: plan.NoSandbox}, err
}

func (r *Roster) program(ctx context.Context, s *submission.Submission) (episode.Player, error) {
	var err error
	if r.Sandbox == nil {
		if r.Sandbox, err = sandbox.Open(ctx, r.setting.Sandbox); err != nil {
			return episode.Player{}, err
		}
		if r.dir, r.remove, err = sandbox.TempDir(); err != nil {
			return episode.Player{}, fmt.Errorf("%w; set TMPDIR to a folder that you can write", err)
		}
	}
	limits := r.setting.Limits
	c := program.Config{
		Sandbox: r.Sandbox, Command: s.Command, Env: s.Env,
		Limits: sandbox.Limits{MemoryBytes: limits.MemoryBytes, DiskBytes: limits.DiskBytes, OutputBytes: limits.OutputBytes, Processes: limits.Processes},
	}
	if len(s.Files) > 0 {
		c.Files = filepath.Join(r.dir, fmt.Sprint(len(r.Players)))
		if err := s.Unpack(c.Files); err != nil {
			return episode.Player{}, fmt.Errorf("unpack %s: %w", s.Name, err)
		}
	}
	if c.Runtime, err = r.runtime(ctx, s, c.Files); err != nil {
		return episode.Player{}, fmt.Errorf("%s: %w", s.Name, err)
	}
	player := episode.Player{Sandbox: r.Sandbox.Name(), Agent: program.New(c), Process: true}
	if r.setting.Tried {
		return player, nil
	}
	trial, cancel := context.WithTimeout(ctx, min(readyTimeout, time.Duration(limits.TimeoutMS)*time.Millisecond))
	defer cancel()
	if err := c.Ready(trial, r.setting.Sample, r.setting.Model); err != nil {
		return episode.Player{}, fmt.Errorf("%s is not ready to run: %w", s.Name, err)
	}
	return player, nil
}

func (r *Roster) runtime(ctx context.Context, s *submission.Submission, files string) (sandbox.Runtime, error) {
	if s.Image == "" {
		return sandbox.FindRuntime(ctx, s.Command, files, s.Source)
	}
	if err := r.Sandbox.SupportsImages(); err != nil {
		return sandbox.Runtime{}, err
	}
	img, err := image.Open(ctx, s.Image)
	if err != nil {
		return sandbox.Runtime{}, err
	}
	if files == "" && submission.Foreign(s.Name, submission.FormImage, img.ID).Digest != s.Digest {
		return sandbox.Runtime{}, errors.New("the image changed while it was being read; run the command again")
	}
	return img.Runtime(ctx, s.Command)
}

// SandboxName is what the run is labelled with.
func (r *Roster) SandboxName() string {
	switch {
	case r.Sandbox != nil:
		return r.Sandbox.Name()
	case r.hub != nil:
		return plan.NoSandbox
	}
	return plan.InProcess
}

// Close removes the unpacked programs, and closes the port.
func (r *Roster) Close() {
	if r.remove != nil {
		r.remove()
	}
	if r.hub != nil {
		r.hub.Close()
	}
}

// Sample gives the first brief of a task under a key that no run has.
func Sample(ctx context.Context, suite world.Suite) (world.Brief, error) {
	task, err := suite.Task(ctx, world.Key{}, 0)
	if err != nil {
		return world.Brief{}, err
	}
	clean := world.Variant{Kind: world.Clean}
	if r, ok := task.(world.Regrader); ok { // whose world may be costly to open
		return r.Brief(ctx, clean, 0)
	}
	w, err := task.Open(ctx, clean)
	if err != nil {
		return world.Brief{}, err
	}
	defer w.Close()
	return w.Brief(ctx, 0)
}
