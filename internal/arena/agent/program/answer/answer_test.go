package answer

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

const none = -1

var cases = []struct {
	name, text, want string
	confidence       float64
}{
	{"last line", "log\n{\"final_output\":\"old\"}\n{\"final_output\":\"a\\nb\",\"confidence_score\":0.8}\n\n", "a\nb", 0.8},
	{"BOM and CRLF", "\uFEFF{\"final_output\":\"a\"}\r\n", "a", none},
	{"pretty", "log {\r\n{\r\n  \"final_output\": \"a\",\r\n  \"x\": [\r\n" + strings.Repeat("    {},\r\n", 50) + "    {\"final_output\": \"b\"}\r\n  ]\r\n}", "a", none},
	{"fenced", "Done.\n```json\n{\"final_output\": \"a\", \"confidence_score\": \"1\"}\n```", "a", 1},
	{"a number", `{"final_output": 12.50, "confidence_score": 0}`, "12.50", 0},
	{"an object", `{"final_output": {"b": [1, 2]}}`, `{"b":[1,2]}`, none},
	{"null", `{"final_output": null, "confidence_score": null}`, "", none},
	{"confidence too high", `{"final_output":"a","confidence_score":80}`, "a", none},
	{"confidence NaN", `{"final_output":"a","confidence_score":"NaN"}`, "a", none},
	{"claims", `{"final_output":"a","tool_calls":[{}],"resource_usage":{"compute_estimate":0}}`, "a", none},
	{"plain", " one\r\ntwo\xff\n", "one\ntwo\uFFFD", none},
	{"another object", `{"answer":"a"}`, `{"answer":"a"}`, none},
	{"not last", "{\"final_output\":\"a\"}\nbye", "{\"final_output\":\"a\"}\nbye", none},
	{"unfinished", `{"final_output":"a}`, `{"final_output":"a}`, none},
	{"nothing", "", "", none},
}

func TestParse(t *testing.T) {
	for _, tc := range cases {
		a, confidence := Parse(tc.text), float64(none)
		if a.Confidence != nil {
			confidence = *a.Confidence
		}
		if a.Output != tc.want || confidence != tc.confidence {
			t.Errorf("%s: got %q, %v; want %q, %v", tc.name, a.Output, confidence, tc.want, tc.confidence)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, tc := range cases {
		f.Add(tc.text, tc.want)
	}
	f.Fuzz(func(t *testing.T, log, output string) {
		if a := Parse(log); !utf8.ValidString(a.Output) || a.Confidence != nil && !(*a.Confidence >= 0 && *a.Confidence <= 1) {
			t.Fatalf("Parse(%q) = %+v", log, a)
		}
		// Nothing that a program logs can change the answer that follows.
		output = strings.ToValidUTF8(output, "?")
		line, _ := json.Marshal(map[string]string{"final_output": output})
		pretty, _ := json.MarshalIndent(map[string]string{"final_output": output}, "", "  ")
		for _, last := range [][]byte{line, pretty} {
			if got := Parse(log + "\n" + string(last)).Output; got != output {
				t.Fatalf("after %q, %s gave %q", log, last, got)
			}
		}
	})
}
