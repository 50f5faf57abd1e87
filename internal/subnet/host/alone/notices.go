package alone

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/store"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/notice"
)

// announcedName is the document that holds what the owner's commitment would.
const announcedName = "notice"

type announcement struct {
	Format int    `json:"format"`
	Digest string `json:"digest"`
}

// A noticeboard announces each notice that follows the last, as it is handed over.
type noticeboard struct{ *Host }

func (b noticeboard) Read(ctx context.Context) (notice.Board, error) {
	board := notice.Board{Netuid: b.Netuid, Challenge: b.Slug, Owner: b.Owner, Clock: b.clock(), Alone: true}
	if b.Owner == (account.ID{}) {
		return board, gateway.Errorf(http.StatusServiceUnavailable, "the challenge has no owner; its operator sets CHALLENGE_OWNER_HOTKEY")
	}
	var err error
	board.Digest, err = b.announced(ctx)
	return board, err
}

func (b noticeboard) Handed(ctx context.Context, s *notice.Signed) error {
	b.arriving.Lock()
	defer b.arriving.Unlock()
	last, err := b.announced(ctx)
	if err != nil || last == s.Digest() {
		return err
	} else if s.Previous != last { // or anyone could bring back an old one
		return gateway.Errorf(http.StatusConflict, "the notice does not follow the newest, %s; make the change again", last)
	}
	data, _ := json.Marshal(announcement{1, s.Digest()}) // plain data
	return store.Folder(b.Dir).Save(context.WithoutCancel(ctx), announcedName, data)
}

func (h *Host) announced(ctx context.Context) (string, error) {
	data, err := store.Folder(h.Dir).Load(ctx, announcedName)
	var a announcement
	if data != nil && (json.Unmarshal(data, &a) != nil || a.Format != 1) {
		err = fmt.Errorf("%s.json in %s is damaged, or from a later skillforest; restore a backup, or upgrade", announcedName, h.Dir)
	}
	return a.Digest, err
}

// clock stands for the block in a challenge that reads notices, since those name
// times to come. In any other it is 0, and arrivals are only counted.
func (h *Host) clock() uint64 {
	if !h.driver.ReadsNotices() {
		return 0
	}
	return uint64(h.Now().UnixMilli())
}
