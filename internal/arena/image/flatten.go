package image

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// flatten writes the layers into the empty folder root. It may leave files in scratch.
func (i *Image) flatten(ctx context.Context, root, scratch string) error {
	from := i.source
	if from == nil {
		return errors.New("it has just been removed from the cache; run this again")
	}
	if a, ok := from.(*archive); ok && a.compressed {
		var err error
		if from, err = a.inflate(ctx, filepath.Join(scratch, "archive.tar")); err != nil {
			return err
		}
	}
	disk, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer disk.Close()
	t := newTree(disk, allowance{bytes: maxBytes, entries: maxEntries})
	for n, l := range i.layers {
		if err := t.addLayer(ctx, from, l); err != nil {
			return fmt.Errorf("layer %d of %d: %w", n+1, len(i.layers), err)
		}
	}
	return t.ensureFolder(i.workingDir())
}

// addLayer applies a layer as it reads it, so after an error the tree holds
// unchecked files and must be thrown away.
func (t *tree) addLayer(ctx context.Context, from source, l layer) error {
	raw, err := from.open(ctx, l.part)
	if err != nil {
		return err
	}
	defer raw.Close()
	plain, _, err := decompress(meter(ctx, raw, maxBytes))
	if err != nil {
		return damaged(err)
	}
	defer plain.Close()

	t.layer++
	sum := sha256.New()
	stream := io.TeeReader(metered{ctx, plain, &t.left.bytes}, sum)
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return damaged(err)
		}
		// A sparse file writes more than it reads. It is charged its full size.
		after := t.left.bytes - header.Size
		if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeGNUSparse {
			after = t.left.bytes
		}
		if after < 0 {
			return errTooLarge
		}
		if err := t.apply(header, entries); err != nil {
			return fmt.Errorf("%.100q: %w", header.Name, err)
		}
		t.left.bytes = min(t.left.bytes, after)
	}
	// The digest covers the padding after the last entry too.
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return damaged(err)
	}
	if got := hashOf(sum.Sum(nil)); got != l.diffID {
		return mismatch(got, l.diffID)
	}
	return nil
}
