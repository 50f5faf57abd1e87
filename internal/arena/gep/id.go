// Package gep reads the assets of the Genome Evolution Protocol, and chooses
// the gene for a task. It runs nothing that they name. docs/gep.md has the rules.
package gep

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/gowebpki/jcs"

	"skillforest/internal/digests"
)

// SchemaVersion is the version of the schemas that assets are checked against.
const SchemaVersion = "1.13.0"

// escapes matches a surrogate pair, half of one, or any other escape in a string.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)

// AssetID computes the asset_id of a JSON object: the SHA-256 of its RFC 8785
// form without that key.
func AssetID(object []byte) (string, error) {
	// JavaScript that cuts text within an emoji leaves half a surrogate pair, and
	// hashes it as an escape. Go would replace it, so it travels behind a marker.
	marker := fmt.Appendf(nil, "%x", sha256.Sum256(object))
	marked := escapes.ReplaceAllFunc(object, func(escape []byte) []byte {
		if len(escape) != len(`\ud800`) {
			return escape
		}
		return append(bytes.Clone(marker), bytes.ToLower(escape[2:])...)
	})
	var fields map[string]any
	if err := json.Unmarshal(marked, &fields); err != nil {
		return "", err
	}
	delete(fields, "asset_id")
	plain, err := json.Marshal(fields)
	if err != nil {
		return "", err
	}
	canonical, err := jcs.Transform(plain)
	if err != nil {
		return "", err
	}
	return digests.Of(bytes.ReplaceAll(canonical, marker, []byte(`\u`))), nil
}
