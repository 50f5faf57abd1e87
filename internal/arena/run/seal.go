package run

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/gowebpki/jcs"
	"golang.org/x/mod/sumdb/tlog"

	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

const (
	// SealFormat is the version of seal.json.
	SealFormat = 1
	// SealDomain prefixes what a signer signs, so that a signature made for
	// anything else cannot pass for a seal's.
	SealDomain = "skillforest-seal-v1"
)

// A Seal is seal.json: digests that bind a finished run.
type Seal struct {
	Format  int    `json:"format"`
	Plan    string `json:"plan"`
	Summary string `json:"summary"`
	// Root is the RFC 6962 root over every attempt's leaf, in plan order.
	Root      string     `json:"root"`
	Leaves    int        `json:"leaves"`
	Signature *Signature `json:"signature,omitempty"`
}

// A Signature is in hexadecimal.
type Signature struct {
	Scheme    string `json:"scheme"`
	PublicKey string `json:"public_key"`
	Value     string `json:"value"`
}

// A Signer seals runs without the arena knowing where its key is kept.
type Signer interface {
	Scheme() string
	PublicKey() []byte
	// Sign signs the domain, a zero byte and the message.
	Sign(domain string, message []byte) ([]byte, error)
}

// Message is what the signature covers: the rest of the seal in RFC 8785 form.
func (s Seal) Message() []byte {
	s.Signature = nil
	message, _ := jcs.Transform(world.JSON(s)) // only strings and small numbers
	return message
}

// Seal writes the seal of a complete run whose summary is on disk. signer may be nil.
func (r *Run) Seal(ctx context.Context, signer Signer) error {
	if err := r.log.file.Sync(); err != nil {
		return err
	}
	seal, err := r.ComputeSeal(ctx)
	if err != nil {
		return err
	}
	var old Seal
	if signer == nil && ReadJSON(r.Dir, SealFile, &old) == nil && string(old.Message()) == string(seal.Message()) {
		return nil // a run that is repeated without its key keeps its signature
	}
	if signer != nil {
		value, err := signer.Sign(SealDomain, seal.Message())
		if err != nil {
			return fmt.Errorf("sign the seal: %w", err)
		}
		seal.Signature = &Signature{signer.Scheme(), hex.EncodeToString(signer.PublicKey()), hex.EncodeToString(value)}
	}
	return r.WriteJSON(SealFile, seal)
}

// ComputeSeal gives the unsigned seal of the folder as it stands.
func (r *Run) ComputeSeal(ctx context.Context) (Seal, error) {
	seal := Seal{Format: SealFormat}
	var err error
	if seal.Plan, err = r.documentDigest(PlanFile); err != nil {
		return Seal{}, err
	}
	if seal.Summary, err = r.documentDigest(SummaryFile); err != nil {
		return Seal{}, err
	}
	var tree merkleTree
	for task, err := range r.Plan.Tasks(ctx, r.Suites()) {
		if err != nil {
			return Seal{}, err
		}
		for _, spec := range task.Episodes {
			for _, a := range r.Attempts(spec.ID()) {
				tree.add(a.leaf)
			}
		}
	}
	root := tree.root()
	seal.Root, seal.Leaves = fmt.Sprintf("sha256:%x", root[:]), tree.leaves
	return seal, nil
}

// PlanDigest is the one that a seal of this plan has. It generates no task.
func (r *Run) PlanDigest() (string, error) { return r.documentDigest(PlanFile) }

// documentDigest leaves out "run", the folder's path, since folders move.
func (r *Run) documentDigest(name string) (string, error) {
	var raw json.RawMessage
	if err := ReadJSON(r.Dir, name, &raw); err != nil {
		return "", err
	}
	// The first pass refuses a key given twice, which readers would take differently.
	var fields map[string]json.RawMessage
	canonical, err := jcs.Transform(raw)
	if err == nil {
		err = json.Unmarshal(canonical, &fields)
	}
	if err == nil {
		delete(fields, "run")
		canonical, err = jcs.Transform(world.JSON(fields))
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return digests.Of(canonical), nil
}

// A merkleTree keeps only the roots of its full subtrees, largest first.
type merkleTree struct {
	peaks  []tlog.Hash
	leaves int
}

func (t *merkleTree) add(h tlog.Hash) {
	for n := t.leaves; n&1 == 1; n >>= 1 {
		last := len(t.peaks) - 1
		h, t.peaks = tlog.NodeHash(t.peaks[last], h), t.peaks[:last]
	}
	t.peaks = append(t.peaks, h)
	t.leaves++
}

func (t *merkleTree) root() tlog.Hash {
	if t.leaves == 0 {
		empty, _ := tlog.TreeHash(0, nil)
		return empty
	}
	h := t.peaks[len(t.peaks)-1]
	for i := len(t.peaks) - 2; i >= 0; i-- {
		h = tlog.NodeHash(t.peaks[i], h)
	}
	return h
}
