package run

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"skillforest/internal/arena/trace"
	"skillforest/internal/digests"
	"skillforest/internal/textfile"
)

const (
	// MaxInlineBytes is the longest body that stays in its trace.
	MaxInlineBytes = 4 << 10
	maxBlobBytes   = 64 << 20 // for one, and for all of a trace's
)

var digestPattern = regexp.MustCompile(`^sha256:([0-9a-f]{64})$`)

func (r *Run) putBlob(data []byte) (string, error) {
	digest := digests.Of(data)
	name := filepath.Join(blobsDir, digest[len("sha256:"):])
	if _, err := os.Stat(filepath.Join(r.Dir, name)); err == nil {
		return digest, nil
	}
	return digest, r.WriteFile(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Blob reads a blob and checks it against its digest.
func (r *Run) Blob(digest string) ([]byte, error) {
	m := digestPattern.FindStringSubmatch(digest)
	if m == nil {
		return nil, fmt.Errorf("%.80q is not a blob's digest", digest)
	}
	path := filepath.Join(r.Dir, blobsDir, m[1])
	data, err := textfile.ReadBytes(path, maxBlobBytes)
	if err == nil && digests.Of(data) != digest {
		return nil, fmt.Errorf("%s does not match its digest", path)
	}
	return data, err
}

// BlobSize is in bytes, and 0 for a blob that is missing.
func (r *Run) BlobSize(digest string) int64 {
	if m := digestPattern.FindStringSubmatch(digest); m != nil {
		if info, err := os.Stat(filepath.Join(r.Dir, blobsDir, m[1])); err == nil {
			return info.Size()
		}
	}
	return 0
}

// CheckBlobs checks a trace's blobs against their digests, each once in a run.
func (r *Run) CheckBlobs(t *trace.Trace) error {
	for _, body := range t.Bodies() {
		if _, checked := r.sound.Load(body.Blob); body.Blob != "" && !checked {
			if _, err := r.Blob(body.Blob); err != nil {
				return err
			}
			r.sound.Store(body.Blob, true)
		}
	}
	return nil
}

// Expand puts the text of a trace's blobs back in it.
func (r *Run) Expand(t *trace.Trace) error {
	total := 0
	for _, body := range t.Bodies() {
		if body.Blob == "" {
			continue
		}
		data, err := r.Blob(body.Blob)
		if err != nil {
			return err
		}
		if total += len(data); total > maxBlobBytes {
			return fmt.Errorf("episode %s names over %d MiB of blobs, which no run of skillforest does", t.Episode, maxBlobBytes>>20)
		}
		*body = trace.Body{Text: string(data)}
	}
	return nil
}
