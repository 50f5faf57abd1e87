package metadata

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/vectortest"
)

type vector struct {
	Pallet, Item, Name, Method, Key, Call string
	Raw                                   *string
	Args, Decoded                         any
}

func load(t *testing.T, vectorFile, metadataFile string) (*Metadata, map[string][]vector) {
	m, err := Parse(vectortest.Bytes(t, "metadata-"+metadataFile+".scale"))
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Extrinsics, Events, Storage []vector
		Keys                        []vector `json:"storage_keys"`
		API                         []vector `json:"runtime_api"`
	}
	d := json.NewDecoder(bytes.NewReader(vectortest.Bytes(t, vectorFile)))
	d.UseNumber()
	if err := d.Decode(&file); err != nil || len(file.Keys)+len(file.Storage) < 19 {
		t.Fatalf("%s lacks vectors: %v", vectorFile, err)
	}
	return m, map[string][]vector{"calls": file.Extrinsics, "events": file.Events, "storage": append(file.Keys, file.Storage...), "api": file.API}
}

func unhex(text string) []byte {
	data, _ := hex.DecodeString(strings.TrimPrefix(text, "0x"))
	return data
}

// argument turns a vector's JSON into what Encode takes.
func argument(v any) any {
	switch v := v.(type) {
	case json.Number:
		n, _ := strconv.ParseUint(string(v), 10, 64)
		return n
	case string:
		if id, err := account.Parse(v); err == nil {
			return id
		}
		return unhex(v)
	case map[string]any:
		for name, body := range v {
			if name == "fields" {
				return Fields{name: argument(body)}
			}
			return Variant{name, argument(body)}
		}
	}
	var list []any
	for _, item := range v.([]any) {
		list = append(list, argument(item))
	}
	return list
}

// plain turns a Value into the vectors' JSON.
func plain(v Value) any {
	switch t := v.t; {
	case t.Kind == Enum:
		if name, body := v.Variant(); len(body.data) > 0 {
			return map[string]any{name: plain(body)}
		} else {
			return name
		}
	case t.Kind == Bool:
		return v.Bool()
	case t.Kind == Compact:
		return json.Number(strconv.FormatUint(v.Uint(), 10))
	case t.Kind == Uint || t.Kind == Opaque:
		bigEndian := slices.Clone(v.data)
		slices.Reverse(bigEndian)
		return json.Number(new(big.Int).SetBytes(bigEndian).String())
	case t.isBytes():
		return "0x" + hex.EncodeToString(v.Bytes())
	case t.Kind == Struct && t.Fields[0].Name != "":
		fields := map[string]any{}
		for _, f := range t.Fields {
			fields[f.Name] = plain(v.Field(f.Name))
		}
		return fields
	}
	list := []any{}
	for _, item := range v.Items() {
		list = append(list, plain(item))
	}
	return list
}

func TestEncodingVectors(t *testing.T) {
	m, vectors := load(t, "encoding-spec424.json", "finney-spec424-v16")
	for _, v := range vectors["storage"] {
		if key, err := m.Item(v.Pallet, v.Item).Key(argument(v.Args).([]any)...); err != nil || !bytes.Equal(key, unhex(v.Key)) {
			t.Errorf("%s has the key %x, %v", v.Item, key, err)
		}
	}
	for _, v := range vectors["calls"] {
		args := Fields{}
		for i, f := range m.Pallets[v.Pallet].Calls.Case(v.Name).Body.Fields {
			args[f.Name] = argument(v.Args.([]any)[i])
		}
		if call, err := m.Call(v.Pallet, v.Name, args); err != nil || !bytes.Equal(call, unhex(v.Call)) {
			t.Errorf("%s is %x, %v", v.Name, call, err)
		}
	}
}

func TestRecordedVectors(t *testing.T) {
	for _, file := range []string{"dev-spec300-v14", "dev-spec300-v15"} {
		m, vectors := load(t, "recorded-spec300.json", file)
		var d Decoder
		check := func(v vector, got Value) {
			if d.Err() != nil || !reflect.DeepEqual(plain(got), v.Decoded) {
				t.Fatalf("%s: %s%s%s is %v, %v; want %v", file, v.Item, v.Name, v.Method, plain(got), d.Err(), v.Decoded)
			}
		}
		for _, v := range vectors["storage"] {
			item := m.Item(v.Pallet, v.Item)
			var keys []any
			for _, key := range v.Args.([]any) {
				keys = append(keys, Encoded(unhex(key.(string))))
			}
			key, err := item.Key(keys...)
			if err != nil || !bytes.Equal(key, unhex(v.Key)) || !bytes.Equal(d.LastKey(item, key).Raw(), keys[len(keys)-1].(Encoded)) {
				t.Errorf("%s has the key %x, %v", v.Item, key, err)
			}
			switch {
			case v.Raw != nil:
				check(v, d.Stored(item, unhex(*v.Raw)))
			case v.Decoded != nil:
				check(v, d.Stored(item, nil))
			case !item.Optional:
				t.Errorf("%s has a default", v.Item)
			}
		}
		for _, v := range vectors["events"] {
			check(v, d.Stored(m.Item("System", "Events"), unhex(*v.Raw)))
		}
		for _, v := range vectors["api"] {
			if m.Version > 14 {
				check(v, d.Decode(m.APIs[v.Method], unhex(*v.Raw)))
			}
		}
	}
}

func BenchmarkParse(b *testing.B) {
	data := vectortest.Bytes(b, "metadata-finney-spec424-v16.scale")
	for b.Loop() {
		if _, err := Parse(data); err != nil {
			b.Fatal(err)
		}
	}
}
