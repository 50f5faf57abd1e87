package program

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	"skillforest/internal/arena/world"
)

// exitNotReady is EX_CONFIG in sysexits.h.
const exitNotReady = 78

// Ready starts the program once, and stops it at its first call. If it exits
// with status 78 before that, the error is its last line of standard error. In
// an episode the same status is a crash, so that it is no way out of a score.
func (c Config) Ready(ctx context.Context, brief world.Brief, model string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	result, err := c.run(ctx, brief, model, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { stop() }))
	if err != nil || ctx.Err() != nil || result.ExitCode != exitNotReady {
		return err
	}
	text := bytes.TrimSpace(result.Stderr)
	if len(text) == 0 {
		return errors.New("it exited with status 78, and did not say why; print the reason on standard error")
	}
	return errors.New(string(text[bytes.LastIndexByte(text, '\n')+1:]))
}
