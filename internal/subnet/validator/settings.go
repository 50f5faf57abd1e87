package validator

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
)

const (
	maxJobs    = 1024
	maxTimeout = 3600 // seconds
)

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
	return cmp.Or(checkAddress(c.Address), badPolicy, badCaps, c.Redteam.validate(c.Wallet), c.Certificates.Validate(), c.API.Validate(), c.Market.Validate())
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
