package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/image"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
)

const (
	python       = "python3"
	trialTimeout = time.Minute
)

// A venue is a machine that is set up for some terms. A harness and its replays get the same runtime.
type venue struct {
	settings
	machine challenge.Machine
	// model is what the server calls it, and is empty if there is none.
	model     string
	limits    sandbox.Limits
	sandbox   *sandbox.Sandbox
	runtime   sandbox.Runtime
	workspace sandbox.WorkspaceSpec
}

func open(ctx context.Context, m challenge.Machine, t challenge.Terms) (v *venue, err error) {
	if err := (data{}).Refuse(m, t); err != nil {
		return nil, err
	}
	v = &venue{machine: m, limits: sandbox.Limits{MemoryBytes: t.Limits.MemoryBytes, DiskBytes: t.Limits.DiskBytes, Processes: t.Limits.Processes, OutputBytes: maxOutputBytes}}
	v.settings, _ = readSettings(t) // Refuse has read them
	if m.Model.URL != "" && (t.Model != "" || !m.Live) {
		v.model = cmp.Or(m.Model.Name, t.Model)
	}
	if v.sandbox, err = sandbox.Open(ctx, cmp.Or(m.Sandbox, sandbox.Auto)); err != nil {
		return nil, err
	} else if err := v.sandbox.SupportsWorkspaces(); err != nil {
		return nil, fmt.Errorf("%w: %w", challenge.ErrNoWorkspaces, err)
	} else if err := v.findRuntime(ctx, t.Image); err != nil {
		return nil, fmt.Errorf("harnesses cannot run here: %w", err)
	}
	v.workspace.Dir, v.workspace.Limits = workDir, v.limits
	v.workspace.Limits.OutputBytes = maxLineBytes
	v.workspace.Env = append(v.workspace.Env, pythonVariables...)
	return v, v.tryWorkspace(ctx)
}

func (v *venue) findRuntime(ctx context.Context, named string) (err error) {
	if named == "" {
		v.workspace.Tools = []string{python}
		v.runtime, err = sandbox.FindRuntime(ctx, []string{python}, "", "")
		return err
	}
	img, err := image.Open(ctx, named)
	if err != nil {
		return err
	} else if v.runtime, err = img.Runtime(ctx, []string{python}); err != nil {
		return err
	}
	v.workspace, err = img.Workspace(ctx)
	return err
}

func (v *venue) openWorkspace(ctx context.Context, trees ...filetree.Tree) (*sandbox.Workspace, error) {
	w, err := v.sandbox.OpenWorkspace(ctx, v.workspace)
	if err != nil {
		return nil, err
	}
	for _, files := range trees {
		if err := w.Write(ctx, workDir, files); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	return w, nil
}

// tryWorkspace asks of the machine all that a replay may.
func (v *venue) tryWorkspace(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	w, err := v.openWorkspace(ctx)
	if err != nil {
		return fmt.Errorf("conversations cannot be replayed here: %w", err)
	}
	defer w.Close()
	result, err := w.Exec(ctx, sandbox.Command{Script: python + ` -c '' && for p in cat grep ls mkdir sed sort; do command -v $p || exit; done`})
	if err == nil && (result.ExitCode != 0 || result.Stop != "") {
		err = fmt.Errorf("a workspace cannot run python3, cat, grep, ls, mkdir, sed and sort (%q); install them, or name an image that has them", world.Clip(string(result.Stderr), maxQuotedBytes))
	}
	return err
}

// client is nil if there is no model. Each has a pace of its own.
func (v *venue) client(budget *model.Budget) (*model.Client, error) {
	if v.model == "" {
		return nil, nil
	}
	config := v.machine.Model
	config.Name, config.Budget = v.model, budget
	return model.New(config)
}

// tryModel sends the plainest request.
func (v *venue) tryModel(ctx context.Context) error {
	client, err := v.client(nil)
	if err != nil {
		return err
	}
	request, err := model.Parse(model.Chat, []byte(`{"messages":[{"role":"user","content":"Say OK."}]}`))
	if err == nil {
		_, err = client.Send(ctx, request, 16, "")
	}
	return err
}

func (data) Check(ctx context.Context, m challenge.Machine, t challenge.Terms) (challenge.Forecast, error) {
	v, err := open(ctx, m, t)
	if err != nil {
		return challenge.Forecast{}, err
	}
	f := challenge.Forecast{Episodes: v.Seats}
	if v.model == "" {
		f.Warnings = append(f.Warnings, "harnesses can call no model, as "+m.WhyNoModel(t))
		return f, nil
	}
	tokens := int64(v.Seats) * int64(v.Tokens)
	f.PromptTokens, f.CompletionTokens = tokens/2, tokens-tokens/2
	if m.Caps.Tokens > 0 && m.Caps.Tokens < tokens {
		f.Warnings = append(f.Warnings, fmt.Sprintf("with every seat taken, harnesses get fewer tokens than the rules promise; raise the cap to %d", tokens))
	}
	return f, v.tryModel(ctx)
}
