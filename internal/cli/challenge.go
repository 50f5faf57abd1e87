package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"skillforest/internal/subnet/host/alone"
)

func (a *app) challengeCommand() *cobra.Command {
	var workers fleetFlags
	cmd := &cobra.Command{
		Use:   "challenge [SLUG]",
		Short: "Run one challenge alone, as a master of BASE or Cortex does",
		Long: `Run one challenge alone, as a master of BASE or Cortex does. SLUG is one of
` + slugList() + `.

It needs no chain and no wallet, and is set up by its environment:

  CHALLENGE_STATE_DIR       its folder (default /data)
  CHALLENGE_HOST, _PORT     where it listens (default all addresses, 8000)
  CHALLENGE_SHARED_TOKEN    the master's token; or name a file in CHALLENGE_SHARED_TOKEN_FILE
  OPENAI_BASE_URL, OPENAI_MODEL, OPENAI_API_KEY   the model
  CHALLENGE_ROUND           the time between closes (default 24h)
  CHALLENGE_RULES_FILE      rules other than the defaults

docs/base.md has the rest.`,
		Example: `  CHALLENGE_STATE_DIR=./state CHALLENGE_HOST=127.0.0.1 skillforest challenge robustness`,
		Args:    operands(0, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.runChallenge(cmd, &workers, args) },
	}
	workers.register(cmd.Flags())
	return cmd
}

func (a *app) runChallenge(cmd *cobra.Command, workers *fleetFlags, args []string) error {
	c, err := alone.ReadEnv(cmp.Or(args...), os.Getenv)
	if err != nil {
		return err
	}
	if c.Challenge, err = findChallenge(c.Kind); err != nil {
		return err
	}
	c.Version, c.Now, c.Log = cmp.Or(c.Version, version), time.Now, slog.New(slog.NewTextHandler(a.stderr, nil))
	var stop func()
	if c.Machine.Fleet, stop, err = workers.open(cmd.Context(), c.Dir, c.Log); err != nil {
		return err
	}
	defer stop()
	h, err := alone.Open(cmd.Context(), c)
	if err != nil {
		return err
	}
	defer h.Close()
	if err := keepScratchIn(c.Dir); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", c.Address)
	if err != nil {
		return fmt.Errorf("%w; set another CHALLENGE_PORT or CHALLENGE_HOST", err)
	}
	if a.json {
		_ = a.printJSON(map[string]any{"slug": c.Slug, "address": listener.Addr().String(), "signer": h.Signer(), "state": c.Dir})
	} else {
		a.say("Challenge %s is listening on %s, and signs as %s.", c.Slug, listener.Addr(), h.Signer())
	}
	if err := h.Serve(cmd.Context(), listener); err != nil {
		return unfinished("serve: %w", err)
	}
	return nil
}

// keepScratchIn moves temporary files and caches to the state folder, unless the
// operator has placed them. A container's /tmp is small and noexec, and its home read-only.
func keepScratchIn(dir string) error {
	for variable, name := range map[string]string{"TMPDIR": "tmp", "XDG_CACHE_HOME": "cache"} {
		if os.Getenv(variable) != "" {
			continue
		}
		path, err := filepath.Abs(filepath.Join(dir, name))
		if err == nil {
			err = cmp.Or(os.MkdirAll(path, 0o700), os.Setenv(variable, path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
