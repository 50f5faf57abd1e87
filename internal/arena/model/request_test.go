package model

import (
	"bytes"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
)

const user = `{"role":"user","content":"x"}`

var rebuilt = []struct{ name, given, want string }{
	{"routing and unknown fields",
		`{"model":"dear","MODEL":"dearer","models":["a"],"n":9,"stream":true,"provider":{"order":["a"]},"plugins":[{"id":"web"}],"web_search_options":{},"messages":[` + user + `]}`,
		`"messages":[` + user + `],"stream":false`},
	{"sampling",
		`{"messages":[` + user + `],"temperature":0,"seed":7,"stop":"END","response_format":{"type":"json_object","url":"u"}}`,
		`"messages":[` + user + `],"stream":false,"response_format":{"type":"json_object"},"temperature":0,"seed":7,"stop":["END"]`},
	{"repeated and oddly cased keys",
		`{"messages":[` + user + `],"tools":[{"type":"web_search","TYPE":"function","function":{"name":"f","parameters":{"z":1,"a":{"$ref":"#/z"}}}}],"tool_choice":{"type":"function","function":{"name":"f"},"x":1}}`,
		`"messages":[` + user + `],"stream":false,"tools":[{"type":"function","function":{"name":"f","parameters":{"z":1,"a":{"$ref":"#/z"}}}}],"tool_choice":{"type":"function","function":{"name":"f"}}`},
	{"a choice of no tools",
		`{"messages":[` + user + `],"tools":[],"tool_choice":"auto","parallel_tool_calls":true}`,
		`"messages":[` + user + `],"stream":false`},
	{"parts become a string",
		`{"messages":[{"role":"developer","content":[{"type":"text","text":"<a>","image_url":{"url":"u"}},{"type":"text","text":"b"}]}]}`,
		`"messages":[{"role":"system","content":"<a>\nb"}],"stream":false`},
	{"empty turns are dropped",
		`{"messages":[{"role":"assistant","content":null},{"role":"assistant","content":[]},` + user + `]}`,
		`"messages":[` + user + `],"stream":false`},
	{"arguments are replayed as valid JSON in a string",
		`{"messages":[{"role":"assistant","content":[],"tool_calls":[{"id":"a","function":{"name":"f","arguments":{"k":1}}},{"id":"b","function":{"name":"f","arguments":"{\"k\":"}}]}]}`,
		`"messages":[{"role":"assistant","content":"","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{\"k\":1}"}},{"id":"b","type":"function","function":{"name":"f","arguments":"{}"}}]}],"stream":false`},
	{"reasoning is replayed in its own field",
		`{"messages":[{"role":"assistant","content":"a","reasoning":"r"},{"role":"assistant","content":"b","reasoning_content":"s","reasoning_details":[{"data":"t"}]}]}`,
		`"messages":[{"role":"assistant","content":"a","reasoning":"r"},{"role":"assistant","content":"b","reasoning_content":"s","reasoning_details":[{"data":"t"}]}],"stream":false`},
}

func TestRequestIsRebuilt(t *testing.T) {
	for _, tc := range rebuilt {
		t.Run(tc.name, func(t *testing.T) {
			c, srv := connect(t, Config{}, modeltest.Turns(modeltest.Say("ok")))
			chat(t, c, tc.given)
			if got, want := string(srv.Requests()[0].Body), `{"model":"m",`+tc.want+`,"max_tokens":8192}`; got != want {
				t.Errorf("sent %s\nwant %s", got, want)
			}
		})
	}
}

func TestRequestIsRefused(t *testing.T) {
	c, srv := connect(t, Config{}, modeltest.Turns(modeltest.Say("ok")))
	with := func(fields string) string { return `{"messages":[` + user + `],` + fields + `}` }
	for request, says := range map[string]string{
		``:                               "end of JSON",
		`[]`:                             "the body cannot be a JSON array",
		`{}`:                             "messages is empty",
		`{"messages":[{"role":"king"}]}`: "role",
		`{"messages":[{"role":"user","content":7}]}`:                                                            "content must be",
		`{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"u"}}]}]}`:               "image_url",
		with(`"temperature":"hot"`):                                                                             "temperature cannot be a JSON string",
		with(`"tools":[{"type":"code_interpreter"}]`):                                                           "hosted",
		with(`"functions":[{"name":"f"}]`):                                                                      "use tools",
		with(`"response_format":{"type":"grammar"}`):                                                            "response_format",
		with(`"tools":[{"type":"function","function":{"name":"f"}}],"tool_choice":{"type":"web_search"}`):       "tool_choice",
		with(`"tools":[{"type":"function","function":{"name":"f","parameters":{"$ref":"u.json","$ref":"#"}}}]`): "$ref",
		with(`"response_format":{"type":"json_schema","json_schema":{"schema":{"n":1e999,"$ref":"u.json"}}}`):   "$ref",
		strings.Repeat(" ", MaxRequestBytes) + hello:                                                            "the limit is",
	} {
		if _, err := c.Chat(t.Context(), []byte(request), 0); blame(err) != "request" || !strings.Contains(err.Error(), says) {
			t.Errorf("%.200s: %s error %v, want it to say %q", request, blame(err), err, says)
		}
	}
	if srv.Count() != 0 {
		t.Errorf("%d of them were sent", srv.Count())
	}
}

func TestValuesAreBoundedButTextIsNot(t *testing.T) {
	many := `{"messages":[` + strings.Repeat("{},", maxRequestValues) + user + `]}`
	if _, err := Parse(Chat, []byte(many)); err == nil || !strings.Contains(err.Error(), "JSON values") {
		t.Errorf("many messages: %v", err)
	}
	long := `{"messages":[{"role":"user","content":"\"` + strings.Repeat("{},", maxRequestValues) + `"}]}`
	if _, err := Parse(Chat, []byte(long)); err != nil {
		t.Errorf("one long message: %v", err)
	}
}

// A rebuilt request holds nothing that rebuilding would take out.
func FuzzRequest(f *testing.F) {
	for _, tc := range rebuilt {
		f.Add([]byte(tc.given))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := Parse(Chat, data)
		if err != nil {
			if blame(err) != "request" {
				t.Fatalf("%s error: %v", blame(err), err)
			}
			return
		}
		once := r.body.encode(terms{limit: r.limit})
		again, err := Parse(Chat, once)
		if err != nil {
			t.Fatalf("%s: %v", once, err)
		}
		if twice := again.body.encode(terms{limit: again.limit}); !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s", once, twice)
		}
	})
}
