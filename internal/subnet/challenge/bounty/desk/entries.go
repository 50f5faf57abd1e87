package desk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/textfile"
)

const (
	maxListBytes = 16 << 20
	listTimeout  = 15 * time.Second
	maxTrouble   = 300 // runes
)

// Entries lists a brief's, or with no ID all, in the order of commitment. It asks
// every host, and takes the list that has the most stake behind it.
func (d *Desk) Entries(ctx context.Context, brief string) ([]bounty.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	lists, errs := make([][]bounty.Entry, len(d.Hosts)), make([]error, len(d.Hosts))
	var group sync.WaitGroup
	for i, host := range d.Hosts {
		group.Go(func() { lists[i], errs[i] = d.entriesAt(ctx, host.Address, brief) })
	}
	group.Wait()
	var best []bounty.Entry
	var most chain.Rao
	backing := map[string]chain.Rao{}
	for i, list := range lists {
		text := string(world.JSON(list))
		if backing[text] += 1 + d.Hosts[i].Stake; errs[i] == nil && backing[text] > most {
			best, most = list, backing[text]
		}
	}
	if most == 0 {
		return nil, Unreached{fmt.Errorf("nobody lists the entries (%w); try again later", cmp.Or(cmp.Or(errs...), errors.New("no validator announces an address")))}
	}
	return best, nil
}

func (d *Desk) entriesAt(ctx context.Context, address, brief string) ([]bounty.Entry, error) {
	data, err := d.way.Client.Get(ctx, address+"/v1/entries?project_id="+url.QueryEscape(brief), maxListBytes)
	if err != nil {
		return nil, err
	}
	var o bounty.Overview
	if json.Unmarshal(data, &o) != nil || o.Entries == nil || slices.ContainsFunc(o.Entries, func(e bounty.Entry) bool {
		hotkey, err := account.Parse(e.Hotkey)
		return err != nil || commitment.EntryID(d.Netuid, d.Challenge, hotkey, e.Digest).String() != e.ID
	}) {
		return nil, errors.New("its answer is not a list of entries")
	}
	return o.Entries, nil
}

// Opened is an entry that the owner has tried to read. Its miner wrote the Cover.
type Opened struct {
	bounty.Entry
	// Dir holds its files, unless Trouble says why it is worthless.
	Dir     string       `json:"path,omitempty"`
	Trouble string       `json:"trouble,omitempty"`
	Files   int          `json:"files"`
	Cover   bounty.Cover `json:"cover"`
	Copy    *Copy        `json:"copy,omitempty"`
}

// Open fetches a brief's entries, and unpacks each into a folder of its own in dir.
// One that is there already is left as it is.
func (d *Desk) Open(ctx context.Context, hotkey Hotkey, brief, dir string) ([]Opened, error) {
	b, err := d.Find(brief)
	if err := cmp.Or(err, d.checkOwner(hotkey)); err != nil {
		return nil, err
	}
	key := bounty.KeyOf(hotkey, d.Netuid, b.ID)
	if key.Public != b.Key {
		return nil, fmt.Errorf("another hotkey published %s, and only that can open its work; cancel it, and publish a new brief", b.ID)
	} else if d.Clock < b.Deadline {
		return nil, fmt.Errorf("the work is sealed until %s; open it after that", d.When(b.Deadline))
	}
	entries, err := d.Entries(ctx, b.ID)
	if err != nil {
		return nil, err
	}
	opened, earlier := []Opened{}, originals{}
	for _, e := range slices.DeleteFunc(entries, func(e bounty.Entry) bool { return !e.Entered }) {
		sealed, err := d.fetch(ctx, hotkey, e)
		if err != nil {
			return opened, Unreached{fmt.Errorf("entry %.8s: %w", e.ID, err)}
		}
		o := Opened{Entry: e, Dir: filepath.Join(dir, e.ID[:2*leastPrefix])}
		work, err := sealed.Open(key)
		if err != nil {
			o.Dir, o.Trouble = "", textfile.OneLine(err.Error(), maxTrouble)
		} else if o.Trouble, err = unpack(work, o.Dir); err != nil {
			return opened, err
		} else {
			o.Cover, _ = bounty.CoverOf(work) // the work counts without one
			o.Files, o.Copy = len(work.Files), earlier.add(e, work)
		}
		opened = append(opened, o)
	}
	return opened, nil
}

// fetch asks one host after another, and believes only the digest.
func (d *Desk) fetch(ctx context.Context, hotkey Hotkey, e bounty.Entry) (s bounty.Sealed, why error) {
	request, err := signed.Sign(hotkey, bounty.RequestDomain, bounty.Request{Entry: e.ID, At: time.Now().UTC()})
	if err != nil {
		return s, err
	}
	for i, host := range d.Hosts {
		data, err := d.way.Client.Send(ctx, http.MethodPost, host.Address+"/v1/sealed", request.JSON(), challenge.MaxPackageBytes)
		if err == nil {
			if s, err = bounty.ReadSealed(data); err == nil && s.Digest == e.Digest {
				d.Hosts[0], d.Hosts[i] = host, d.Hosts[0] // so that one that is down is waited for once
				return s, nil
			}
			err = errors.New("another package is served for it")
		}
		why = cmp.Or(why, err)
	}
	return s, why
}

// unpack leaves a whole folder or none. The trouble is the work's: names that this
// file system cannot tell apart, say. An error is the machine's.
func unpack(work *submission.Submission, dir string) (trouble string, _ error) {
	if _, err := os.Lstat(dir); err == nil {
		return "", nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", textfile.PathError(filepath.Dir(dir), err)
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), ".partial-")
	if err != nil {
		return "", textfile.PathError(filepath.Dir(dir), err)
	}
	defer os.RemoveAll(partial)
	if err := work.Unpack(partial); err != nil {
		return textfile.OneLine(err.Error(), maxTrouble), nil //nolint:nilerr // one entry must not keep the owner from the rest
	}
	return "", os.Rename(partial, dir)
}
