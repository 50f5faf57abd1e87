package prism

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"skillforest/internal/arena/image"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
)

// A venue is a machine that is known to start programs under some terms.
type venue struct {
	terms   challenge.Terms
	sandbox *sandbox.Sandbox
	// image is nil if the rules name none.
	image *image.Image
}

func openVenue(ctx context.Context, m challenge.Machine, t challenge.Terms) (v *venue, err error) {
	v = &venue{terms: t}
	if v.sandbox, err = sandbox.Open(ctx, cmp.Or(m.Sandbox, sandbox.Auto)); err != nil {
		return nil, err
	}
	if t.Image != "" {
		if err := v.sandbox.SupportsImages(); err != nil {
			return nil, err
		}
		if v.image, err = image.Open(ctx, t.Image); err != nil {
			return nil, fmt.Errorf("the rules' image: %w", err)
		}
	}
	return v, v.control(ctx)
}

// control does all that starting a program takes of the machine. Its program is only a
// magic number, so it needs nothing of the runtime.
func (v *venue) control(ctx context.Context) error {
	if _, err := v.run(ctx, &submission.Submission{Command: []string{"./trial"}, Files: map[string][]byte{"trial": []byte("\x7fELF")}}, nil); err != nil {
		return fmt.Errorf("this machine cannot run programs: %w", err)
	}
	return nil
}

func (v *venue) hasTorch(ctx context.Context) (bool, error) {
	const probe = "import importlib.util as u; raise SystemExit(u.find_spec('torch') is None)"
	r, err := v.run(ctx, &submission.Submission{Command: []string{"python3", "-c", probe}}, nil)
	if errors.Is(err, errUnstartable) {
		return false, nil
	}
	return err == nil && r.ExitCode == 0, err
}

// errUnstartable is the entry's fault, provided that the control runs.
var errUnstartable = errors.New("it could not be unpacked, or the runtime lacks its interpreter")

// run gives a program the terms' limits, and nothing of the round but what talk sends.
func (v *venue) run(ctx context.Context, s *submission.Submission, talk func(io.Writer, io.Reader)) (sandbox.Result, error) {
	dir, remove, err := sandbox.TempDir()
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("%w; set TMPDIR to a folder that you can write", err)
	}
	defer remove()
	limits := v.terms.Limits
	spec := sandbox.Spec{
		Files: filepath.Join(dir, "entry"), Command: s.Command, Talk: talk,
		// Small models are slower on many threads, and their sums then vary.
		Env:    func(string) []string { return []string{"OMP_NUM_THREADS=1", "PYTHONHASHSEED=0"} },
		Limits: sandbox.Limits{MemoryBytes: limits.MemoryBytes, DiskBytes: limits.DiskBytes, OutputBytes: limits.OutputBytes, Processes: limits.Processes},
	}
	if spec.Runtime, err = v.unpack(ctx, s, spec.Files); err != nil {
		return sandbox.Result{}, cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", errUnstartable, err))
	}
	timed, cancel := context.WithTimeout(ctx, time.Duration(limits.TimeoutMS)*time.Millisecond)
	defer cancel()
	result, err := v.sandbox.Run(timed, spec)
	if result.Stop == sandbox.Cancelled && timed.Err() != nil {
		result.Stop = sandbox.TimedOut
	}
	return result, cmp.Or(context.Cause(ctx), err)
}

func (v *venue) unpack(ctx context.Context, s *submission.Submission, dir string) (sandbox.Runtime, error) {
	if err := cmp.Or(challenge.Startable(s, v.terms.Image), s.Unpack(dir)); err != nil {
		return sandbox.Runtime{}, err
	} else if v.image != nil {
		return v.image.Runtime(ctx, s.Command)
	}
	return sandbox.FindRuntime(ctx, s.Command, dir, "")
}
