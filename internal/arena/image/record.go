package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const recordFormat = 1

// A record says which image a task's reference, or a build, gave the first time.
type record struct {
	Format int    `json:"format"`
	Key    string `json:"key"`
	// Pinned is where the layers can be pulled from, if they came from a registry.
	Pinned string   `json:"pinned,omitempty"`
	ID     v1.Hash  `json:"id"`
	Env    []string `json:"env,omitempty"`
	Dir    string   `json:"dir,omitempty"`
}

// A slot is the locked place in the cache for one key's record and working files.
type slot struct {
	key, stem string
	lock      *os.File
}

func takeSlot(ctx context.Context, key string) (*slot, error) {
	cache, err := cacheDir()
	if err != nil {
		return nil, err
	}
	s := &slot{key: key, stem: filepath.Join(cache, fmt.Sprintf("name-%x", sha256.Sum256([]byte(key))))}
	s.lock, err = await(ctx, s.stem+".lock")
	return s, err
}

func (s *slot) release() { s.lock.Close() }

// recall gives the image if its root is in the cache, and else any pinned
// reference to it. A record that cannot be read is made again.
func (s *slot) recall() (image *Image, pinned string) {
	var r record
	text, _ := os.ReadFile(s.stem + ".json")
	if json.Unmarshal(text, &r) != nil || r.Format != recordFormat || r.ID.Hex == "" {
		return nil, ""
	}
	if _, err := os.Stat(filepath.Join(filepath.Dir(s.stem), r.ID.Hex)); err != nil {
		return nil, r.Pinned
	}
	return &Image{ID: r.ID.String(), config: v1.Config{Env: r.Env, WorkingDir: r.Dir}}, r.Pinned
}

func (s *slot) remember(image *Image, pinned string) error {
	id, err := v1.NewHash(image.ID)
	if err != nil {
		return err
	}
	text, err := json.Marshal(record{recordFormat, s.key, pinned, id, image.config.Env, image.config.WorkingDir})
	if err := cmp.Or(err, os.WriteFile(s.stem+".new", text, 0o600)); err != nil {
		return err
	}
	return os.Rename(s.stem+".new", s.stem+".json")
}

// fill flattens an engine's image into the cache, and records it.
func (s *slot) fill(ctx context.Context, e engine, ref string) (*Image, error) {
	// A kill leaves this folder, and the next holder of the slot removes it.
	scratch := s.stem + ".partial"
	defer os.RemoveAll(scratch)
	if err := cmp.Or(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return nil, err
	}
	file := filepath.Join(scratch, "image.tar")
	if err := e.save(ctx, ref, file); err != nil {
		return nil, err
	}
	image, err := open(ctx, file)
	if err != nil {
		return nil, err
	}
	if _, err := cached(ctx, image.ID, image.flatten); err != nil {
		return nil, err
	}
	image.source = nil
	return image, s.remember(image, "")
}
