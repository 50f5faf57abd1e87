package world

import (
	"bytes"
	"encoding/json"

	"skillforest/internal/fastjson"
)

// A Body is text that a run may keep in a blob. In JSON it is a string, or
// {"blob": "sha256:…"}.
type Body struct {
	Text string
	Blob string
}

type blobRef struct {
	Blob string `json:"blob"`
}

func (b Body) MarshalJSON() ([]byte, error) {
	if b.Blob != "" {
		return json.Marshal(blobRef{b.Blob})
	}
	return fastjson.Marshal(b.Text), nil
}

func (b *Body) UnmarshalJSON(data []byte) error {
	*b = Body{}
	if !bytes.HasPrefix(data, []byte("{")) {
		return fastjson.Unmarshal(data, &b.Text)
	}
	var ref blobRef
	err := json.Unmarshal(data, &ref)
	b.Blob = ref.Blob
	return err
}
