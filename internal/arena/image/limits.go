package image

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
)

// docs/images.md states them all.
const (
	maxBytes     = 16 << 30 // of all layers, uncompressed; and of an archive
	maxEntries   = 1 << 20  // in all layers, with the folders that they imply
	maxDepth     = 64       // names in one path
	maxPathBytes = 4095     // of a path or a link's target, as in the kernel
	maxLayers    = 256      // Docker stops at 127
	maxZstdBytes = 128 << 20

	maxDocumentBytes = 4 << 20 // of a manifest or a configuration, as in registries
	maxIndexDepth    = 4       // indexes that name indexes
	registryTimeout  = 2 * time.Minute

	maxArchiveEntries       = 4096
	maxArchiveDocumentBytes = 32 << 20 // held in memory, so that Open reads an archive once
	maxArchiveLinks         = 8
	// Is looks no further into an archive than these.
	sniffEntries = 32
	sniffBytes   = 64 << 20

	engineTimeout   = time.Minute // for podman, buildah or docker to answer a question
	exportTimeout   = time.Hour
	maxContextBytes = 1 << 30 // of a folder with a Dockerfile
	maxContextFiles = 1 << 17
	logTailBytes    = 16 << 10 // of a failed build, searched for its cause
	logTailLines    = 6

	maxReasonRunes = 300 // of a registry's own words in an error
)

// allowance is what is left of the caps on one image.
type allowance struct{ bytes, entries int64 }

var errTooLarge = fmt.Errorf("it is larger than %d GiB unpacked; leave out what the agent does not use", maxBytes>>30)

// metered reads until ctx is done or *left is used up.
type metered struct {
	ctx  context.Context
	r    io.Reader
	left *int64
}

func meter(ctx context.Context, r io.Reader, limit int64) io.Reader { return metered{ctx, r, &limit} }

func (m metered) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	if *m.left -= int64(n); *m.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}

// tame makes a stranger's words one short line that is safe to print.
func tame(err error) error {
	words := strings.FieldsFunc(err.Error(), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Errorf("%.*s", maxReasonRunes, strings.Join(words, " "))
}
