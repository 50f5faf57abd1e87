package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/google/go-containerregistry/pkg/name"
)

// Find is Open for the image of a task, which may be named as Docker would take
// it: by a tag, and with Docker Hub as the registry where none is named. It looks
// in the cache, then in the installed engines, then in the registry. A tag keeps
// its first meaning until the cache is cleared. The image is only for Workspace.
func Find(ctx context.Context, arg string) (*Image, error) {
	if _, err := os.Stat(arg); err == nil || !reference().MatchString(arg) {
		return Open(ctx, arg)
	}
	image, err := find(ctx, arg)
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", arg, err)
	}
	image.Name = path.Base(arg)
	return image, nil
}

func find(ctx context.Context, arg string) (*Image, error) {
	ref, err := name.ParseReference(arg)
	if err != nil {
		return nil, fmt.Errorf("%w; write NAME:TAG or REGISTRY/NAME@sha256:DIGEST", err)
	}
	s, err := takeSlot(ctx, ref.Name())
	if err != nil {
		return nil, err
	}
	defer s.release()
	image, pinned := s.recall()
	if image != nil {
		return image, nil
	}
	if pinned != "" {
		return openRegistry(ctx, pinned)
	}
	for _, e := range engines {
		if e.has(ctx, arg) {
			// An export takes long, and the caller may only want to know that it is there.
			return &Image{export: func(ctx context.Context) (*Image, error) { return export(ctx, e, arg, s.key) }}, nil
		}
	}
	if pinned, err = pin(ctx, ref); err == nil {
		image, err = openRegistry(ctx, pinned)
	}
	if errors.Is(err, context.Canceled) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w; or load it into podman, buildah or docker", err)
	}
	return image, s.remember(image, pinned)
}

func export(ctx context.Context, e engine, ref, key string) (*Image, error) {
	s, err := takeSlot(ctx, key)
	if err != nil {
		return nil, err
	}
	defer s.release()
	if image, _ := s.recall(); image != nil {
		return image, nil
	}
	return s.fill(ctx, e, ref)
}
