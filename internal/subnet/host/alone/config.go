package alone

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/textfile"
)

// Config is a Host's setting. ReadEnv fills in all but the last three fields, which are needed too.
type Config struct {
	// Kind is the challenge's slug in the catalogue, and Slug its name at the master.
	Kind, Slug string
	Version    string
	Dir        string
	Address    string
	Netuid     uint16
	// Token wins over TokenFiles, of which the first that can be read counts.
	Token      string
	TokenFiles []string
	// Owner signs the notices of a challenge that reads them.
	Owner account.ID
	// MasterURL, if set, serves a metagraph.
	MasterURL string
	// Rules is TOML, in place of a RulesFile.
	Rules, RulesFile string
	// Round is 0 for the rules' round_blocks.
	Round      time.Duration
	KeptRounds uint64
	Machine    challenge.Machine

	Challenge challenge.Challenge
	Now       func() time.Time
	Log       *slog.Logger
}

const (
	baseNetuid     = 100
	maxSecretBytes = 4 << 10
)

// ReadEnv reads the variables of all three versions of the contract. An empty kind
// is CHALLENGE_KIND, or else the slug that the master gives.
func ReadEnv(kind string, getenv func(string) string) (Config, error) {
	e := environment{getenv: getenv}
	kind = cmp.Or(kind, e.text("CHALLENGE_KIND"))
	named := e.text("CHALLENGE_SLUG", "BASE_CHALLENGE_SLUG", "PLATFORM_CHALLENGE_SLUG")
	c := Config{
		Kind: cmp.Or(kind, named), Slug: cmp.Or(named, kind), Version: e.text("CHALLENGE_VERSION"),
		Dir:       cmp.Or(e.text("CHALLENGE_STATE_DIR"), "/data"),
		Address:   net.JoinHostPort(e.text("CHALLENGE_HOST"), strconv.FormatUint(e.number("CHALLENGE_PORT", 8000, 0, math.MaxUint16), 10)),
		Netuid:    uint16(e.number("CHALLENGE_NETUID", baseNetuid, 0, math.MaxUint16)),
		Token:     e.text("CHALLENGE_SHARED_TOKEN"),
		MasterURL: e.url("CHALLENGE_MASTER_URL"),
		Rules:     e.text("CHALLENGE_RULES"), RulesFile: e.text("CHALLENGE_RULES_FILE"),
		Round:      e.duration("CHALLENGE_ROUND"),
		KeptRounds: e.number("CHALLENGE_KEEP_ROUNDS", 7, 1, 100_000),
		Machine: challenge.Machine{
			Model:   model.Config{URL: e.url("OPENAI_BASE_URL"), Name: e.text("OPENAI_MODEL"), Key: e.secret("OPENAI_API_KEY")},
			Caps:    model.Caps{Tokens: int64(e.number("CHALLENGE_MAX_TOKENS", 0, 0, 1<<53))},
			Sandbox: cmp.Or(e.text("CHALLENGE_SANDBOX"), sandbox.Auto),
			Jobs:    int(e.number("CHALLENGE_JOBS", 0, 0, 1024)),
			Live:    true,
		},
	}
	if text := e.text("CHALLENGE_OWNER_HOTKEY"); text != "" && c.Owner.UnmarshalText([]byte(text)) != nil {
		e.fail("CHALLENGE_OWNER_HOTKEY is not an SS58 address; give the one that wallet address prints")
	}
	for _, name := range []string{"CHALLENGE_SHARED_TOKEN_FILE", "CHALLENGE_TOKEN_FILE", "CHALLENGE_INTERNAL_TOKEN_FILE"} {
		if path := e.text(name); path != "" {
			c.TokenFiles = append(c.TokenFiles, path)
		}
	}
	if c.TokenFiles == nil {
		c.TokenFiles = []string{"/run/secrets/base/challenge_token", "/run/secrets/platform/challenge_token", "/run/secrets/internal.token"}
	}
	switch sandboxes := []string{sandbox.Auto, sandbox.Namespaces, sandbox.GVisor, sandbox.Landlock}; {
	case e.err != nil:
		return c, e.err
	case c.Kind == "":
		return c, errors.New("no challenge is named; give one as the argument, or in CHALLENGE_SLUG")
	case c.Rules != "" && c.RulesFile != "":
		return c, errors.New("CHALLENGE_RULES and CHALLENGE_RULES_FILE are both set; unset one")
	case !slices.Contains(sandboxes, c.Machine.Sandbox):
		return c, fmt.Errorf("CHALLENGE_SANDBOX is %.40q; strangers' programs need one of %s", c.Machine.Sandbox, strings.Join(sandboxes, ", "))
	}
	return c, commitment.CheckSlug(c.Slug)
}

// An environment remembers the first mistake in it.
type environment struct {
	getenv func(string) string
	err    error
}

func (e *environment) fail(format string, args ...any) {
	e.err = cmp.Or(e.err, fmt.Errorf(format, args...))
}

// text gives the first variable that is set.
func (e *environment) text(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(e.getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

func (e *environment) number(name string, otherwise, least, most uint64) uint64 {
	text := e.text(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n < least || n > most {
		e.fail("%s is %.40q; give a whole number from %d to %d", name, text, least, most)
	}
	return n
}

func (e *environment) duration(name string) time.Duration {
	text := e.text(name)
	d, err := time.ParseDuration(text)
	if text != "" && (err != nil || d < time.Second || d > maxRound) {
		e.fail("%s is %.40q; give a time from a second to a year with its unit, such as 6h", name, text)
	}
	return d
}

func (e *environment) url(name string) string {
	text := strings.TrimRight(e.text(name), "/")
	if u, err := url.Parse(text); text != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		e.fail("%s is not an address; give one that starts with http:// or https://", name)
	}
	return text
}

// secret reads a variable, or else the file that NAME_FILE names, as BASE mounts them.
func (e *environment) secret(name string) string {
	value, path := e.text(name), e.text(name+"_FILE")
	if value != "" || path == "" {
		return value
	}
	value, err := textfile.Read(path, maxSecretBytes)
	if err != nil {
		e.fail("%s_FILE: %w", name, err)
	}
	return strings.TrimSpace(value)
}

// token is read for each request, so that it can be mounted late or changed.
func (c *Config) token() string {
	if c.Token != "" {
		return c.Token
	}
	for _, path := range c.TokenFiles {
		if text, err := textfile.Read(path, maxSecretBytes); err == nil {
			return strings.TrimSpace(text)
		}
	}
	return ""
}
