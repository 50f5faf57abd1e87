package image

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// decompress goes by the first bytes, since media types are often wrong and a
// docker save has none. Closing plain does not close r.
func decompress(r io.Reader) (plain io.ReadCloser, compressed bool, err error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	switch head, _ := buffered.Peek(4); {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		plain, err = gzip.NewReader(buffered)
		return plain, true, err
	case bytes.Equal(head, []byte("\x28\xb5\x2f\xfd")):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxZstdBytes))
		if err != nil {
			return nil, true, err
		}
		return decoder.IOReadCloser(), true, nil
	}
	return io.NopCloser(buffered), false, nil
}

// damaged explains a failure to read a tar or its compression.
func damaged(err error) error {
	if errors.Is(err, errTooLarge) || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("it is damaged or cut short (%w); save or pull the image again", tame(err))
}
