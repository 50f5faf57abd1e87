package validator

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/round"
)

// A noticeboard is the owner's commitment, as last read.
type noticeboard struct{ *lane }

func (b noticeboard) Read(context.Context) (notice.Board, error) {
	now := b.validator.current()
	if !now.read {
		return notice.Board{}, gateway.Errorf(http.StatusServiceUnavailable, "the subnet has not been read yet; try again shortly")
	}
	return notice.On(now.Board, b.Slug), nil
}

// Handed changes nothing, since only the chain announces. But a round may be waiting.
func (b noticeboard) Handed(_ context.Context, s *notice.Signed) error {
	if b.validator.Health().Waiting["play "+s.Challenge] != "" {
		b.validator.wake()
	}
	return nil
}

// followNotice gets each notice as it is announced, so that a round need not.
func (l *lane) followNotice(ctx context.Context, now view) error {
	if !l.ReadsNotices() {
		return nil
	}
	_, err := l.GatherNotice(ctx, notice.On(now.Board, l.Slug).Digest)
	return awaitNotice(err)
}

func awaitNotice(err error) error {
	if errors.Is(err, round.ErrNoNotice) {
		return waiting{err}
	}
	return err
}

func (l *lane) fetchNotice(ctx context.Context, digest string) *notice.Signed {
	v, now := l.validator, l.validator.current()
	var sources []source
	for _, peer := range v.peers(now.Board, now.named()) {
		sources = append(sources, source{v.client, fmt.Sprintf("%s/challenges/%s/v1/notices/%s", peer.Address, l.Slug, digest), holder{peer.Hotkey, true}})
	}
	for _, from := range v.stalls.order(sources) {
		data, _ := v.stalls.get(ctx, from, notice.MaxBytes) // the next may have it
		if s, err := notice.Open(data); err == nil && s.Digest() == digest {
			l.Machine.Log.Info("notice fetched", "digest", digest, "from", from.hotkey)
			return s
		}
	}
	return nil
}
