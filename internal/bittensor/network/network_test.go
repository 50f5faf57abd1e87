package network

import (
	"reflect"
	"strings"
	"testing"

	"skillforest/internal/bittensor/chain"
)

func TestParse(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("XDG_DATA_HOME", "")
	for name, want := range map[string]Network{
		"local ":                              {Path: "/home/me/.local/share/skillforest/chain.db"},
		"local:a,b.db":                        {Path: "a,b.db"},
		"local:~/c.db":                        {Path: "/home/me/c.db"},
		"ws://127.0.0.1:1, wss://127.0.0.1/k": {Endpoints: []string{"ws://127.0.0.1:1", "wss://127.0.0.1/k"}},
	} {
		if got, err := Parse(name); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q is %+v, %v", name, got, err)
		}
	}
	for _, name := range []string{"test", "finney"} {
		if got, err := Parse(name); err != nil || got.Local() || len(got.Endpoints) == 0 {
			t.Errorf("%q is %+v, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "local:", "mainnet", "ws://", "ws://127.0.0.1,", "https://127.0.0.1/secret"} {
		if got, err := Parse(name); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q is %+v, %v", name, got, err)
		}
	}
}

func TestThePublicNameHidesANodesAddress(t *testing.T) {
	var mainnet chain.Info
	if err := mainnet.Genesis.UnmarshalText([]byte(mainnetGenesis)); err != nil {
		t.Fatal(err)
	}
	got := []string{Public("wss://127.0.0.1/key", mainnet), Public("wss://127.0.0.1/key", chain.Info{}), Public("test", chain.Info{}), Public("local:c.db", chain.Info{Local: true})}
	if want := []string{"finney", "NODE_URL", "test", "local:c.db"}; !reflect.DeepEqual(got, want) {
		t.Errorf("the names are %q", got)
	}
}

func TestDescribe(t *testing.T) {
	var mainnet chain.Info
	if err := mainnet.Genesis.UnmarshalText([]byte(mainnetGenesis)); err != nil {
		t.Fatal(err)
	}
	for info, want := range map[chain.Info]string{mainnet: "MAINNET", {Local: true}: "the local chain", {Genesis: chain.Hash{1}}: "the chain 0x01000000 (not mainnet)"} {
		if got := Describe(info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
