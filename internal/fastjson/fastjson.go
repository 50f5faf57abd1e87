// Package fastjson does what encoding/json and jcs do, several times faster, for the
// paths that every episode takes. It stands on the implementation that is Go 1.27's
// own. Whatever that refuses goes to the others, so errors are theirs.
package fastjson

import (
	"bytes"
	"encoding/json"
	"reflect"

	next "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	legacy "github.com/go-json-experiment/json/v1"
	"github.com/gowebpki/jcs"
)

// Errors in the old form cost a pass over the text.
var options = next.JoinOptions(legacy.DefaultOptionsV1(), legacy.ReportErrorsWithLegacySemantics(false), jsontext.EscapeForHTML(false))

// Unmarshal is json.Unmarshal into a pointer to a zero value, which holds no json.Number.
func Unmarshal(data []byte, v any) error {
	if next.Unmarshal(data, v, options) == nil {
		return nil
	}
	reflect.ValueOf(v).Elem().SetZero()
	return json.Unmarshal(data, v)
}

// Marshal leaves <, > and & as they are, and panics on a value that has no JSON form.
// It may spell text otherwise than encoding/json does, so nothing that is pinned by
// a digest may rest on it, but through Canonical.
func Marshal(v any) json.RawMessage {
	text, err := next.Marshal(v, options)
	if err != nil {
		panic(err)
	}
	return text
}

// maxReordered bounds what is put in order in place, which takes its size times its depth.
const maxReordered = 64 << 10

// Canonical is jcs.Transform: the form of RFC 8785.
func Canonical(text []byte) ([]byte, error) {
	if len(text) <= maxReordered {
		// It would take a number that is out of range for the largest one.
		if v := jsontext.Value(bytes.Clone(text)); v.Canonicalize() == nil && !bytes.Contains(v, []byte("e+308")) {
			return v, nil
		}
	}
	return jcs.Transform(text)
}
