package data

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"skillforest/internal/arena/agent/endpoint"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/sandbox/served"
	"skillforest/internal/arena/world"
)

const (
	maxOutputBytes = 10 << 20
	// wallFactor bounds a harness's time with its waits for the model, as a multiple of its own.
	wallFactor = 6
	clockTick  = 100 * time.Millisecond
)

// These make Python print the same in a harness and in a replay, and never run stale bytecode.
var pythonVariables = []string{"PYTHONDONTWRITEBYTECODE=1", "PYTHONHASHSEED=0", "PYTHONUNBUFFERED=1"}

// collect runs in the sandbox, so the validator itself opens no file of a harness's.
const collect = `export DATA_FABRICATION_OUTPUT="$TMPDIR/dataset.jsonl"
"$@" >"$TMPDIR/stdout.jsonl" || exit
for f in "$DATA_FABRICATION_OUTPUT" "$TMPDIR/stdout.jsonl"; do
	if [ -L "$f" ] || { [ -e "$f" ] && [ ! -f "$f" ]; }; then echo "$f is not a regular file" >&2; exit 1; fi
	if [ -s "$f" ]; then exec cat "$f"; fi
done`

// A yield is what a harness gave.
type yield struct {
	Format int    `json:"format"`
	Output []byte `json:"output"`
	Fault  string `json:"fault,omitempty"`
	Stderr string `json:"stderr,omitempty"`
}

// seed fits every library's generator, and does not lead back to the key.
func seed(key world.Key) int { return key.Derive("seed").Rand().Intn(1 << 31) }

func (v *venue) generate(ctx context.Context, h harness, key world.Key, m *meter) (yield, error) {
	dir, remove, err := sandbox.TempDir()
	if err != nil {
		return yield{}, err
	}
	defer remove()
	files := filepath.Join(dir, "harness")
	if err := h.Unpack(files); err != nil {
		return yield{}, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	m.ctx, m.stop = running, stop
	go m.clock(time.Duration(v.Seconds) * time.Second)

	runtime := v.runtime
	runtime.Argv = slices.Concat([]string{"/bin/sh", "-c", collect, "sh"}, runtime.Argv)
	result, err := v.sandbox.Run(running, sandbox.Spec{
		Files: files, Command: []string{python, "./" + h.entrypoint}, Runtime: runtime, Limits: v.limits, Serve: served.By(endpoint.New(world.Brief{}, m)),
		Env: func(url string) []string {
			env := append(slices.Clone(pythonVariables), fmt.Sprint("DATA_FABRICATION_SEED=", seed(key)), fmt.Sprint("DATA_FABRICATION_COUNT=", v.Conversations),
				fmt.Sprint("DATA_FABRICATION_SECONDS=", v.Seconds), fmt.Sprint("DATA_FABRICATION_TOKENS=", m.tokens))
			for name, value := range endpoint.Variables(url, v.model) {
				env = append(env, name+"="+value)
			}
			return env
		},
	})
	if err := errors.Join(context.Cause(ctx), m.outage, err); err != nil {
		return yield{}, err
	}
	y := yield{Format: fileFormat, Stderr: world.BothEnds(string(result.Stderr), 2*maxQuotedBytes)}
	switch {
	case result.Stop == sandbox.Cancelled:
		y.Fault = "it ran out of time; have it stop before DATA_FABRICATION_SECONDS"
	case result.Stop != "":
		y.Fault = fmt.Sprintf("the sandbox stopped it as %s; try it with eval --challenge", result.Stop)
	case result.ExitCode != 0:
		y.Fault = "it crashed, or its output is not a regular file; try it with eval --challenge"
	default:
		y.Output = result.Stdout
	}
	return y, nil
}
