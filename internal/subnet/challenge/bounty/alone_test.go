package bounty_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/bounty/desk"
	"skillforest/internal/subnet/host/alone/contracttest"
	"skillforest/internal/subnet/remote"
)

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// TestAlone also holds both starters to work as they are written.
func TestAlone(t *testing.T) {
	ctx, dir, first, late := t.Context(), t.TempDir(), contracttest.Key(1), contracttest.Key(2)
	c := contracttest.Start(t, bounty.Slug, bounty.New(), map[string]string{"CHALLENGE_SHARED_TOKEN": contracttest.Token, "CHALLENGE_OWNER_HOTKEY": ownerKey.ID().String()})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.Handler().ServeHTTP(w, r) }))
	defer server.Close()
	at := func() *desk.Desk {
		d, err := desk.At(ctx, remote.New(remote.Policy{AllowPrivate: true}), server.URL+"/")
		must(t, err)
		return d
	}
	pass := func(span time.Duration) {
		c.Clock = c.Clock.Add(span)
		_, err := c.Tick(ctx)
		must(t, err)
	}
	pays := func(want map[string]any) {
		if t.Helper(); !reflect.DeepEqual(c.Get("/internal/v1/get_weights")["weights"], want) {
			t.Fatalf("it answers %v, want %v", c.Get("/internal/v1/get_weights"), want)
		}
	}

	path := filepath.Join(t.TempDir(), "brief.toml")
	must(t, os.WriteFile(path, []byte("\ufeff"+desk.Starter("essay", c.Clock)), 0o600))
	brief, err := desk.ReadBrief(path)
	must(t, err)
	_, _, err = at().Publish(ctx, first, brief, c.Clock)
	refused(t, err, "for the owner's")
	_, published, err := at().Publish(ctx, ownerKey, brief, c.Clock)
	must(t, err)
	announced := filepath.Join(c.Dir, "notice.json")
	must(t, os.WriteFile(announced, []byte(`{"format":2}`), 0o600))
	c.Call(http.MethodGet, "/v1/notices", nil, http.StatusInternalServerError)
	must(t, os.WriteFile(announced, []byte(`{"format":1,"digest":"`+published.Digest+`"}`), 0o600)) // as the first release wrote it
	if _, again, err := at().Publish(ctx, ownerKey, brief, c.Clock); err != nil || !again.Repeated || again.Digest != published.Digest {
		t.Fatalf("the same brief gave %+v, %v", again, err)
	}

	for name, data := range bounty.New().(challenge.Starter).Starter("mine") {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	sealed, err := at().Seal(first, "", dir)
	must(t, err)
	sealedLate, err := at().Seal(late, "", dir)
	must(t, err)
	c.Upload(late.ID(), sealed, http.StatusBadRequest)
	c.Clock = brief.DeadlineAt
	entry, _ := c.Upload(first.ID(), sealed, http.StatusCreated)["id"].(string)
	c.Clock = c.Clock.Add(time.Millisecond)
	lateEntry, _ := c.Upload(late.ID(), sealedLate, http.StatusCreated)["id"].(string)
	pass(24 * time.Hour)

	opened, err := at().Open(ctx, ownerKey, "essay", t.TempDir())
	if must(t, err); len(opened) != 1 || opened[0].ID != entry || opened[0].Cover.Name != "mine" {
		t.Fatalf("the owner opened %+v", opened)
	}
	_, _, err = at().Award(ctx, ownerKey, lateEntry, score.One, time.Hour, "")
	refused(t, err, "after the deadline")
	_, _, err = at().Award(ctx, ownerKey, entry, score.One/4, 60*time.Hour, "")
	must(t, err)

	// Whoever sends the first notice again does not bring it back.
	c.Restart()
	c.Call("PUT", "/v1/notices", c.Call("GET", "/v1/notices/"+published.Digest, nil, http.StatusOK), http.StatusConflict)
	c.Call("PUT", "/v1/notices", world.JSON(brief), http.StatusBadRequest)
	pass(24 * time.Hour)
	pays(map[string]any{first.ID().String(): 250000.0, account.ID{}.String(): 750000.0})
	_, err = at().Cancel(ctx, ownerKey, "essay")
	must(t, err)
	pass(24 * time.Hour)
	pays(map[string]any{})
	_, _, err = at().Publish(ctx, ownerKey, brief, c.Clock)
	refused(t, err, "was cancelled")
}
