package validator

import (
	"cmp"
	_ "embed" // the starter
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/remote"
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
	maxSecretBytes = 16 << 10
	maxJobs        = 1024
	maxTimeout     = 3600 // seconds
)

// A Config is the operator's file. Open needs only Data and Netuid.
type Config struct {
	Format int `toml:"format"`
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
	Fetch      Fetch              `toml:"fetch"`
	Gateway    Gateway            `toml:"gateway"`
	Outside    map[string]Outside `toml:"outside"`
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
		Format: configFormat, Network: network.Default, Listen: "127.0.0.1:8091", Log: "text", Data: "data", Suites: "suites",
		KeepRounds: defaultKeepRounds, Sandbox: sandbox.Auto, Wallet: Wallet{Path: wallet.DefaultPath, Name: wallet.DefaultName, Hotkey: wallet.DefaultName},
	}
	text, err := textfile.Read(path, maxConfigBytes)
	if err == nil {
		err = textfile.TOML(path, text, &c)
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

func (c *Config) validate() error {
	n, err := network.Parse(c.Network)
	if err != nil {
		return err
	}
	if n.Local() {
		c.Netuid, c.Address = cmp.Or(c.Netuid, 1), cmp.Or(c.Address, localAddress(c.Listen))
	}
	sandboxes := []string{sandbox.Auto, sandbox.Namespaces, sandbox.GVisor, sandbox.Landlock, sandbox.None}
	switch {
	case c.Format != configFormat:
		return fmt.Errorf("format is %d, and this skillforest reads %d; upgrade it, or check the file", c.Format, configFormat)
	case c.Netuid == 0:
		return errors.New("netuid is missing; give the subnet's number")
	case c.Data == "":
		return errors.New("data is empty; name a folder")
	case !isHostPort(c.Listen):
		return fmt.Errorf("listen is %.80q; give HOST:PORT, such as 0.0.0.0:8091", c.Listen)
	case c.Metrics != "" && !isHostPort(c.Metrics):
		return fmt.Errorf("metrics is %.80q; give HOST:PORT, such as 127.0.0.1:9091", c.Metrics)
	case c.Address == "" && !n.Local():
		return errors.New("address is missing, so miners could not find this validator; give the public one, such as http://HOST:8091")
	case c.Log != "text" && c.Log != "json":
		return fmt.Errorf("log is %.40q; use text or json", c.Log)
	case c.KeepRounds < 1:
		return fmt.Errorf("keep_rounds is %d; give 1 or more", c.KeepRounds)
	case c.Jobs < 0 || c.Jobs > maxJobs:
		return fmt.Errorf("jobs is %d; give 1 to %d, or leave it out", c.Jobs, maxJobs)
	case !slices.Contains(sandboxes, c.Sandbox):
		return fmt.Errorf("sandbox is %.40q; use one of %s", c.Sandbox, strings.Join(sandboxes, ", "))
	}
	_, badPolicy := c.Fetch.policy(false)
	_, badCaps := c.Model.caps()
	return cmp.Or(checkAddress(c.Address), badPolicy, badCaps)
}

func isHostPort(address string) bool {
	_, port, err := net.SplitHostPort(address)
	_, badPort := strconv.ParseUint(port, 10, 16)
	return err == nil && badPort == nil
}

// localAddress is how this machine reaches a listener. One with no fixed port has none.
func localAddress(listen string) string {
	host, port, err := net.SplitHostPort(listen)
	if err != nil || port == "0" {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

func checkAddress(address string) error {
	if address == "" {
		return nil
	}
	// It is not quoted: it may hold a password.
	if remote.CheckURL(address) != nil || strings.ContainsAny(address, "?#") {
		return errors.New("address is published on the chain; give http://HOST:PORT or https://HOST, with no password or query")
	}
	_, err := commitment.Commitment{Validator: &commitment.Validator{Address: address}}.Encode()
	return err
}

func (f Fetch) policy(local bool) (remote.Policy, error) {
	p := remote.Policy{AllowPrivate: *cmp.Or(f.AllowPrivate, &local), Timeout: time.Duration(f.TimeoutSeconds) * time.Second}
	if f.TimeoutSeconds < 0 || f.TimeoutSeconds > maxTimeout {
		return p, fmt.Errorf("fetch.timeout_seconds is %d; give 1 to %d", f.TimeoutSeconds, maxTimeout)
	}
	for _, text := range f.Allow {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return p, fmt.Errorf("fetch.allow has %.60q; give ranges such as 10.1.0.0/16, or 10.1.2.3/32 for one address", text)
		}
		p.Allow = append(p.Allow, prefix)
	}
	return p, nil
}

func (m Model) caps() (caps model.Caps, err error) {
	for _, field := range []struct {
		key    string
		amount float64
		to     *model.USD
	}{{"prompt_price", m.PromptPrice, &caps.Prices.Prompt}, {"completion_price", m.CompletionPrice, &caps.Prices.Completion}, {"max_cost", m.MaxCost, &caps.Cost}} {
		if *field.to, err = model.Dollars(field.amount); err != nil {
			return caps, fmt.Errorf("model.%s is %v; give US dollars, such as 2.50", field.key, field.amount)
		}
	}
	if caps.Tokens = m.MaxTokens; caps.Tokens < 0 {
		return caps, fmt.Errorf("model.max_tokens is %d; give a number above 0, or leave it out for no cap", m.MaxTokens)
	}
	if caps.Cost > 0 && (caps.Prices.Prompt == 0 || caps.Prices.Completion == 0) {
		return caps, errors.New("model.max_cost needs prices; set prompt_price and completion_price, in USD for a million tokens")
	}
	return caps, nil
}

// ReadSecrets fills in the model's address and key, and the tokens, from their
// files or the environment.
func (c *Config) ReadSecrets() (err error) {
	c.Model.URL = cmp.Or(c.Model.URL, os.Getenv("OPENAI_BASE_URL"))
	if c.Model.Key, err = secret("model.key_file", c.Model.KeyFile, os.Getenv("OPENAI_API_KEY")); err != nil {
		return err
	}
	if c.Gateway.AdminToken, err = secret("gateway.admin_token_file", c.Gateway.AdminTokenFile, os.Getenv("SKILLFOREST_ADMIN_TOKEN")); err != nil {
		return err
	}
	for slug, o := range c.Outside {
		if o.Token, err = secret("outside."+slug+".token_file", o.TokenFile, ""); err != nil {
			return err
		}
		c.Outside[slug] = o
	}
	return nil
}

func secret(key, file, otherwise string) (string, error) {
	if file == "" {
		return strings.TrimSpace(otherwise), nil
	}
	// The name is not quoted: it may be the secret, typed in the wrong place.
	text, err := textfile.Read(file, maxSecretBytes)
	if words := strings.Fields(text); err == nil && len(words) == 1 {
		return words[0], nil
	}
	return "", fmt.Errorf("%s must name a file that you can read, with the secret alone in it", textfile.OneLine(key, 100))
}

func (c *Config) outside() (list []gateway.Outside) {
	for _, slug := range slices.Sorted(maps.Keys(c.Outside)) {
		o := c.Outside[slug]
		list = append(list, gateway.Outside{Slug: slug, URL: o.URL, Token: o.Token, Percent: o.Percent})
	}
	return list
}
