package validator

import (
	"cmp"
	_ "embed" // the starter
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/evaluation"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/market"
	"skillforest/internal/textfile"
)

// ConfigFile is the usual name of a validator's configuration.
const ConfigFile = "validator.toml"

// Starter is a commented configuration for the local chain.
//
//go:embed starter.toml
var Starter string

const (
	configFormat   = 1
	maxConfigBytes = 256 << 10
)

// A Config is the operator's file. Open needs only Data and Netuid.
type Config struct {
	// Network, Listen, Metrics, Log and Wallet are for the caller of Open.
	Network string `toml:"network"`
	Listen  string `toml:"listen"`
	Metrics string `toml:"metrics"`
	Log     string `toml:"log"`
	Wallet  Wallet `toml:"wallet"`

	Netuid uint16 `toml:"netuid"`
	// Address is announced on the chain.
	Address    string             `toml:"address"`
	Data       string             `toml:"data"`
	Suites     string             `toml:"suites"`
	KeepRounds int                `toml:"keep_rounds"`
	Sandbox    string             `toml:"sandbox"`
	Jobs       int                `toml:"jobs"`
	Model      Model              `toml:"model"`
	Redteam    Redteam            `toml:"redteam"`
	Fetch      Fetch              `toml:"fetch"`
	Gateway    Gateway            `toml:"gateway"`
	Outside    map[string]Outside `toml:"outside"`

	API          evaluation.Config `toml:"api"`
	Certificates cert.Config       `toml:"certificates"`
	Market       market.Config     `toml:"market"`
}

// Wallet finds the hotkey.
type Wallet struct {
	Path         string `toml:"path"`
	Name         string `toml:"name"`
	Hotkey       string `toml:"hotkey"`
	PasswordFile string `toml:"password_file"`
}

// Model is the server of the rules' model. Its caps are for one round of one challenge.
type Model struct {
	URL             string  `toml:"url"`
	Name            string  `toml:"name"`
	KeyFile         string  `toml:"key_file"`
	Key             string  `toml:"-"`
	PromptPrice     float64 `toml:"prompt_price"`
	CompletionPrice float64 `toml:"completion_price"`
	MaxTokens       int64   `toml:"max_tokens"`
	MaxCost         float64 `toml:"max_cost"`
}

// Fetch limits calls to addresses that the chain gave.
type Fetch struct {
	// AllowPrivate is by default true on the local chain alone.
	AllowPrivate   *bool    `toml:"allow_private"`
	Allow          []string `toml:"allow"`
	TimeoutSeconds int      `toml:"timeout_seconds"`
}

// Gateway opens the admin routes.
type Gateway struct {
	AdminTokenFile string `toml:"admin_token_file"`
	AdminToken     string `toml:"-"`
}

// Outside is a challenge on another server.
type Outside struct {
	URL       string  `toml:"url"`
	TokenFile string  `toml:"token_file"`
	Token     string  `toml:"-"`
	Percent   float64 `toml:"percent"`
}

const defaultKeepRounds = 7

// ReadConfig reads a file, and makes its paths absolute. It reads no secret.
func ReadConfig(path string) (Config, error) {
	c := Config{
		Network: network.Default, Listen: "127.0.0.1:8091", Log: "text", Data: "data", Suites: "suites",
		Redteam:    Redteam{Episodes: defaultSearchEpisodes},
		KeepRounds: defaultKeepRounds, Sandbox: sandbox.Auto, Wallet: Wallet{Path: wallet.DefaultPath, Name: wallet.DefaultName, Hotkey: wallet.DefaultName},
	}
	text, err := textfile.Read(path, maxConfigBytes)
	if err == nil {
		err = cmp.Or(textfile.CheckFormat(path, text, configFormat), textfile.TOML(path, text, &c))
	}
	if err != nil {
		return Config{}, err
	}
	if err = c.locate(filepath.Dir(path)); err == nil {
		err = c.validate()
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// locate makes the configuration mean the same from any working folder.
func (c *Config) locate(dir string) (failure error) {
	absolute := func(path string) string {
		var err error
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path, err = os.UserHomeDir()
			path = filepath.Join(path, rest)
		} else if path != "" && !filepath.IsAbs(path) {
			path, err = filepath.Abs(filepath.Join(dir, path))
		}
		failure = cmp.Or(failure, err)
		return path
	}
	for _, path := range []*string{&c.Data, &c.Suites, &c.Wallet.Path, &c.Wallet.PasswordFile, &c.Model.KeyFile, &c.Gateway.AdminTokenFile} {
		*path = absolute(*path)
	}
	for slug, o := range c.Outside {
		o.TokenFile = absolute(o.TokenFile)
		c.Outside[slug] = o
	}
	if path, ok := strings.CutPrefix(strings.TrimSpace(c.Network), "local:"); ok {
		c.Network = "local:" + absolute(path)
	}
	return failure
}

func (c *Config) outside() (list []gateway.Outside) {
	for _, slug := range slices.Sorted(maps.Keys(c.Outside)) {
		o := c.Outside[slug]
		list = append(list, gateway.Outside{Slug: slug, URL: o.URL, Token: o.Token, Percent: o.Percent})
	}
	return list
}
