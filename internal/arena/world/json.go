package world

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// JSON encodes v compactly, leaving <, > and & as they are, since models read
// the result. It is for the program's own values, and panics on one that has
// no JSON form.
func JSON(v any) json.RawMessage {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err))
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}
