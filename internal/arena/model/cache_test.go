package model

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/trace"
)

func numbered(r modeltest.Request) modeltest.Response {
	return modeltest.Say(fmt.Sprint("<", r.N, ">"))
}

func send(t *testing.T, c *Client, api API, request, scope string) (Reply, error) {
	t.Helper()
	req, err := Parse(api, []byte(request))
	if err != nil {
		t.Fatal(err)
	}
	return c.Send(t.Context(), req, 0, scope)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestAHitIsTheSameReplyForNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	c, srv := connect(t, Config{Cache: dir}, numbered)
	want := must(send(t, c, Chat, hello, "secret scope"))

	broke := NewBudget(Caps{Tokens: 1}, trace.Tokens{}, nil)
	got := must(send(t, newClient(t, Config{URL: srv.URL, Cache: dir, Budget: broke}), Chat, `{"stream":true,`+hello[1:], "secret scope"))
	if want.Cached = !want.Cached; !reflect.DeepEqual(got, want) || !got.Cached || srv.Count() != 1 || total(broke.Spent()) != 0 {
		t.Errorf("got %+v after %d requests, want %+v", got, srv.Count(), want)
	}

	entry := must(filepath.Glob(dir + "/*"))[0]
	for _, private := range []string{testKey, "secret scope", "hello", srv.URL} {
		if bytes.Contains(must(os.ReadFile(entry)), []byte(private)) {
			t.Errorf("the entry holds %q", private)
		}
	}
	for _, path := range []string{dir, entry} {
		if mode := must(os.Stat(path)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, mode)
		}
	}
}

func TestWhatSharesNoReply(t *testing.T) {
	dir := t.TempDir()
	c, srv := connect(t, Config{Cache: dir}, numbered)
	otherServer, _ := connect(t, Config{Cache: dir}, numbered)
	otherModel := must(New(Config{URL: srv.URL, Name: "n", Cache: dir}))
	for i, tc := range []struct {
		c              *Client
		request, scope string
	}{
		{c, hello, "a"}, {c, hello, "b"}, {c, hello, ""}, {c, hello, ""},
		{c, `{"temperature":1,` + hello[1:], "a"}, {c, `{"max_tokens":99,` + hello[1:], "a"},
		{otherServer, hello, "a"}, {otherModel, hello, "a"},
	} {
		if must(send(t, tc.c, Chat, tc.request, tc.scope)).Cached {
			t.Errorf("call %d was a hit", i)
		}
	}
}

func TestFailuresAreNotCached(t *testing.T) {
	for _, resp := range []modeltest.Response{modeltest.Fail(400, "no"), modeltest.Fail(503, "down"), {CompletionTokens: 5000}} {
		dir := t.TempDir()
		c, _ := connect(t, Config{Cache: dir, Budget: NewBudget(Caps{Tokens: 2000}, trace.Tokens{}, nil)}, modeltest.Turns(resp))
		if _, err := send(t, c, Chat, hello, "a"); err == nil || len(must(os.ReadDir(dir))) != 0 {
			t.Errorf("%+v: error %v, and kept %v", resp, err, must(os.ReadDir(dir)))
		}
	}
}

func TestADamagedEntryIsAMissAndIsReplaced(t *testing.T) {
	dir := t.TempDir()
	c, _ := connect(t, Config{Cache: dir}, numbered)
	must(send(t, c, Chat, hello, "other"))
	other := must(filepath.Glob(dir + "/*"))[0]
	misplaced := string(must(os.ReadFile(other)))
	if err := os.Remove(other); err != nil {
		t.Fatal(err)
	}
	must(send(t, c, Chat, hello, "a"))
	entry := must(filepath.Glob(dir + "/*"))[0]
	whole := string(must(os.ReadFile(entry)))
	for _, damaged := range []string{"", whole[:len(whole)-1], strings.Replace(whole, "<2>", "<7>", 1), strings.Replace(whole, "-v1", "-v2", 1), misplaced} {
		if err := os.WriteFile(entry, []byte(damaged), 0o600); err != nil {
			t.Fatal(err)
		}
		if must(send(t, c, Chat, hello, "a")).Cached || !must(send(t, c, Chat, hello, "a")).Cached {
			t.Errorf("want a miss and then a hit after %q", damaged)
		}
	}
}

func TestEvictionTakesTheLongestUnusedAndNothingForeign(t *testing.T) {
	c := &cache{dir: t.TempDir(), limit: 10 * blockBytes}
	name := func(i int) string { return entryName("", "", []byte{byte(i)}) }
	age := func(name string, at int) error {
		return os.Chtimes(filepath.Join(c.dir, name), time.Time{}, time.Unix(int64(at+1), 0))
	}
	err := errors.Join(os.WriteFile(filepath.Join(c.dir, "notes"), nil, 0o600), age("notes", 0))
	for i := range 10 {
		err = errors.Join(err, c.put(name(i), Reply{}), age(name(i), i))
	}
	c.get(name(0))
	if err = errors.Join(err, c.put(name(10), Reply{})); err != nil {
		t.Fatal(err)
	}
	for i := range 11 {
		if _, hit := c.get(name(i)); hit == (i == 1 || i == 2) {
			t.Errorf("entry %d: hit %v", i, hit)
		}
	}
	if _, err := os.Stat(filepath.Join(c.dir, "notes")); err != nil {
		t.Error(err)
	}
}

func TestABrokenCacheLosesNoReply(t *testing.T) {
	dir := t.TempDir()
	var heard []string
	c, srv := connect(t, Config{Cache: dir, Warn: func(w string) { heard = append(heard, w) }}, numbered)
	if err := errors.Join(os.Remove(dir), os.WriteFile(dir, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	must(send(t, c, Chat, hello, "a"))
	must(send(t, c, Chat, hello, "b"))
	if len(heard) != 1 || !strings.Contains(heard[0], dir) {
		t.Errorf("heard %q", heard)
	}
	if _, err := New(Config{URL: srv.URL, Name: "m", Cache: dir}); err == nil || !strings.Contains(err.Error(), "--cache") {
		t.Errorf("a file as the cache: %v", err)
	}
}

func FuzzEntry(f *testing.F) {
	body := encode(Reply{Finish: FinishStop})
	f.Add(fmt.Appendf(nil, "%s\n%s", entryHeader("name", body), body))
	f.Fuzz(func(t *testing.T, data []byte) {
		if reply, hit := readEntry("name", data); hit && reply.Finish != FinishStop {
			t.Fatalf("%q was read as %+v", data, reply)
		}
	})
}
