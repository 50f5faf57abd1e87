package main

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"skillforest/internal/arena/agent/endpoint"
	"skillforest/internal/arena/suite"
	"skillforest/internal/cli"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
)

const surfaceFile = "testdata/surface.txt"

var record = flag.Bool("record", false, "add what is new to "+surfaceFile)

const surfaceHead = `# What programs may rely on: see docs/compatibility.md. A line is a subject and its facts. A ? marks a field
# that may be absent or null. Never edit or remove a fact. To add what is new, run:
#   go test ./cmd/skillforest -run TestSurface -record
`

// A surface holds facts, each one word, by subject.
type surface map[string][]string

func (s surface) add(subject string, facts ...string) {
	facts = append(facts, s[subject]...)
	slices.Sort(facts)
	s[subject] = slices.Compact(facts)
}

// holds lets a field that might be absent become one that is always there, and one of any type get its own.
func (s surface) holds(subject, fact string) bool {
	stem, vague := strings.CutSuffix(fact, "any")
	return slices.ContainsFunc(s[subject], func(now string) bool {
		return slices.ContainsFunc([]string{stem, strings.Replace(stem, "?=", "=", 1)}, func(was string) bool {
			return now == was || vague && strings.HasPrefix(now, was)
		})
	})
}

func TestSurface(t *testing.T) {
	t.Parallel()
	now, pinned, code := surface{}, surface{}, newReader(t)
	now.commands(t, code.source("cli"))
	now.routes(code)
	now.operations(t)
	now.documents(code)
	now.scripts(code.source("arena/suite/script/lang"))
	now.frozen(t)

	for line := range strings.Lines(read(t, surfaceFile)) {
		if subject, facts, _ := strings.Cut(line, ":"); !strings.HasPrefix(line, "#") {
			pinned.add(subject, strings.Fields(facts)...)
		}
	}
	if len(pinned) == 0 && !*record {
		t.Fatal(surfaceFile, "is empty")
	}
	for _, subject := range slices.Sorted(maps.Keys(pinned)) {
		if _, there := now[subject]; !there {
			t.Errorf("%s is gone", subject)
		} else if lost := slices.DeleteFunc(slices.Clone(pinned[subject]), func(fact string) bool { return now.holds(subject, fact) }); len(lost) > 0 {
			t.Errorf("%s no longer has %s", subject, strings.Join(lost, " "))
		}
	}
	if t.Failed() {
		t.Fatal("programs rely on these, so bring them back, and add the new beside them; see", surfaceFile)
	} else if !*record {
		return
	}
	text := []byte(surfaceHead)
	for _, subject := range slices.Sorted(maps.Keys(now)) { // all that is pinned is among them
		text = fmt.Appendln(text, strings.Join(append([]string{subject + ":"}, now[subject]...), " "))
	}
	write(t, string(text), surfaceFile)
}

// commands finds each in the source by its one-line help, and what it prints from there.
func (s surface) commands(t *testing.T, src *source) {
	byHelp := map[string]string{}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		name := strings.Replace(cmd.CommandPath(), "skillforest ", "", 1)
		if other := byHelp[cmd.Short]; other != "" {
			t.Errorf("%s has the help of %s", name, other)
		}
		byHelp[cmd.Short] = name
		s.add("command " + name)
		for n := range 5 {
			if !cmd.HasSubCommands() && cmd.ValidateArgs(slices.Repeat([]string{"x"}, n)) == nil {
				s.add("command "+name, "operands="+strconv.Itoa(n))
			}
		}
		cmd.InheritedFlags() // which adds them to its own
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if s.add("command "+name, "--"+f.Name+"="+f.Value.Type()); f.Shorthand != "" {
				s.add("command "+name, "-"+f.Shorthand+"="+f.Name)
			}
		})
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(cli.Commands())
	printers := map[string]int{"printJSON": 0, "result": 0, "printExport": 0}
	for _, site := range src.sites(func(text string, _ []ast.Node) bool { return byHelp[text] != "" }) {
		for _, printed := range site.arguments(printers) {
			s.value("json "+byHelp[site.text], src, printed)
		}
	}
	for _, printed := range src.function("Run").ownCalls("printJSON") {
		s.value("json of a failure", src, printed.Args[0])
	}
}

// servers are the packages that have routes. Those of a challenge are under /challenges/SLUG on a validator.
var servers = [][2]string{
	{"subnet/validator", "validator"}, {"subnet/gateway", "gateway"}, {"subnet/host", "challenge"}, {"subnet/challenge/bounty", "bounty"},
	{"subnet/host/alone", "alone"}, {"web", "page"}, {"web/evidence", "page"}, {"subnet/cert", "page"},
}

var (
	routePattern = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE) /\S*$`)
	wildcard     = regexp.MustCompile(`\{\w+`) // its name is no caller's concern
)

func (s surface) routes(code *reader) {
	for _, server := range servers {
		src := code.source(server[0])
		for _, site := range src.sites(func(text string, _ []ast.Node) bool { return routePattern.MatchString(text) }) {
			subject := "route " + server[1] + " " + wildcard.ReplaceAllString(site.text, "{")
			s.add(subject)
			for _, reply := range site.arguments(map[string]int{"Reply": 2}) {
				s.value(subject, src, reply)
			}
		}
	}
	for _, reply := range code.source("subnet/host/alone").function("answer").arguments(map[string]int{"Marshal": 0}) {
		s.value("route alone GET /internal/v1/get_weights", code.source("subnet/host/alone"), reply)
	}
}

// A schema is as much of OpenAPI's as gives names and types.
type schema struct {
	Ref                  string `json:"$ref"`
	Type                 any
	Required             []string
	Properties           map[string]*schema
	Items                *schema
	AdditionalProperties json.RawMessage
}

type content struct {
	Content map[string]struct{ Schema *schema }
}

type openAPI struct {
	Paths map[string]map[string]struct {
		OperationID string
		Parameters  []struct {
			Name, In string
			Schema   *schema
		}
		RequestBody content
		Responses   map[string]content
	}
	Components struct{ Schemas map[string]*schema }
}

func (s surface) operations(t *testing.T) {
	subnet := subnettest.New(t, subnettest.Options{Rules: func(r *rules.Rules) { r.Challenges["bounty"] = subnettest.Terms("bounty", 100) }})
	data, err := subnet.Get("/openapi.json")
	subnet.Must(err)
	var api openAPI
	subnet.Must(json.Unmarshal(data, &api))
	for route, methods := range api.Paths {
		for method, op := range methods {
			subject := "api " + strings.ToUpper(method) + " " + route
			s.add(subject, "id="+op.OperationID)
			for _, p := range op.Parameters {
				s.add(subject, p.In+"."+p.Name+"="+api.describe(s, subject, p.Schema, nil))
			}
			for _, body := range op.RequestBody.Content {
				s.add(subject, "takes="+api.describe(s, subject+" takes ", body.Schema, nil))
			}
			for status, response := range op.Responses {
				if !strings.HasPrefix(status, "2") {
					continue
				}
				s.add(subject, status)
				for media, body := range response.Content {
					s.add(subject, media+"="+api.describe(s, subject+" gives ", body.Schema, nil))
				}
			}
		}
	}
}

// describe gives a schema's type, and adds the fields of the objects in it.
func (api *openAPI) describe(s surface, at string, of *schema, within []string) string {
	switch {
	case of == nil:
		return "any"
	case slices.Contains(within, of.Ref):
		return "object"
	case of.Ref != "":
		return api.describe(s, at, api.Components.Schemas[path.Base(of.Ref)], append(within, of.Ref))
	case of.Items != nil:
		return "[]" + api.describe(s, at+"[]", of.Items, within)
	}
	if values := new(schema); json.Unmarshal(of.AdditionalProperties, values) == nil {
		return "{}" + api.describe(s, at+"{}", values, within)
	}
	for name, field := range of.Properties {
		_, nullable := field.Type.([]any)
		optional := !slices.Contains(of.Required, name) || nullable && field.Items == nil
		s.add(strings.TrimSpace(at), fact(name, optional, api.describe(s, at+"."+name, field, within)))
	}
	switch kind := of.Type.(type) {
	case string:
		return kind
	case []any: // and null
		return fmt.Sprint(kind[0])
	}
	return "any"
}

// documents are what programs read or write, and no command prints whole.
func (s surface) documents(code *reader) {
	for _, d := range []struct{ subject, pkg, name string }{
		{"agent input", "arena/world", "Brief"},
		{"plan.json", "arena/plan", "Plan"}, {"seal.json", "arena/run", "Seal"},
		{"signed document", "subnet/signed", "Document"}, {"round", "subnet/round", "Round"}, {"rules", "subnet/rules", "Rules"},
		{"notice", "subnet/notice", "Notice"}, {"certificate", "subnet/cert", "Statement"},
		{"oracle answer", "subnet/cert", "Answer"}, {"revocations", "subnet/cert", "Revocations"},
	} {
		s.describe("document "+d.subject+" ", "json", code.exported(d.pkg, d.name), nil)
	}
	for _, f := range []struct{ subject, pkg, name string }{
		{"agent.toml", "arena/submission", "manifest"}, {"attacks", "arena/attack", "file"}, {"skillforest.toml", "config", "Config"},
		{"validator.toml", "subnet/validator", "Config"}, {"rules.toml", "subnet/rules", "Rules"},
		{"brief", "subnet/challenge/bounty", "Brief"}, {"cover", "subnet/challenge/bounty", "Cover"},
	} {
		s.describe("file "+f.subject+" ", "toml", code.source(f.pkg).pkg.Scope().Lookup(f.name).Type(), nil)
	}
	s.add("environment of an agent", slices.Collect(maps.Keys(endpoint.Variables("", "")))...)
	variable := regexp.MustCompile(`^(\w+_)?CHALLENGE_[A-Z_]+$`)
	for _, site := range code.source("subnet/host/alone").sites(func(text string, _ []ast.Node) bool { return variable.MatchString(text) }) {
		s.add("environment of a lone challenge", site.text)
	}
}

// scripts finds the names in the language's tables of functions and fields, and each function's parameters.
func (s surface) scripts(src *source) {
	inTable := func(_ string, above []ast.Node) bool {
		if len(above) < 3 {
			return false
		}
		pair, isPair := above[len(above)-2].(*ast.KeyValueExpr)
		table, isTable := above[len(above)-3].(*ast.CompositeLit)
		if !isPair || !isTable || pair.Key != above[len(above)-1] {
			return false
		}
		kind := src.info.TypeOf(table).String()
		return strings.HasSuffix(kind, "lang.function") || strings.HasSuffix(kind, "starlark.StringDict")
	}
	for _, site := range src.sites(inTable) {
		subject := "script "
		if made := src.function(site.within).ownCalls("object"); len(made) > 0 {
			owner, _ := src.constant(made[0].Args[0])
			subject += owner + "."
		}
		s.add(subject + site.text)
		for _, call := range site.calls("unpack") {
			for i := 0; i < len(call.Args); i += 2 {
				if name, known := src.constant(call.Args[i]); known {
					s.add(subject+site.text, fmt.Sprint(i/2+1, "=", strings.TrimRight(name, "?")))
				}
			}
		}
	}
}

// frozen are the versions of suites, which their own tests pin, and the migrations that users' files have been through.
func (s surface) frozen(t *testing.T) {
	for _, name := range suite.Names() {
		for version := 1; ; version++ {
			if _, err := suite.Builtin(name, strconv.Itoa(version)); err != nil {
				break
			}
			s.add("suite "+name, strconv.Itoa(version))
		}
	}
	if err := fs.WalkDir(os.DirFS("../../internal"), ".", func(name string, _ fs.DirEntry, err error) error {
		if dir, file, found := strings.Cut(name, "/migrations/"); found {
			s.add("migrations "+dir, fmt.Sprintf("%s=%.4x", file, sha256.Sum256([]byte(read(t, "../../internal", name)))))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}
