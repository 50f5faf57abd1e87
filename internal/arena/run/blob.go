package run

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"skillforest/internal/arena/trace"
	"skillforest/internal/textfile"
)

const (
	maxInlineBytes = 4 << 10
	maxBlobBytes   = 64 << 20
)

var digestPattern = regexp.MustCompile(`^sha256:([0-9a-f]{64})$`)

// Digest names bytes.
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func (r *Run) putBlob(data []byte) (string, error) {
	digest := Digest(data)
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
	if err == nil && Digest(data) != digest {
		return nil, fmt.Errorf("%s does not match its digest", path)
	}
	return data, err
}

// Expand puts the text of a trace's blobs back in it.
func (r *Run) Expand(t *trace.Trace) error {
	for _, body := range t.Bodies() {
		if body.Blob != "" {
			data, err := r.Blob(body.Blob)
			if err != nil {
				return err
			}
			*body = trace.Body{Text: string(data)}
		}
	}
	return nil
}
