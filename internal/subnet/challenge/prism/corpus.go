package prism

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	// corpusVariable lists the operator's corpus files, as PATH lists folders.
	corpusVariable = "SKILLFOREST_CORPUS"
	maxLineBytes   = 64 << 20
)

// sample draws documents of at least need bytes, if it has them, from the operator's
// file with the digest. It also gives that file's size.
func sample(ctx context.Context, digest string, key world.Key, need int) (source, int64, error) {
	var others error
	for _, path := range filepath.SplitList(os.Getenv(corpusVariable)) {
		h := &hand{key: key, need: need}
		got, err := readCorpus(ctx, path, h.offer)
		if ctx.Err() != nil {
			return nil, 0, context.Cause(ctx)
		} else if err != nil {
			others = textfile.PathError(path, err)
		} else if got == digest {
			h.trim()
			return h.next, h.offered, nil
		}
	}
	if others != nil {
		return nil, 0, fmt.Errorf("the rules' corpus %s is not at hand, and %s names %w", digest, corpusVariable, others)
	}
	return nil, 0, fmt.Errorf("no file in %s has the rules' digest %s; get that corpus from the subnet's owner, and set the variable to its path", corpusVariable, digest)
}

// readCorpus digests the very bytes that it reads. A file that starts with a brace is JSONL.
func readCorpus(ctx context.Context, path string, offer func([]byte)) (digest string, err error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { f.Close() })()
	hash := sha256.New()
	r := bufio.NewReader(transform.NewReader(io.TeeReader(f, hash), unicode.BOMOverride(transform.Nop)))
	read := readPlain
	if first, _ := r.Peek(1); string(first) == "{" {
		read = readLines
	}
	err = read(r, offer)
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
}

func readPlain(r io.Reader, offer func([]byte)) error {
	for piece := make([]byte, documentBytes); ; {
		n, err := io.ReadFull(r, piece)
		offer(bytes.ReplaceAll(piece[:n], []byte("\r"), nil))
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func readLines(r io.Reader, offer func([]byte)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLineBytes)
	for n := 1; lines.Scan(); n++ {
		var line struct{ Text *string }
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		} else if json.Unmarshal(lines.Bytes(), &line) != nil || line.Text == nil {
			return fmt.Errorf(`line %d is not a JSON object with a text; write each as {"text": "…"}`, n)
		}
		offer([]byte(*line.Text))
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is over the limit of %s; split it", textfile.Size(maxLineBytes))
	}
	return lines.Err()
}

// A hand keeps the documents that rank first under a key, so a corpus may be larger than
// memory. The rank is of the content, so a document that a corpus repeats is drawn once.
type hand struct {
	key        world.Key
	need, held int
	offered    int64
	cards      []card
}

type card struct {
	rank     world.Key
	document []byte
}

func (h *hand) offer(text []byte) {
	h.offered += int64(len(text))
	for piece := range slices.Chunk(text, documentBytes) {
		h.cards = append(h.cards, card{h.key.Derive(string(piece)), bytes.Clone(piece)})
		if h.held += len(piece); h.held > 2*h.need {
			h.trim()
		}
	}
}

func (h *hand) trim() {
	slices.SortFunc(h.cards, func(a, b card) int { return bytes.Compare(a.rank[:], b.rank[:]) })
	h.cards = slices.CompactFunc(h.cards, func(a, b card) bool { return a.rank == b.rank })
	n := 0
	for h.held = 0; n < len(h.cards) && h.held < h.need; n++ {
		h.held += len(h.cards[n].document)
	}
	h.cards = h.cards[:n]
}

func (h *hand) next() (document []byte) {
	if len(h.cards) > 0 {
		document, h.cards = h.cards[0].document, h.cards[1:]
	}
	return document
}
