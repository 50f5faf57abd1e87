package market

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/round"
)

const (
	// ownPhrases are kept of a skill's instructions, and allPhrases read of its files.
	ownPhrases = 1 << 13
	allPhrases = 1 << 20
	// leastShared keeps a turn of speech from making two skills alike.
	leastShared = 12
	// A skill that holds these percentages of another's phrases is marked, and refused.
	alikePercent, copyPercent = 50, 80
	// publicSkills is the challenge whose paid entries anyone can fetch.
	publicSkills = "skills"
)

// A Likeness is the earlier skill of which a listing holds most.
type Likeness struct {
	Challenge string `json:"challenge" doc:"premium for another seller's listing, or skills for one that is public"`
	ID        string `json:"id"`
	Percent   int    `json:"percent" doc:"How much of that one's instructions are in this one"`
	Copy      bool   `json:"copy" doc:"Whether this one has too little of its own to be sold"`
}

// A phrase is the hash of three words in a row. Case, spacing, punctuation, accents and
// unseen characters make no difference.
type phrase uint32

func phrasesIn(text string) iter.Seq[phrase] {
	plain := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Mn, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text))
	return func(yield func(phrase) bool) {
		var words [3]string
		for word := range strings.FieldsFuncSeq(plain, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }) {
			if words = [3]string{words[1], words[2], word}; words[0] == "" {
				continue
			}
			h := fnv.New32a()
			if h.Write([]byte(strings.Join(words[:], " "))); !yield(phrase(h.Sum32())) {
				return
			}
		}
	}
}

func gather(most int, texts []string) map[phrase]bool {
	set := map[phrase]bool{}
	for _, text := range texts {
		for p := range phrasesIn(text) {
			if len(set) == most {
				return set
			}
			set[p] = true
		}
	}
	return set
}

// texts begin with the instructions, so that no other file can crowd them out.
func texts(s *submission.Submission) []string {
	all := []string{s.Body}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		all = append(all, strings.ToValidUTF8(string(s.Files[name]), " "))
	}
	return all
}

// instructions are the phrases of a skill's body, or of its files if it has none, as genes do not.
func instructions(s *submission.Submission) []phrase {
	of := texts(s)
	if s.Body != "" {
		of = of[:1]
	}
	return slices.Sorted(maps.Keys(gather(ownPhrases, of)))
}

// A comparison meets earlier skills, oldest first. A phrase belongs to the first author who had
// it, so that two who built on the same public skill are compared only in what they added.
type comparison struct {
	seller   string
	own, all map[phrase]bool
	authors  map[phrase]string
	closest  *Likeness
}

func compare(s *submission.Submission, seller string) *comparison {
	c := &comparison{seller: seller, own: map[phrase]bool{}, all: gather(allPhrases, texts(s)), authors: map[phrase]string{}}
	for _, p := range instructions(s) {
		c.own[p] = true
	}
	return c
}

// meet takes an earlier skill. A public one's author is its challenge, and to build on it is allowed.
func (c *comparison) meet(challenge, id, author string, theirs []phrase) {
	var total, shared, inOwn int
	for _, p := range theirs {
		if first, taken := c.authors[p]; taken && first != author {
			continue
		}
		if total++; c.all[p] {
			c.authors[p], shared = author, shared+1
		}
		if c.own[p] {
			inOwn++
		}
		if challenge == publicSkills {
			delete(c.own, p)
		}
	}
	if author == c.seller || shared < leastShared || 100*shared < alikePercent*total {
		return
	}
	// Else whoever first listed a licence's text could bar every skill that has that licence.
	mostlyTheirs := len(c.own)-inOwn <= max(inOwn, leastShared)
	l := Likeness{challenge, id, 100 * shared / total, challenge != publicSkills && 100*shared >= copyPercent*total && mostlyTheirs}
	if c.closest == nil || !c.closest.Copy && (l.Copy || l.Percent >= c.closest.Percent) {
		c.closest = &l
	}
}

// judge compares a skill that is new to the market with the public ones and those that it keeps.
func (s *shop) judge(ctx context.Context, l *Listing) error {
	data, err := s.packaged(ctx, l.Digest)
	if err != nil {
		return err
	}
	skill, err := submission.FromArchive(data)
	if err != nil {
		return err
	}
	c := compare(skill, l.Seller.String())
	if err := errors.Join(s.meetPublic(ctx, c), s.meetListed(ctx, c)); err != nil {
		return err
	}
	l.Resembles = c.closest
	kept, _ := binary.Append([]byte{}, binary.BigEndian, instructions(skill)) // their size is fixed
	_, err = s.db.ExecContext(ctx, `INSERT OR IGNORE INTO phrases VALUES (?, ?)`, l.Digest, kept)
	return err
}

func (s *shop) meetPublic(ctx context.Context, c *comparison) error {
	lane, runs := s.station.Lane(publicSkills)
	if !runs {
		return nil
	}
	standing, err := lane.Standing(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(standing.Weights)) {
		data, err := lane.Package(ctx, id)
		if err != nil && !errors.Is(err, round.ErrNotFound) {
			return err
		} else if skill, err := submission.FromArchive(data); err == nil {
			c.meet(publicSkills, id, publicSkills, instructions(skill))
		}
	}
	return nil
}

func (s *shop) meetListed(ctx context.Context, c *comparison) error {
	rows, err := s.db.QueryContext(ctx, `SELECT id, listing ->> 'seller', hashes FROM listings l JOIN phrases USING (digest) WHERE state != ? ORDER BY l.rowid`, Copied)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var id, seller string
		var hashes []byte
		if err := rows.Scan(&id, &seller, &hashes); err != nil {
			return err
		}
		var theirs []phrase
		for hash := range slices.Chunk(hashes, 4) {
			theirs = append(theirs, phrase(binary.BigEndian.Uint32(hash)))
		}
		c.meet(premium.Slug, id, seller, theirs)
	}
	return rows.Err()
}
