package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/remote"
)

// subnetFlags choose a subnet whose validators a command calls.
type subnetFlags struct {
	chainFlags
	allowPrivate bool
	// seeks means that the command finds a local subnet itself, where none is named.
	seeks bool
}

func (f *subnetFlags) register(set *pflag.FlagSet) {
	f.chainFlags.register(set)
	set.BoolVar(&f.allowPrivate, "allow-private", false, "call validators on loopback and private networks, as on the local chain")
}

func (f *subnetFlags) client(c chain.Chain) *remote.Client {
	return remote.New(remote.Policy{AllowPrivate: f.allowPrivate || c.Info().Local})
}

// asMiner runs do on the open chain, and gives its error an exit code.
func (f *subnetFlags) asMiner(ctx context.Context, a *app, do func(miner.Miner) error) error {
	kept, err := journal()
	if err != nil {
		return err
	}
	return f.use(ctx, a, func(c chain.Chain) error {
		m := miner.Miner{Chain: c, Netuid: f.netuid, Client: f.client(c), Journal: kept, Report: func(step miner.Step, text string) {
			if step == miner.Warning {
				text = "warning: " + text
			}
			if step != miner.Handed { // the result says so
				a.note("%s", text)
			}
		}}
		if !f.seeks && f.netuidFlag != nil && !f.netuidFlag.Changed {
			if other := m.Elsewhere(ctx); other != 0 {
				return fmt.Errorf("subnet %d, the default, has no rules, and subnet %d has; give --netuid %[2]d", m.Netuid, other)
			}
		}
		err := do(m)
		if _, passing := errors.AsType[miner.Unfinished](err); passing || errors.Is(err, remote.ErrUnserved) {
			return exitError{exitUnfinished, err}
		}
		return err
	})
}

// needChain stops a miner's command before it makes a local chain, which could have no rules.
func (f *subnetFlags) needChain() error {
	n, err := network.Parse(f.network)
	if err != nil || !n.Local() {
		return err
	}
	if _, err := os.Stat(n.Path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no chain in %s; give your subnet's --network. A demo prints its own, which lasts until the demo ends", n.Path)
	}
	return nil
}

// command is another command on the same subnet, ready to paste. It repeats these
// flags too, where they were given.
func (f *subnetFlags) command(set *pflag.FlagSet, name string, repeat ...string) string {
	text := program() + " " + name
	for _, flag := range append(repeat, "network", "netuid") {
		if !set.Changed(flag) {
			continue
		}
		value := shellWord(set.Lookup(flag).Value.String())
		if flag == "network" && strings.Contains(value, "://") { // a node's address may hold its key
			value = "URL"
		}
		text += fmt.Sprintf(" --%s %s", flag, value)
	}
	return text
}

// leaveVenv takes an activated virtualenv off the PATH, since no validator has it.
func leaveVenv() error {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "..", "pyvenv.cfg"))
		return err == nil
	})
	return os.Setenv("PATH", strings.Join(dirs, string(filepath.ListSeparator)))
}
