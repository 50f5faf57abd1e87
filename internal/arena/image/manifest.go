package image

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	layoutMarker = "oci-layout"
	layoutIndex  = "index.json"
	saveManifest = "manifest.json"

	platform = "linux/" + runtime.GOARCH
)

var errSeveral = errors.New("it holds several images; save only one")

// manifest is an image's manifest, or an index of them.
type manifest struct {
	Manifests []v1.Descriptor
	Config    *v1.Descriptor
	Layers    []v1.Descriptor
}

func blob(digest v1.Hash) part {
	return part{digest: digest, path: "blobs/" + digest.Algorithm + "/" + digest.Hex}
}

// openLocal reads an OCI layout or, failing that, a docker save. Newer
// versions of Docker write both in one.
func openLocal(ctx context.Context, from source) (*Image, error) {
	var index manifest
	_, err := readDocument(ctx, from, part{path: layoutIndex}, &index)
	if errors.Is(err, fs.ErrNotExist) {
		return openSave(ctx, from)
	}
	if err != nil {
		return nil, err
	}
	digests, err := runnable(index.Manifests)
	if err != nil {
		return nil, err
	}
	if len(digests) > 1 {
		return nil, errSeveral
	}
	return openManifest(ctx, from, digests[0])
}

func openSave(ctx context.Context, from source) (*Image, error) {
	var saved []struct {
		Config string
		Layers []string
	}
	_, err := readDocument(ctx, from, part{path: saveManifest}, &saved)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && len(saved) == 0:
		return nil, fmt.Errorf("no %s or %s names an image; make it with docker save, not docker export", layoutIndex, saveManifest)
	case err != nil:
		return nil, err
	case len(saved) > 1:
		return nil, errSeveral
	}
	var layers []part
	for _, path := range saved[0].Layers {
		layers = append(layers, part{path: path})
	}
	return openConfig(ctx, from, part{path: saved[0].Config}, layers)
}

// openManifest goes down through indexes to this machine's image.
func openManifest(ctx context.Context, from source, digest v1.Hash) (*Image, error) {
	for range maxIndexDepth + 1 {
		var m manifest
		p := blob(digest)
		p.isManifest = true
		if _, err := readDocument(ctx, from, p, &m); err != nil {
			return nil, err
		}
		if m.Config != nil {
			// A layer's own URLs are dropped here: they could name any host.
			var layers []part
			for _, l := range m.Layers {
				layers = append(layers, blob(l.Digest))
			}
			return openConfig(ctx, from, blob(m.Config.Digest), layers)
		}
		digests, err := runnable(m.Manifests)
		if err != nil {
			return nil, err
		}
		digest = digests[0]
	}
	return nil, fmt.Errorf("its indexes nest more than %d deep; name the image itself", maxIndexDepth)
}

// runnable gives the entries of an index that may suit this machine, at least one.
func runnable(entries []v1.Descriptor) (digests []v1.Hash, err error) {
	var others []string
	seen := map[v1.Hash]bool{}
	for _, entry := range entries {
		switch p := entry.Platform; {
		case seen[entry.Digest] || p != nil && p.OS == "unknown": // another tag, or an attestation
		case p == nil || p.OS+"/"+p.Architecture == platform && slices.Contains([]string{"", "v1", "v8"}, p.Variant):
			seen[entry.Digest] = true
			digests = append(digests, entry.Digest)
		default:
			others = append(others, p.String())
		}
	}
	switch {
	case len(digests) > 0:
		return digests, nil
	case len(others) > 0:
		return nil, wrongPlatform(strings.Join(others, ", "))
	}
	return nil, errors.New("its manifest names no image; build it again with a current tool")
}

func wrongPlatform(has string) error {
	return fmt.Errorf("it is for %.100q, and this machine needs %s; build it with --platform %[2]s", has, platform)
}

func openConfig(ctx context.Context, from source, p part, layers []part) (*Image, error) {
	var file struct {
		OS, Architecture string
		Config           v1.Config
		RootFS           v1.RootFS
	}
	id, err := readDocument(ctx, from, p, &file)
	switch has := file.OS + "/" + file.Architecture; {
	case err != nil:
		return nil, err
	case has == "/":
		return nil, errors.New("its configuration names no platform; give a container image, not another kind of artifact")
	case has != platform:
		return nil, wrongPlatform(has)
	case len(layers) > maxLayers:
		return nil, fmt.Errorf("it has %d layers, and at most %d are read; merge some", len(layers), maxLayers)
	case len(layers) != len(file.RootFS.DiffIDs):
		return nil, fmt.Errorf("it has %d layers, but its configuration names %d; build it again", len(layers), len(file.RootFS.DiffIDs))
	}
	image := &Image{ID: id.String(), Command: slices.Concat(file.Config.Entrypoint, file.Config.Cmd), config: file.Config, source: from}
	for n, l := range layers {
		image.layers = append(image.layers, layer{l, file.RootFS.DiffIDs[n]})
	}
	return image, nil
}

// readDocument decodes a part and gives its digest, which must be the part's
// if that is known.
func readDocument(ctx context.Context, from source, p part, into any) (v1.Hash, error) {
	r, err := from.open(ctx, p)
	if err != nil {
		return v1.Hash{}, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, maxDocumentBytes+1))
	if err != nil {
		return v1.Hash{}, fmt.Errorf("read %.100q: %w", p.path, err)
	}
	if len(text) > maxDocumentBytes {
		return v1.Hash{}, fmt.Errorf("%.100q is larger than %d MiB; build the image again", p.path, maxDocumentBytes>>20)
	}
	sum := sha256.Sum256(text)
	digest := hashOf(sum[:])
	if p.digest != (v1.Hash{}) && digest != p.digest {
		return v1.Hash{}, mismatch(digest, p.digest)
	}
	if err := json.Unmarshal(text, into); err != nil {
		return v1.Hash{}, fmt.Errorf("%.100q is damaged (%w); save or pull the image again", p.path, tame(err))
	}
	return digest, nil
}

func hashOf(sum []byte) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum)} }

func mismatch(got, want v1.Hash) error {
	return fmt.Errorf("the content named %s has the digest %s; it is damaged or altered, so save or pull the image again", want, got)
}
