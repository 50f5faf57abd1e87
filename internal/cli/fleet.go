package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/fleet"
	"skillforest/internal/arena/suite"
	"skillforest/internal/textfile"
)

const (
	credentialVariable = "SKILLFOREST_FLEET_CREDENTIAL" //nolint:gosec // its name
	tokenFile          = "fleet.token"
	// fleetJobs is how many episodes eval offers its workers at once.
	fleetJobs          = 256
	minLease, maxLease = time.Second, 10 * time.Minute
)

// fleetFlags are those of the commands that can hand episodes to workers.
type fleetFlags struct {
	set                     *pflag.FlagSet
	address, credential, ca string
	lease                   time.Duration
}

func (f *fleetFlags) register(set *pflag.FlagSet) {
	f.set = set
	set.StringVar(&f.address, "fleet", "", "run episodes on workers: listen for them at `HOST:PORT`, or use your NATS cluster at nats://HOST:PORT")
	set.StringVar(&f.credential, "fleet-credential", "", "keep the join token in `FILE`, or read your cluster's credential from it")
	set.StringVar(&f.ca, "fleet-ca", "", "trust the authorities in this PEM `FILE` for your cluster")
	set.DurationVar(&f.lease, "fleet-lease", fleet.DefaultLease, "give a worker's episodes to others once it has been silent for this `TIME`")
}

// open gives nil without --fleet. dir holds the join token by default; if empty, the user's configuration does.
func (f *fleetFlags) open(ctx context.Context, dir string, log *slog.Logger) (_ eval.Fleet, stop func(), err error) {
	for _, name := range []string{"fleet", "fleet-credential", "fleet-ca", "fleet-lease"} {
		if f.address == "" && f.set.Changed(name) {
			return nil, nil, fmt.Errorf("--%s needs the fleet's address; give --fleet HOST:PORT, or leave it out", name)
		}
	}
	config := fleet.Config{Version: release(), Lease: f.lease, Log: log}
	switch {
	case f.address == "":
		return nil, func() {}, nil
	case f.lease < minLease || f.lease > maxLease:
		err = fmt.Errorf("--fleet-lease is %s; give %s to %s", f.lease, minLease, maxLease)
	case fleet.IsURL(f.address):
		config.Access, err = fleetAccess(f.address, f.credential, f.ca, "--fleet-credential")
	case f.ca != "":
		err = errors.New("--fleet-ca is for your own cluster; leave it out, as the join token pins this broker's key")
	case f.credential != "":
		config.Listen, config.TokenFile = f.address, f.credential
	case dir != "":
		config.Listen, config.TokenFile = f.address, filepath.Join(dir, tokenFile)
	default:
		config.Listen = f.address
		config.TokenFile, err = usersToken("--fleet-credential")
	}
	if err != nil {
		return nil, nil, err
	}
	c, err := fleet.Open(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	if address := c.Address(); address != "" {
		if port, everywhere := strings.CutPrefix(strings.Replace(address, "0.0.0.0:", "[::]:", 1), "[::]:"); everywhere {
			host, _ := os.Hostname()
			address = host + ":" + port
		}
		log.Info(fmt.Sprintf("Workers join with a copy of the token: %s worker --join nats://%s --credential %s", program(), address, shellWord(config.TokenFile)))
	}
	return c, c.Close, nil
}

func usersToken(flag string) (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w; name the fleet's credential file with %s", err, flag)
	}
	return filepath.Join(dir, "skillforest", tokenFile), nil
}

// fleetAccess reads the credential from a file, else the environment, else the user's own join token.
func fleetAccess(url, file, ca, flag string) (a fleet.Access, err error) {
	a = fleet.Access{URL: url, CA: ca, Credential: os.Getenv(credentialVariable)}
	if strings.HasPrefix(file, "skillforest-join-") {
		return a, fmt.Errorf("%s takes a file, as any user of this machine can see a command line; put the token in one, or in %s", flag, credentialVariable)
	} else if file == "" && a.Credential != "" {
		return a, os.Unsetenv(credentialVariable)
	}
	named := file != ""
	if !named {
		if file, err = usersToken(flag); err != nil {
			return a, err
		}
	}
	if a.Credential, err = textfile.Read(file, fleet.MaxCredentialBytes); !named && errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("a fleet needs a credential; name the file of the join token, or of your cluster's credential, with %s, or set %s", flag, credentialVariable)
	}
	return a, err
}

// release is what a coordinator and its workers must share.
func release() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				return fmt.Sprintf("%s %.12s", version, s.Value)
			}
		}
	}
	return version
}

// A noter shows a log as a command's notes.
type noter struct{ *app }

func (noter) Enabled(context.Context, slog.Level) bool { return true }
func (n noter) WithAttrs([]slog.Attr) slog.Handler     { return n }
func (n noter) WithGroup(string) slog.Handler          { return n }

func (n noter) Handle(_ context.Context, r slog.Record) error {
	line := []string{r.Message}
	if r.Level >= slog.LevelWarn {
		line[0] = "warning: " + r.Message
	}
	r.Attrs(func(a slog.Attr) bool {
		line = append(line, a.String())
		return true
	})
	if isTerminal(n.stderr) {
		fmt.Fprint(n.stderr, "\r\x1b[K") // a progress bar may be there
	}
	n.note("%s", strings.Join(line, " "))
	return nil
}

// cast is roster for a command that may have a fleet. stop ends both.
func (a *app) cast(ctx context.Context, f *evalFlags, r eval.Request, set *suite.Set) (cast eval.Cast, stop func(), err error) {
	if f.setting.Sample, err = eval.Sample(ctx, r.Suites[0]); err != nil {
		return nil, nil, err
	}
	workers, leave, err := f.fleet.open(ctx, "", slog.New(noter{a}))
	if err != nil {
		return nil, nil, err
	}
	if workers != nil && !f.set.Changed("jobs") {
		f.jobs = fleetJobs
	}
	if cast, err = eval.Ready(ctx, workers, r.Submissions, f.setting, set); err != nil {
		leave()
		return nil, nil, err
	}
	for _, s := range r.Submissions {
		for _, w := range s.Warnings {
			a.note("warning: %s: %s", s.Name, w)
		}
	}
	for _, caveat := range cast.Caveats() {
		a.note("warning: %s", caveat)
	}
	return cast, func() { cast.Close(); leave() }, nil
}
