package gep

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

const (
	// MaxBytes bounds the asset files of one submission. Event logs are the large ones.
	MaxBytes  = 16 << 20
	maxAssets = 20_000
	// maxWrapping leaves room for a list of bundles, their payloads and their assets.
	maxWrapping = 4
)

// The types of asset that have a schema here.
const (
	TypeGene    = "Gene"
	TypeCapsule = "Capsule"
	TypeEvent   = "EvolutionEvent"
)

// wrappers are the keys under which stores and bundles hold assets.
var wrappers = []string{"genes", "capsules", "events", "payload", "assets", "asset", "gene", "capsule", "event"}

// An Asset is a gene, a capsule, an event, or another record of a log.
type Asset struct {
	Type, ID string
	// At is where it begins, as file:line.
	At string
	// Claimed is the asset_id that it states, if any, and Computed the true one.
	Claimed, Computed string

	fields map[string]any
}

// Stale reports whether the asset was changed after its id was computed.
func (a Asset) Stale() bool { return a.Claimed != "" && a.Claimed != a.Computed }

func (a Asset) String() string {
	return fmt.Sprintf("%s: %.40s %.80q", a.At, a.Type, a.ID)
}

// A Store holds the assets of one or more files, in the order read.
type Store struct {
	Assets []Asset
	// Version and Parent come from a "metadata" object beside a file's lists of
	// assets, since the schemas leave no room for them in an asset.
	Version, Parent string
}

// Add reads a file: an asset, a list of them, a store or a bundle, or one of
// those on each line. An error is "file:LINE: cause; cure".
func (s *Store) Add(file, text string) error {
	d := json.NewDecoder(strings.NewReader(text))
	lines := lineCounter{data: []byte(text), line: 1}
	for {
		var raw json.RawMessage
		err := d.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return explainSyntax(file, lines.data, int(d.InputOffset()), err)
		}
		if err := s.add(file, node{raw, lines.at(int(d.InputOffset()) - len(raw))}, 0); err != nil {
			return err
		}
	}
}

// A node is a JSON value with the line on which it begins.
type node struct {
	raw  json.RawMessage
	line int
}

func (s *Store) add(file string, n node, depth int) error {
	at := fmt.Sprintf("%s:%d", file, n.line)
	notAsset := fmt.Errorf(`%s: this is not a GEP asset, store or bundle; a gene is an object with "type": "Gene", "id", "signals_match" and "strategy"`, at)
	var keys map[string]json.RawMessage
	switch {
	case string(n.raw) == "null" && depth > 0:
		return nil
	case depth > maxWrapping, n.raw[0] != '[' && json.Unmarshal(n.raw, &keys) != nil:
		return notAsset
	case keys["signals_match"] != nil, keys["trigger"] != nil, keys["type"] != nil && (keys["id"] != nil || keys["asset_id"] != nil):
		return s.addAsset(at, n.raw)
	}
	wraps := n.raw[0] == '['
	for key, child := range n.children() {
		if n.raw[0] == '[' || slices.Contains(wrappers, key) && strings.ContainsAny(string(child.raw[:1]), "[{") {
			wraps = true
			if err := s.add(file, child, depth+1); err != nil {
				return err
			}
		}
	}
	if !wraps {
		return notAsset
	}
	var metadata struct{ Version, Parent json.RawMessage }
	if json.Unmarshal(keys["metadata"], &metadata) == nil {
		s.Version, s.Parent = cmp.Or(scalarText(metadata.Version), s.Version), cmp.Or(scalarText(metadata.Parent), s.Parent)
	}
	return nil
}

// scalarText keeps a number as it was written: 1.10 stays "1.10".
func scalarText(raw json.RawMessage) (text string) {
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

func (s *Store) addAsset(at string, raw json.RawMessage) error {
	if len(s.Assets) == maxAssets {
		return fmt.Errorf("%s: there are more than the limit of %d assets; leave out the event log", at, maxAssets)
	}
	a := Asset{At: at}
	err := json.Unmarshal(raw, &a.fields)
	if err == nil {
		a.Computed, err = AssetID(raw)
	}
	if err != nil {
		return fmt.Errorf("%s: this asset cannot be hashed (%w); correct that value", at, err)
	}
	a.Type, a.ID, a.Claimed = a.text("type"), a.text("id"), a.text("asset_id")
	// A slip in the type must not turn a gene into a record that nothing reads.
	switch is := func(known string) bool { return strings.EqualFold(strings.TrimSpace(a.Type), known) }; {
	case is(TypeEvent):
		a.Type = TypeEvent
	case is(TypeCapsule), !is(TypeGene) && a.fields["trigger"] != nil && a.fields["gene"] != nil:
		a.Type = TypeCapsule
	case is(TypeGene), a.fields["signals_match"] != nil:
		a.Type = TypeGene
	}
	s.Assets = append(s.Assets, a)
	return nil
}

func (a Asset) text(key string) string {
	text, _ := a.fields[key].(string)
	return text
}

// children gives the members of an object, or the items of a list with empty
// keys. n is valid JSON, so nothing here can fail.
func (n node) children() iter.Seq2[string, node] {
	return func(yield func(string, node) bool) {
		d := json.NewDecoder(bytes.NewReader(n.raw))
		lines := lineCounter{data: n.raw, line: n.line}
		_, _ = d.Token()
		for d.More() {
			var key string
			if n.raw[0] == '{' {
				token, _ := d.Token()
				key, _ = token.(string)
			}
			var raw json.RawMessage
			if d.Decode(&raw) != nil || !yield(key, node{raw, lines.at(int(d.InputOffset()) - len(raw))}) {
				return
			}
		}
	}
}

// A lineCounter turns offsets, given in rising order, into lines.
type lineCounter struct {
	data         []byte
	offset, line int
}

func (c *lineCounter) at(offset int) int {
	c.line += bytes.Count(c.data[c.offset:offset], []byte("\n"))
	c.offset = offset
	return c.line
}

// explainSyntax words the failure to read the value that follows offset start.
func explainSyntax(file string, data []byte, start int, err error) error {
	// A decoder's offsets skip the space between values; those of Unmarshal are exact.
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data[start:], new(json.RawMessage)))
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		last := 1 + bytes.Count(bytes.TrimSpace(data), []byte("\n"))
		return fmt.Errorf("%s:%d: the JSON stops in the middle of a value; close it, or copy the whole file again", file, last)
	}
	offset := start + max(int(syntax.Offset)-1, 0)
	before, rest := bytes.TrimSpace(data[:offset]), data[offset:]
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return bytes.HasPrefix(rest, []byte(p)) })
	}
	cause := fmt.Sprintf("this is not valid JSON (%s); correct this line", syntax)
	switch {
	case starts("]", "}") && bytes.HasSuffix(before, []byte(",")):
		cause, offset = "JSON allows no comma after the last item; remove it", len(before)-1
	case starts("/", "#"):
		cause = "JSON has no comments; remove this one"
	case starts("```"):
		cause = "this is a Markdown code fence; remove it"
	case starts("'", "“", "”", "‘", "’"):
		cause = `JSON takes only straight double quotes ("); retype these`
	case starts("\u00a0", "\u200b", "\ufeff"):
		cause = "there is an invisible character here; delete it, or retype it as a space"
	}
	return fmt.Errorf("%s:%d: %s", file, 1+bytes.Count(data[:offset], []byte("\n")), cause)
}
