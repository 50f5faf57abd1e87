package round

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/rules"
)

// NoticesDir is the folder, in a driver's, of the owner's notices. They are kept for good.
const NoticesDir = "notices"

// ErrNoNotice means that an announced notice is not here. Its text is public.
var ErrNoNotice = errors.New("the owner's notice has not come, and no peer has it; the owner sends it by repeating the command that announced it")

// ReadsNotices reports whether the challenge has any use for them.
func (d *Driver) ReadsNotices() bool {
	_, reads := d.Challenge.(challenge.Reader)
	return reads
}

func (d *Driver) notices() store.Folder { return store.Folder(filepath.Join(d.Dir, NoticesDir)) }

// Notice gives a stored notice, or nil for an empty digest. A damaged one counts as missing.
func (d *Driver) Notice(ctx context.Context, digest string) (*notice.Signed, error) {
	if last := d.lastNotice.Load(); digest == "" {
		return nil, nil
	} else if last != nil && last.digest == digest {
		return last.Signed, nil
	} else if !rules.IsDigest(digest) {
		return nil, ErrNoNotice
	}
	data, err := d.notices().Load(ctx, strings.TrimPrefix(digest, "sha256:"))
	if err != nil {
		return nil, err
	}
	s, err := notice.Open(data)
	if err != nil || s.Digest() != digest {
		return nil, ErrNoNotice
	}
	d.lastNotice.Store(&openedNotice{s, digest})
	return s, nil
}

type openedNotice struct {
	*notice.Signed
	digest string
}

// KeepNotice stores a notice that is the owner's. The error is a *Refusal if the
// challenge cannot read it.
func (d *Driver) KeepNotice(ctx context.Context, s *notice.Signed) error {
	reader, reads := d.Challenge.(challenge.Reader)
	if !reads || s.Netuid != d.Netuid || s.Challenge != d.Slug {
		return &Refusal{fmt.Sprintf("%s on subnet %d does not read that notice; check its challenge and netuid", d.Slug, d.Netuid)}
	} else if err := reader.CheckNotice(s.Body); err != nil {
		return &Refusal{err.Error()}
	}
	if _, err := d.Notice(ctx, s.Digest()); !errors.Is(err, ErrNoNotice) {
		return err
	}
	return d.notices().Save(ctx, strings.TrimPrefix(s.Digest(), "sha256:"), s.Document.JSON())
}

// GatherNotice is Notice for a digest that the owner announced, and asks peers for one that is missing.
func (d *Driver) GatherNotice(ctx context.Context, digest string) (*notice.Signed, error) {
	s, err := d.Notice(ctx, digest)
	if !errors.Is(err, ErrNoNotice) || d.FetchNotice == nil {
		return s, err
	}
	if s = d.FetchNotice(ctx, digest); s == nil {
		return nil, ErrNoNotice
	}
	return s, d.KeepNotice(ctx, s)
}

// Announced implements challenge.Site.
func (d *Driver) Announced(ctx context.Context) (notice.Board, *notice.Signed, error) {
	board, err := d.Noticeboard.Read(ctx)
	if err != nil {
		return board, nil, err
	}
	s, err := d.Notice(ctx, board.Digest)
	return board, s, err
}

// A Noticeboard is where the owner announces notices.
type Noticeboard interface {
	Read(ctx context.Context) (notice.Board, error)
	// Handed is told of each notice of the owner's that is handed over and kept.
	Handed(ctx context.Context, s *notice.Signed) error
}
