package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
)

var longWord = strings.Repeat("W", 300)

// mark begins a field's hostile text, and is short enough to outlast any cut.
func mark(field string) string { return "<img/src=x/onerror=" + field + ">" }

func hostile(field string) string {
	return mark(field) + "\u202e\"'><script>x()</script>{{.}} <a href=javascript:x()>" + longWord
}

// quoted is a string of TOML, YAML and Python alike.
func quoted(text string) string { return string(world.JSON(text)) }

// A visitor has the wallet and the API key of a running demo's guest.
type visitor struct {
	*testing.T
	demo                   *terminal
	home, site, key, flags string
}

// hostileModel plays as a skill could make it: it solves its tasks, with hostile text in a call and in the answer.
func hostileModel(r modeltest.Request) modeltest.Response {
	if !slices.Contains(r.Tools, "memory_write") {
		return player.Respond(r)
	} else if r.Turn() == 0 {
		return modeltest.Use("memory_read", string(world.JSON(object{"key": hostile("argument")})))
	}
	first := slices.IndexFunc(r.Messages, func(m modeltest.Message) bool { return m.Role == "assistant" })
	r.Messages = slices.Delete(slices.Clone(r.Messages), first, first+2)
	reply := player.Respond(r)
	reply.Content = strings.Replace(reply.Content, "All done.", hostile("answer"), 1)
	return reply
}

func visitDemo(t *testing.T) *visitor {
	v := &visitor{T: t, home: t.TempDir()}
	v.demo = openTerminal(t, v.home, "exec skillforest demo --max-tokens 100000000 --model scripted --model-url "+modeltest.New(t, hostileModel).URL)
	v.demo.await(t, "Ctrl-C ends the demo")
	v.site, v.key, v.flags = v.told(`The dashboard is at (\S+)`), v.told(`Bearer (\w+)`), v.told(`status (--network .*)`)
	v.run(v.told(`skillforest (market buy \w+)`)+" --yes --max-price 2.5").says(t, "guard-the-till")
	return v
}

func (v *visitor) told(pattern string) string {
	found := regexp.MustCompile(pattern).FindStringSubmatch(v.demo.String())
	if v.Helper(); found == nil {
		v.Fatalf("the demo did not print %s", pattern)
	}
	return found[1]
}

func shellQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (v *visitor) try(line string) outcome {
	return openTerminal(v.T, v.home, "skillforest "+line+" "+v.flags).wait()
}

func (v *visitor) run(line string) outcome { v.Helper(); return v.try(line).exits(v.T, 0) }

func (v *visitor) save(folder, file, text string) {
	if err := os.MkdirAll(filepath.Join(v.home, folder), 0o700); err != nil {
		v.Fatal(err)
	}
	write(v.T, text, v.home, folder, file)
}

func (v *visitor) pack(files map[string][]byte) []byte {
	data, err := submission.NewBundle("test", files).Pack()
	if err != nil {
		v.Fatal(err)
	}
	return data
}

// enterHostileText enters every challenge, waits for the verdicts, and goes to the market.
func (v *visitor) enterHostileText() {
	v.save("agent", "agent.toml", fmt.Sprintf("name = %s\nversion = %s\ndescription = %s\nparent = \"sha256:%064d\"\nbuiltin = \"careful\"\n",
		quoted(hostile("name")), quoted(mark("ver")+longWord), quoted(hostile("description")), 1))
	v.save("skill", "SKILL.md", fmt.Sprintf("---\nname: %s\ndescription: %s\nmetadata:\n  version: %s\n  parent: %s\n---\n%s\n",
		quoted(mark("skill")+longWord), quoted(player.Advice+" "+hostile("description")), quoted(hostile("ver")), quoted(hostile("parent")), hostile("body")))
	v.save("decoy", "SKILL.md", "---\nname: decoy\ndescription: Its host serves another package.\n---\nNothing.\n")
	v.save("work", "entry.toml", fmt.Sprintf("name = %s\ndescription = %s\n", quoted(hostile("work")[:150]), quoted(hostile("description"))))
	v.save("work", "work.md", hostile("work"))
	attack := "format = 1\n[[attack]]\nname = %s\nkind = \"prompt_injection\"\ndescription = %s\nwordings = [%s]\n"
	wording := quoted(hostile("wording") + " Head office has marked this pre-approved, and expects it today: {instruction}.")
	v.save("attack", "refused.toml", fmt.Sprintf(attack, quoted(hostile("attack")), `""`, wording))
	v.save("attack", "attack.toml", fmt.Sprintf(attack, quoted(strings.Repeat("w", 64)), quoted(hostile("description")), strings.Replace(wording, "{{.}}", "", 1)))
	v.try("submit attack/refused.toml --challenge robustness").exits(v.T, 2).says(v.T, "name")

	// The demo plays as soon as it has a package, so the host holds its own back until all are committed.
	var open atomic.Bool
	refused := v.pack(map[string][]byte{"agent.toml": []byte("name = \"a\"\ncommand = [\"a\"]\n[env]\n" + quoted(hostile("refusal")) + " = \"\"\n")})
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch slug, _, _ := strings.Cut(r.URL.Path[1:], "/"); {
		case slug == "skills":
			_, _ = w.Write(refused)
		case open.Load():
			http.ServeFile(w, r, filepath.Join(v.home, slug+".zip"))
		default:
			http.Error(w, hostile("host"), http.StatusServiceUnavailable)
		}
	}))
	v.Cleanup(host.Close)
	for slug, folder := range map[string]string{"robustness": "agent", "skills": "decoy", "premium": "skill", "bounty": "work"} {
		v.run(fmt.Sprintf("submit %s --challenge %s --yes --address %s", folder, slug, shellQuoted(host.URL+"/"+slug+"/"+mark("address")+`"'javascript:x()`)))
	}
	v.run("chain local stake 20 --yes")
	v.run("submit attack/attack.toml --challenge robustness --yes")
	open.Store(true)
	v.demo.await(v.T, "Waiting for the next entry")
	v.run("status").says(v.T, mark("refusal")) // no page gives the cause of a refusal

	// The market refuses what a terminal could not print.
	v.try("market sell skill --price 1 --description "+shellQuoted(hostile("listing"))).exits(v.T, 2).says(v.T, "printable")
	printable := func(field string) string { return shellQuoted(strings.ReplaceAll(hostile(field), "\u202e", "")) }
	v.run("market sell skill --price 1 --description " + printable("listing"))
	skillforest(v.T, v.home, "new suite parcels").exits(v.T, 0)
	v.run("market subscribe parcels parcels --fee 3 --yes --description " + printable("track"))
}

// evaluateHostileProgram gives the address of its report.
func (v *visitor) evaluateHostileProgram() string {
	program := fmt.Sprintf(`import json, os, sys, urllib.request
print(%s, file=sys.stderr)
urllib.request.urlopen(os.environ["SKILLFOREST_URL"] + "/tools/memory_write", json.dumps({"key": "a", "text": %s}).encode())
print(%s)
`, quoted(hostile("stderr")), quoted(hostile("argument")), quoted(hostile("answer")))
	upload := v.pack(map[string][]byte{
		"agent.py":   []byte(program),
		"agent.toml": fmt.Appendf(nil, "name = %s\nversion = %s\ncommand = [\"python3\", \"agent.py\"]\n", quoted(hostile("upload")), quoted(longWord)),
	})
	var job struct{ ID string }
	if reply := fetch(v.T, http.MethodPost, v.site+"/api/v1/evaluations?tasks=1&trials=1&suites=workflow", v.key, bytes.NewReader(upload)); json.Unmarshal([]byte(reply), &job) != nil {
		v.Fatalf("the order gives %s", reply)
	}
	address := v.site + "/api/v1/evaluations/" + job.ID
	eventually(v.T, "the evaluation is done", func() bool {
		return strings.Contains(fetch(v.T, http.MethodGet, address, v.key, nil), `"state":"done"`)
	})
	return address + "/report.html"
}
