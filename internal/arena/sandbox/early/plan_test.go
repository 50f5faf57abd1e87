package early

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"testing/quick"
)

// The values are drawn by reflection, so a field that the encoders forget is found.
func TestPlansAndReportsArriveWhole(t *testing.T) {
	for _, arrives := range []any{
		func(sent Plan) bool {
			want, _ := json.Marshal(sent)
			wire := sent.Encode()
			if _, err := readPlan(bytes.NewReader(wire[:len(wire)-1])); err == nil {
				return false
			}
			got, err := readPlan(bytes.NewReader(wire))
			text, _ := json.Marshal(got)
			return err == nil && got.Filter == sent.Filter && bytes.Equal(bytes.ReplaceAll(text, []byte("null"), []byte("[]")), want)
		},
		func(sent Report) bool {
			sent.Error += "\"\\\n\x00"
			var got Report
			return json.Unmarshal(sent.json(), &got) == nil && reflect.DeepEqual(got, sent)
		},
	} {
		if err := quick.Check(arrives, &quick.Config{MaxCount: 20}); err != nil {
			t.Error(err)
		}
	}
}
