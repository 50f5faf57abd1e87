package bounty

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/notice"
)

const (
	// Format is that of a brief, a cover, a notice's body, a sealed entry, a round's detail and the book.
	Format = 1
	// MaxBriefs and MaxAwards bound a notice.
	MaxBriefs = 64
	MaxAwards = 512

	maxTitle      = 200 // runes, as are the next two
	maxText       = 500
	maxProse      = 8000
	maxBriefBytes = 12 << 10 // so that a full notice fits
)

// A Notice is the body of the owner's: all briefs and awards. Times in it are by the
// clock of its notice.Board.
type Notice struct {
	Format int     `json:"format"`
	Briefs []Brief `json:"briefs"`
	Awards []Award `json:"awards"`
}

// A Status is what the owner has made of a brief.
type Status string

const (
	Active    Status = "active"
	Paused    Status = "paused"    // it takes no entries for now
	Completed Status = "completed" // it takes none, and those without an award are forgotten
	Cancelled Status = "cancelled" // nothing is paid, and all entries are forgotten
)

// A Brief asks for work. Its names are those of a project in BASE's challenge.
type Brief struct {
	ID            string            `json:"project_id" toml:"project_id"`
	Title         string            `json:"title" toml:"title"`
	Description   string            `json:"description,omitempty" toml:"description"`
	Goals         string            `json:"goals,omitempty" toml:"goals"`
	RepositoryURL string            `json:"repository_url,omitempty" toml:"repository_url"`
	AssetsURL     string            `json:"assets_url,omitempty" toml:"assets_url"`
	Metadata      map[string]string `json:"metadata,omitempty" toml:"metadata"`
	Status        Status            `json:"status" toml:"status"`
	// Deadline decides. DeadlineAt, where there is one, is what the owner asked for.
	Deadline   uint64    `json:"deadline" toml:"deadline_block"`
	DeadlineAt time.Time `json:"deadline_at,omitzero" toml:"deadline_at"`
	// Key is the X25519 public key to which work is sealed.
	Key commitment.Hash `json:"key" toml:"-"`
}

// An Award pays an entry a part of the challenge's share, in rounds that close before Until.
type Award struct {
	Brief  string          `json:"project_id"`
	Entry  commitment.Hash `json:"submission_id"`
	Hotkey account.ID      `json:"hotkey"`
	Weight score.Rate      `json:"weight"`
	Until  uint64          `json:"until"`
	Reason string          `json:"reason,omitempty"`
}

// Brief finds one by its ID.
func (n Notice) Brief(id string) (Brief, bool) {
	i := slices.IndexFunc(n.Briefs, func(b Brief) bool { return b.ID == id })
	if i < 0 {
		return Brief{}, false
	}
	return n.Briefs[i], true
}

// Open reports whether the brief takes an entry that is made after a time.
func (b Brief) Open(clock uint64) bool { return b.Status == Active && clock < b.Deadline }

// Read reads a signed notice. For nil it gives an empty one.
func Read(s *notice.Signed) (Notice, error) {
	if s == nil {
		return Notice{Format, []Brief{}, []Award{}}, nil
	}
	return readBody(s.Body)
}

func readBody(body json.RawMessage) (n Notice, _ error) {
	if err := decode(body, &n); err != nil || n.Format != Format {
		return n, errors.New("the notice holds no briefs that this skillforest can read; upgrade it")
	}
	return n, n.Validate()
}

// decode refuses a field that it does not know, since acting on part of a document would split validators.
func decode(data []byte, v any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(v)
}

// Validate names the first thing that no validator would take.
func (n Notice) Validate() error {
	if len(n.Briefs) > MaxBriefs || len(n.Awards) > MaxAwards {
		return fmt.Errorf("a notice holds up to %d briefs and %d awards; complete or cancel some briefs, and let their awards end", MaxBriefs, MaxAwards)
	}
	for i, b := range n.Briefs {
		if err := b.Validate(); err != nil {
			return err
		} else if slices.ContainsFunc(n.Briefs[:i], func(other Brief) bool { return strings.EqualFold(other.ID, b.ID) }) {
			return fmt.Errorf("two briefs are named %s, case aside; rename one", b.ID)
		}
	}
	for i, a := range n.Awards {
		switch _, known := n.Brief(a.Brief); {
		case !known:
			return fmt.Errorf("an award is for the brief %.60q, which is not in the notice; publish that first", a.Brief)
		case a.Weight <= 0 || a.Weight > score.One:
			return fmt.Errorf("an award's weight is %v; give a part of the challenge's share, above 0 and up to 1", a.Weight)
		case utf8.RuneCountInString(a.Reason) > maxTitle:
			return fmt.Errorf("an award's reason is over %d characters; shorten it", maxTitle)
		case slices.ContainsFunc(n.Awards[:i], func(other Award) bool { return other.Entry == a.Entry }):
			return fmt.Errorf("entry %.8s has two awards; keep one", a.Entry)
		}
	}
	return nil
}

// An ID names a folder and a route, so it is never only dots.
var briefID = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)

// Validate names the first thing that is wrong with a brief.
func (b Brief) Validate() error {
	switch {
	case !briefID.MatchString(b.ID):
		return fmt.Errorf("project_id is %.60q; give up to 128 letters, digits, and _ . or -, with no . or - first", b.ID)
	case strings.TrimSpace(b.Title) == "" || utf8.RuneCountInString(b.Title) > maxTitle:
		return fmt.Errorf("%s: the title is empty or too long; give 1 to %d characters", b.ID, maxTitle)
	case !slices.Contains([]Status{Active, Paused, Completed, Cancelled}, b.Status):
		return fmt.Errorf("%s: status is %.40q; use %s, %s, %s or %s", b.ID, b.Status, Active, Paused, Completed, Cancelled)
	case !isLink(b.RepositoryURL) || !isLink(b.AssetsURL):
		return fmt.Errorf("%s: repository_url or assets_url is not an address; give one of up to %d characters that starts with https://", b.ID, maxText)
	case b.Deadline == 0:
		return fmt.Errorf("%s: there is no deadline; give deadline_at or deadline_block", b.ID)
	case b.Key == commitment.Hash{}:
		return fmt.Errorf("%s: there is no key to seal work to; publish it with: skillforest bounty publish", b.ID)
	case len(world.JSON(b)) > maxBriefBytes:
		return fmt.Errorf("%s: the brief is over %d bytes as JSON; move the details to assets_url", b.ID, maxBriefBytes)
	}
	return nil
}

// isLink allows no scheme that a page could run. An empty one is none.
func isLink(text string) bool {
	u, err := url.Parse(text)
	return text == "" || err == nil && u.Scheme == "https" && u.Host != "" && len(text) <= maxText
}
