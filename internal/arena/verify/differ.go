package verify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"skillforest/internal/arena/world"
	"skillforest/internal/fastjson"
)

// A difference is the first spot at which two JSON values part.
type difference struct{ path, computed, recorded string }

func (d *difference) replayed() string {
	return fmt.Sprintf("%s is recorded as %s, but replay gives %s", d.path, d.recorded, d.computed)
}

// differ compares values as JSON, whatever their spelling. It returns nil if
// they are the same.
func differ(path string, computed, recorded any) *difference {
	a, b := fastjson.Marshal(computed), fastjson.Marshal(recorded)
	if bytes.Equal(a, b) {
		return nil
	}
	var x, y any
	if json.Unmarshal(a, &x) != nil || json.Unmarshal(b, &y) != nil {
		return &difference{path, excerpt(a, b), excerpt(b, a)}
	}
	return walk(path, x, y)
}

func walk(path string, computed, recorded any) *difference {
	if reflect.DeepEqual(computed, recorded) {
		return nil
	}
	switch c := computed.(type) {
	case map[string]any:
		r, _ := recorded.(map[string]any)
		for _, key := range slices.Concat(slices.Sorted(maps.Keys(c)), slices.Sorted(maps.Keys(r))) {
			if d := walk(strings.TrimPrefix(path+"."+key, "."), c[key], r[key]); r != nil && d != nil {
				return d
			}
		}
	case []any:
		r, _ := recorded.([]any)
		for i := range min(len(c), len(r)) {
			if d := walk(fmt.Sprintf("%s[%d]", path, i), c[i], r[i]); d != nil {
				return d
			}
		}
	}
	a, b := world.JSON(computed), world.JSON(recorded)
	return &difference{path, excerpt(a, b), excerpt(b, a)}
}

// excerpt shows text around the first byte in which it differs from other.
func excerpt(text, other []byte) string {
	const before, width = 30, 90
	at := 0
	for at < min(len(text), len(other)) && text[at] == other[at] {
		at++
	}
	shown := string(text)
	if start := at - before; start > 0 && len(shown) > width {
		shown = "…" + shown[start:]
	}
	if len(shown) > width {
		shown = shown[:width] + "…"
	}
	return strings.ToValidUTF8(shown, "")
}
