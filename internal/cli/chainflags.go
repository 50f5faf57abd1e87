package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/store"
	"skillforest/internal/textfile"
)

// chainFlags choose a chain and a subnet.
type chainFlags struct {
	network string
	netuid  uint16
	// netuidFlag is nil for a command that is about no subnet.
	netuidFlag *pflag.Flag
}

func (f *chainFlags) register(set *pflag.FlagSet) {
	f.registerNetwork(set)
	set.Uint16Var(&f.netuid, "netuid", 1, "the subnet's number `N`; it must be given off the local chain")
	f.netuidFlag = set.Lookup("netuid")
}

func (f *chainFlags) registerNetwork(set *pflag.FlagSet) {
	set.StringVar(&f.network, "network", network.Default, "the chain's `NAME`: local, local:PATH, test, finney or URL[,URL]")
}

// open connects. The caller closes the chain.
func (f *chainFlags) open(ctx context.Context, a *app) (chain.Chain, error) {
	n, err := network.Parse(f.network)
	if err != nil {
		return nil, err
	}
	if !n.Local() && f.netuidFlag != nil && !f.netuidFlag.Changed {
		return nil, errors.New("give --netuid: only the local chain has a default subnet")
	}
	c, err := n.Open(ctx)
	if err != nil && !n.Local() {
		return nil, chainError(err)
	}
	if l, ok := c.(*local.Chain); ok && l.Created {
		a.note("Made a new local chain in %s. Its TAO is not real.", n.Path)
	}
	return c, err
}

// use runs do on the open chain.
func (f *chainFlags) use(ctx context.Context, a *app, do func(chain.Chain) error) error {
	c, err := f.open(ctx, a)
	if err != nil {
		return err
	}
	defer c.Close()
	return do(c)
}

// chainError gives an error of a chain its exit code: all but a plain no are worth another try.
func chainError(err error) error {
	_, refused := errors.AsType[*chain.Refusal](err)
	if err == nil || refused || errors.Is(err, chain.ErrNoSubnet) || errors.Is(err, chain.ErrPruned) {
		return err
	}
	return exitError{exitUnfinished, err}
}

// journal keeps this user's transactions until their fate is known.
func journal() (chain.LockingJournal, error) {
	dir, err := network.DataDir()
	return store.Folder(filepath.Join(dir, "journal")), err
}

// spendFlags guard a command that spends.
type spendFlags struct{ yes bool }

func (f *spendFlags) register(set *pflag.FlagSet) {
	set.BoolVarP(&f.yes, "yes", "y", false, "spend without asking")
}

// confirm shows what is to be spent, and returns nil only if the user agrees.
func (f *spendFlags) confirm(a *app, format string, args ...any) error {
	a.note(format, args...)
	return a.agree(f.yes, "nothing was spent")
}

// agree asks, unless --yes has answered. Its error begins with otherwise.
func (a *app) agree(yes bool, otherwise string) error {
	if yes {
		return nil
	}
	if !canAsk() {
		return fmt.Errorf("%s, as there is no terminal to ask on; give --yes to agree", otherwise)
	}
	fmt.Fprint(a.stderr, "Go on? [y/N] ")
	answer, err := interruptibly(func() (string, error) {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		return line, nil
	})
	if answer = strings.ToLower(strings.TrimSpace(answer)); err == nil && answer != "y" && answer != "yes" {
		return fmt.Errorf("%s, as the answer was %q; answer y to agree", otherwise, textfile.OneLine(answer, 20))
	}
	return err
}
