package validator

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/suite/script"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/textfile"
)

const suiteFormat = 1

type storedSuite struct {
	Format int    `json:"format"`
	Source string `json:"source"`
}

var errNoSuite = errors.New("no copy is in the suites folder, or has come from the owner or a peer")

// suite gives a stored private suite. A damaged one counts as missing, and is replaced.
func (v *Validator) suite(digest string) ([]byte, error) {
	data, err := v.folder(suitesDir).Load(context.Background(), fileName(digest))
	var s storedSuite
	if err != nil || json.Unmarshal(data, &s) != nil || s.Format != suiteFormat || digests.Of([]byte(s.Source)) != digest {
		return nil, errNoSuite
	}
	return []byte(s.Source), nil
}

func (v *Validator) keepSuite(ctx context.Context, source []byte) error {
	digest := digests.Of(source)
	data, err := json.Marshal(storedSuite{suiteFormat, string(source)})
	if err == nil {
		err = v.folder(suitesDir).Save(ctx, fileName(digest), data)
	}
	if err == nil {
		v.log.Info("suite stored", "digest", digest)
		v.wake()
	}
	return err
}

// A privateSuite is one that a round may yet need, with the validators that may hold it.
type privateSuite struct {
	rules.Suite
	named []account.ID
}

func (now view) privateSuites() (list []privateSuite) {
	// The last round may still be running under rules that have since been replaced.
	if closed := now.history.Closed(now.Block.Number); closed > 0 {
		now.Block.Number = now.history.Round(closed).Close - 1
	}
	for _, r := range now.live() {
		for _, slug := range r.Slugs() {
			for _, s := range r.Challenges[slug].Suites {
				if s.Private() && (s.UntilBlock == 0 || s.UntilBlock > now.Block.Number) {
					list = append(list, privateSuite{s, r.Validators})
				}
			}
		}
	}
	return list
}

// gatherSuites gets each private suite well before its first round.
func (v *Validator) gatherSuites(ctx context.Context, now view) error {
	var missing []string
	for _, s := range now.privateSuites() {
		if v.heldSuites[s.Digest] {
			continue
		}
		if _, err := v.suite(s.Digest); err == nil {
			v.heldSuites[s.Digest] = true
		} else if source := v.findSuite(ctx, now, s); source == nil {
			missing = append(missing, s.Name)
		} else if err := v.keepSuite(ctx, source); err != nil {
			return err
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		return waitf("private suites are missing (%s); put them in the suites folder, or have the owner name this validator in the rules and publish them", strings.Join(slices.Compact(missing), ", "))
	}
	return nil
}

// findSuite looks in the operator's folder, then asks the peers that the rules name.
func (v *Validator) findSuite(ctx context.Context, now view, s privateSuite) []byte {
	if v.config.Suites != "" {
		for _, pattern := range []string{"*.star", "*/" + script.File} {
			names, _ := fs.Glob(os.DirFS(v.config.Suites), pattern) // the patterns are valid
			for _, name := range names {
				if text, err := textfile.Read(filepath.Join(v.config.Suites, name), script.MaxBytes); err == nil && digests.Of([]byte(text)) == s.Digest {
					return []byte(text)
				}
			}
		}
	}
	if !slices.Contains(s.named, v.parts.Hotkey.ID()) {
		return nil
	}
	var sources []source
	for _, peer := range v.peers(now.Board, s.named) {
		sources = append(sources, source{v.client.Signed(v.parts.Hotkey, peer.Hotkey), peer.Address + "/v1/suites/" + s.Digest, holder{peer.Hotkey, true}})
	}
	for _, from := range v.stalls.order(sources) {
		if data, err := v.stalls.get(ctx, from, script.MaxBytes); err == nil && digests.Of(data) == s.Digest {
			return data
		}
	}
	return nil
}
