package fastjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/gowebpki/jcs"
)

type inner struct {
	Status string `json:"status"`
}

type sample struct {
	inner
	Text   string            `json:"final_output"`
	Count  int64             `json:"n,omitempty"`
	Share  *float64          `json:"p"`
	Raw    json.RawMessage   `json:"raw,omitempty"`
	Memory map[string]string `json:"m"`
	Steps  []sample          `json:"steps"`
	Zero   inner             `json:"zero,omitzero"`
	Any    any
}

func FuzzSameAsTheSlowOnes(f *testing.F) {
	for _, seed := range []string{
		`{"status":"ok","final_output":"<a> & \u2028 \ud83d\ude00","n":3,"p":1e-7,"raw":{ "b":1.0,"a":[] },"m":{"z":"","a":"x"},"any":[1,{}]}`,
		`{"STATUS":"a","Status":"b","finaloutput":"x","\u017ftatus":"c","steps":[{"n":1}],"steps":[{"p":null}],"m":{"a":"1"},"m":{"b":"2"}}`,
		`{"n":1.5,"status":"kept"}`, `{"n":"1"}`, `{"n":1e2}`, `{"raw":null}`, `{"status":"\ud800"}`, "{\"status\":\"\xff\"}", `{"status":"a"} x`,
		`[-0,-0.0,1e21,1e-7,9007199254740993,1e-999]`, `[1e999]`, `[1.7976931348623157e308]`, `{"\ud83d\ude00":1,"\ufb33":2,"":3}`, `"\u007f\u0001/"`,
		` 1 `, `null`, ``, strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000), strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		canonical, err := Canonical(text)
		if want, wantErr := jcs.Transform(text); !bytes.Equal(canonical, want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("canonical: %.99q, %v; want %.99q, %v", canonical, err, want, wantErr)
		}
		var got, want sample
		err = Unmarshal(text, &got)
		if wantErr := json.Unmarshal(text, &want); !reflect.DeepEqual(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("read %+v, %v; want %+v, %v", got, err, want, wantErr)
		}
		slow, _ := json.Marshal(want)
		slow, _ = jcs.Transform(slow)
		if fast, _ := jcs.Transform(Marshal(got)); !bytes.Equal(fast, slow) {
			t.Fatalf("wrote %s; want %s", fast, slow)
		}
	})
}
