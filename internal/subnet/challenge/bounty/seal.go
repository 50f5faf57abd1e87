package bounty

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/curve25519"
	"golang.org/x/crypto/nacl/box"

	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/textfile"
)

// A package is a zip of two files: the label, and a sealed box as libsodium makes it.
// The box holds the label's SHA-256 and then the work's zip, so under another label it is worthless.
const (
	sealedKind = submission.Kind("bounty")
	labelFile  = "label.json"
	boxFile    = "work.box"
)

// A Label is all that a package shows.
type Label struct {
	Format int             `json:"format"`
	Netuid uint16          `json:"netuid"`
	Brief  string          `json:"project_id"`
	Hotkey account.ID      `json:"miner_hotkey"`
	Key    commitment.Hash `json:"key"`
}

// A Key opens the work of one brief.
type Key struct {
	Public  commitment.Hash
	private [32]byte
}

// A Deriver is a wallet's key.
type Deriver interface{ Derive(use string) [32]byte }

// KeyOf derives a brief's key from the owner's hotkey, so that there is nothing more to lose.
func KeyOf(owner Deriver, netuid uint16, brief string) Key {
	private := owner.Derive(fmt.Sprintf("bounty %d %s", netuid, brief))
	public, _ := curve25519.X25519(private[:], curve25519.Basepoint) // only a point of low order fails
	return Key{commitment.Hash(public), private}
}

// Seal chooses the brief, and refuses what validators would.
func (bounty) Seal(s challenge.Sealing) (*submission.Submission, error) {
	n, err := Read(s.Notice)
	if err != nil {
		return nil, err
	}
	settings, err := settingsOf(s.Terms)
	if err != nil {
		return nil, err
	}
	b, err := n.choose(s.Brief, s.Board.Clock)
	if err != nil {
		return nil, err
	}
	sealed, err := Label{Format, s.Board.Netuid, b.ID, s.Hotkey, b.Key}.Seal(s.Work, s.Secret)
	if err != nil {
		return nil, err
	} else if size := sizeOf(sealed); size > settings.MaxBytes {
		return nil, fmt.Errorf("the work is %s when sealed, and the rules allow %s; leave out what is not needed", textfile.Size(int64(size)), textfile.Size(int64(settings.MaxBytes)))
	}
	return sealed, nil
}

func (bounty) Sample(work *submission.Submission) (*submission.Submission, error) {
	return Label{Format: Format, Brief: "sample", Key: commitment.Hash(curve25519.Basepoint)}.Seal(work, [32]byte{})
}

func (n Notice) choose(id string, clock uint64) (Brief, error) {
	var open []string
	for _, b := range n.Briefs {
		if b.Open(clock) {
			open = append(open, b.ID)
		}
	}
	cure := "give --brief with one of " + strings.Join(open, ", ")
	if len(open) == 0 {
		cure = "wait for the owner's next, as none is open"
	} else if len(open) == 1 && id == "" {
		id = open[0]
	}
	switch b, known := n.Brief(id); {
	case id == "":
		return b, fmt.Errorf("the work must answer a brief; %s", cure)
	case !known:
		return b, fmt.Errorf("there is no brief %.60q; %s", id, cure)
	case b.Status != Active:
		return b, fmt.Errorf("the brief %s is %s; %s", id, b.Status, cure)
	case !b.Open(clock):
		return b, fmt.Errorf("the deadline of the brief %s has passed; %s", id, cure)
	default:
		return b, nil
	}
}

// Seal makes a package. The box's one-time key follows from the secret and all that
// it holds, so the same work gives the same package, and no two boxes share a key.
func (l Label) Seal(work *submission.Submission, secret [32]byte) (*submission.Submission, error) {
	packed, err := work.Pack()
	if err != nil {
		return nil, err
	}
	label := world.JSON(l)
	bound := sha256.Sum256(label)
	plain := slices.Concat(bound[:], packed)
	once := hmac.New(sha256.New, secret[:])
	once.Write(plain)
	sealed, err := box.SealAnonymous(nil, plain, (*[32]byte)(&l.Key), bytes.NewReader(once.Sum(nil)))
	if err != nil {
		return nil, err
	}
	return submission.NewBundle(sealedKind, map[string][]byte{labelFile: label, boxFile: sealed}), nil
}

// sizeOf does not depend on how a package was zipped, since its digest does not.
func sizeOf(sealed *submission.Submission) int {
	return len(sealed.Files[labelFile]) + len(sealed.Files[boxFile])
}

// A Sealed is a package that was admitted.
type Sealed struct {
	Label
	*submission.Submission
}

// ReadSealed reads a stranger's package.
func ReadSealed(data []byte) (s Sealed, err error) {
	if s.Submission, err = submission.BundleFromArchive(sealedKind, data); err != nil {
		return s, err
	}
	switch label := s.Files[labelFile]; {
	case len(s.Files) != 2 || label == nil || len(s.Files[boxFile]) <= box.AnonymousOverhead+sha256.Size:
		return s, errors.New("a bounty is judged by the subnet's owner, and its work must be sealed; enter it with: skillforest submit PATH --challenge bounty --brief ID")
	case decode(label, &s.Label) != nil || s.Format != Format || !briefID.MatchString(s.Brief):
		return s, fmt.Errorf("%s is not a label of format %d; seal the work again with this release", labelFile, Format)
	case len(data) > challenge.MaxPackageBytes:
		return s, fmt.Errorf("the work is over %s when sealed; leave out what is not needed", textfile.Size(challenge.MaxPackageBytes))
	case len(data) > 2*sizeOf(s.Submission)+4<<10 || 2*len(data) < sizeOf(s.Submission): // or max_bytes would not bound what is stored
		return s, errors.New("the zip is far larger or smaller than what it holds, as no sealed one is; seal the work again")
	}
	return s, nil
}

func (bounty) Admit(data []byte) (challenge.Package, error) {
	s, err := ReadSealed(data)
	if err != nil {
		return challenge.Package{}, err
	}
	return challenge.Package{Digest: s.Digest, Name: s.Brief, Version: "(sealed)", Private: true, Hotkey: s.Hotkey.String()}, challenge.CheckStrays(data)
}

// Open gives the work, read in memory under the limits of any package.
func (s Sealed) Open(k Key) (*submission.Submission, error) {
	plain, ok := box.OpenAnonymous(nil, s.Files[boxFile], (*[32]byte)(&k.Public), &k.private)
	if !ok {
		return nil, errors.New("it is not sealed to the brief's key")
	}
	bound := sha256.Sum256(s.Files[labelFile])
	packed, own := bytes.CutPrefix(plain, bound[:])
	if !own {
		return nil, errors.New("it was sealed for another hotkey or brief, so it is stolen")
	}
	return submission.BundleFromArchive(workKind, packed)
}
