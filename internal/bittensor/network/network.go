// Package network opens a chain by the name that a flag or a configuration gives it.
package network

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/subtensor"
)

const (
	// Default is the embedded chain in the user's data folder.
	Default = "local"
	// BlockTime is that of a local chain made on first use: an epoch takes 20 seconds.
	BlockTime = time.Second
)

// A Network has a Path, if it is a local chain, or else Endpoints.
type Network struct {
	Path      string
	Endpoints []string
}

// Parse reads local, local:PATH, test, finney or URL[,URL]. It opens nothing.
func Parse(name string) (Network, error) {
	name = strings.TrimSpace(name)
	if name == Default {
		dir, err := DataDir()
		return Network{Path: filepath.Join(dir, "chain.db")}, err
	}
	if path, ok := strings.CutPrefix(name, Default+":"); ok && path != "" {
		// A shell does not expand the ~ in local:~/file.
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			home, err := os.UserHomeDir()
			return Network{Path: filepath.Join(home, rest)}, err
		}
		return Network{Path: path}, nil
	}
	if endpoints, ok := subtensor.Endpoints(name); ok {
		return Network{Endpoints: endpoints}, nil
	}
	var n Network
	for address := range strings.SplitSeq(name, ",") {
		address = strings.TrimSpace(address)
		if u, err := url.Parse(address); err != nil || u.Scheme != "ws" && u.Scheme != "wss" || u.Hostname() == "" {
			// The name is not quoted: a node's address may hold its key.
			return Network{}, errors.New("the network must be local, local:PATH, test, finney, or ws:// or wss:// addresses with commas between")
		}
		n.Endpoints = append(n.Endpoints, address)
	}
	return n, nil
}

// Local means the embedded chain.
func (n Network) Local() bool { return n.Path != "" }

// Open connects to the chain. A local one is created if it is missing.
func (n Network) Open(ctx context.Context) (c chain.Chain, err error) {
	if n.Local() {
		c, err = local.Open(ctx, n.Path, Genesis(BlockTime))
	} else {
		c, err = subtensor.Dial(ctx, subtensor.Config{Endpoints: n.Endpoints})
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

const mainnetGenesis = "0x2f0555cc76fc2840a25a6ea3b9637146806f1f44b090c175ffde2a7e5ab36c03"

// Describe names an open chain by what it is, not by how it was reached, for
// someone who is about to spend on it.
func Describe(info chain.Info) string {
	switch {
	case info.Local:
		return "the local chain"
	case info.Genesis.String() == mainnetGenesis:
		return "MAINNET"
	}
	return fmt.Sprintf("the chain %.10s (not mainnet)", info.Genesis)
}

// Public gives what others would put after --network to reach the open chain of that
// name. It is never a node's address, which may hold its key.
func Public(name string, info chain.Info) string {
	name = strings.TrimSpace(name)
	if _, known := subtensor.Endpoints(name); known || info.Local {
		return cmp.Or(name, Default)
	} else if info.Genesis.String() == mainnetGenesis {
		return "finney"
	}
	return "NODE_URL"
}

// Genesis is a local chain with subnet 1, whose owner's keys nobody holds.
func Genesis(blockTime time.Duration) local.Genesis {
	return local.Genesis{BlockTime: blockTime, Subnets: []local.NewSubnet{{
		OwnerColdkey: sha256.Sum256([]byte("skillforest local owner coldkey")),
		OwnerHotkey:  sha256.Sum256([]byte("skillforest local owner hotkey")),
		Settings:     local.DefaultSettings(),
	}}}
}

// DataDir is the user's folder for what is not a cache. It may not exist yet.
func DataDir() (string, error) {
	base := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("no data folder: %w; set XDG_DATA_HOME to a folder that you can write", err)
		}
		base = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(base, "skillforest"), nil
}
