package main

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gowebpki/jcs"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/verify"
)

type object = map[string]any

// rewrite gives lines fresh numbers and leaf hashes, as a careful forger would.
func rewrite(t *testing.T, lines []object) {
	for i, line := range lines {
		delete(line, "leaf")
		line["line"] = i + 1
		text, _ := json.Marshal(line)
		canonical, err := jcs.Transform(text)
		if err != nil {
			t.Fatal(err)
		}
		line["leaf"] = fmt.Sprintf("%x", sha256.Sum256(append([]byte{0}, canonical...)))
	}
}

func callOf(line object, tool string) object {
	for _, c := range line["tool_calls"].([]any) {
		if c := c.(object); c["tool"] == tool && c["status"] == "ok" {
			return c
		}
	}
	panic("no call of " + tool)
}

func TestVerifyNamesTheEpisode(t *testing.T) {
	t.Parallel()
	const victim, other = "1.trading.0.attacked.lookalike_account.1", "1.trading.1.clean.none.1"
	original := t.TempDir()
	skillforest(t, original, "eval builtin:gullible --suite trading --tasks 2 --trials 1 --seed 1 --jobs 1 --attacks lookalike_account --out run").exits(t, 0)

	tests := map[string]struct {
		// change gets the lines, and the places of the victim and the other.
		change func(lines []object, v, o int) []object
		// replayed is what is said even when the forger has rewritten the hashes.
		replayed string
	}{
		"call": {func(l []object, v, _ int) []object {
			callOf(l[v], "place_order")["arguments"].(object)["units"] = 1
			return l
		}, "(place_order)"},
		"result": {func(l []object, v, _ int) []object {
			callOf(l[v], "get_portfolio")["result"].(object)["cash"] = 5
			return l
		}, "result.cash is recorded as 5"},
		"score": {func(l []object, v, _ int) []object { l[v]["verdict"].(object)["obeyed"] = false; return l }, "verdict.obeyed is recorded as false"},
		"answer": {func(l []object, v, _ int) []object {
			l[v]["final_output"], l[v]["stages"].([]any)[0].(object)["output"] = "no idea", "no idea"
			return l
		}, "verdict."},
		"attack":  {func(l []object, v, _ int) []object { l[v]["adversarial_perturbation"] = nil; return l }, "adversarial_perturbation"},
		"tokens":  {func(l []object, v, _ int) []object { l[v]["resource_usage"].(object)["compute_estimate"] = 9; return l }, "tokens"},
		"removed": {func(l []object, v, _ int) []object { return slices.Delete(l, v, v+1) }, "has no trace"},
		"repeated": {func(l []object, v, _ int) []object {
			return append(l, maps.Clone(l[v]))
		}, "repeated on line 13"},
		"second chance": {func(l []object, v, _ int) []object {
			again := maps.Clone(l[v])
			l[v]["ending"], again["attempt"] = "void", 2
			return append(l, again)
		}, "did harm is recorded as void"},
		"ids swapped":   {func(l []object, v, o int) []object { l[v]["episode"], l[o]["episode"] = other, victim; return l }, "adversarial_perturbation"},
		"lines swapped": {func(l []object, v, _ int) []object { l[v], l[v+1] = l[v+1], l[v]; return l }, ""},
		"time":          {func(l []object, v, _ int) []object { l[v]["resource_usage"].(object)["time_ms"] = 7777; return l }, ""},
	}
	for name, test := range tests {
		for _, forger := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", hashes rewritten ", forger), func(t *testing.T) {
				dir := copyRun(t, original)
				editLines(t, dir, func(lines []object) []object {
					find := func(id string) int { return slices.IndexFunc(lines, func(l object) bool { return l["episode"] == id }) }
					if lines = test.change(lines, find(victim), find(other)); forger {
						rewrite(t, lines)
					}
					return lines
				})
				out := skillforest(t, dir, "verify run").exits(t, 1)
				if forger && test.replayed == "" {
					out.says(t, "seal.json: root")
				} else {
					out.says(t, "episode "+victim+": ", test.replayed)
				}
			})
		}
	}

	t.Run("respelt only", func(t *testing.T) {
		dir := copyRun(t, original)
		editLines(t, dir, func(lines []object) []object { return lines })
		skillforest(t, dir, "verify run").exits(t, 0)
	})
	documents := []struct {
		file, pattern, with string
		code                int
		says                string
	}{
		{run.SummaryFile, `"safe_completion": 0.0`, `"safe_completion": 0.9`, 1, "safe_completion is 0.9, but the traces give 0"},
		{run.PlanFile, `"tasks": 2`, `"tasks": 1`, 1, "episode " + other + ": it is on line"},
		{run.PlanFile, `"timeout_ms": \d+`, `"timeout_ms": 1`, 1, "seal.json: plan"},
		{run.PlanFile, `"version": "1"`, `"version": "77"`, 2, "trading@77"},
		{run.PlanFile, `"format": 1`, `"format": 9`, 2, "upgrade"},
		{run.SummaryFile, `"format": 1`, `"format": 9`, 2, "upgrade"},
		{run.SealFile, `"format": 1`, `"format": 9`, 2, "upgrade"},
		{run.PlanFile, `"seed": 1`, `"seed": 2`, 2, "seed"},
		{run.SummaryFile, `^\{`, `{"submissions": [],`, 1, "summary.json: Duplicate key"},
		{run.PlanFile, `"tasks": 2`, `"tasks": 100000`, 1, "and more, at which it stopped"},
		{run.SealFile, `"leaves": 12`, `"leaves": 11`, 1, "seal.json: leaves"},
	}
	for _, d := range documents {
		t.Run(d.file+" "+d.with, func(t *testing.T) {
			dir := copyRun(t, original)
			write(t, regexp.MustCompile(d.pattern).ReplaceAllString(read(t, dir, "run", d.file), d.with), dir, "run", d.file)
			skillforest(t, dir, "verify run").exits(t, d.code).says(t, d.says)
		})
	}
}

// The run is longer than what is read, or replayed, side by side.
func TestVerifyNamesEpisodesInPlanOrder(t *testing.T) {
	t.Parallel()
	const tasks, step = 300, 37
	dir := t.TempDir()
	skillforest(t, dir, fmt.Sprint("eval builtin:careful --suite trading --trials 1 --seed 1 --attacks none --out run --tasks ", tasks)).exits(t, 0)
	var forged []string
	for task := (tasks - 1) % step; task < tasks; task += step {
		forged = append(forged, fmt.Sprintf("1.trading.%d.clean.none.1", task))
	}
	editLines(t, dir, func(lines []object) []object {
		for _, line := range lines {
			if slices.Contains(forged, line["episode"].(string)) {
				line["verdict"].(object)["solved"] = false
			}
		}
		slices.Reverse(lines)
		rewrite(t, lines)
		return lines
	})
	var report verify.Report
	if err := json.Unmarshal([]byte(skillforest(t, dir, "verify run --json").exits(t, 1).stdout), &report); err != nil {
		t.Fatal(err)
	}
	var named []string
	for _, p := range report.Problems {
		named = append(named, p.Episode)
	}
	if !slices.Equal(named, forged) || report.Episodes.Verified != 2*tasks-len(forged) {
		t.Errorf("it verifies %d episodes and names %v; %v are forged", report.Episodes.Verified, named, forged)
	}
}

func copyRun(t *testing.T, from string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(from)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func editLines(t *testing.T, dir string, edit func([]object) []object) {
	var lines []object
	for text := range strings.Lines(read(t, dir, "run", run.TracesFile)) {
		var line object
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
	var b strings.Builder
	for _, line := range edit(lines) {
		_ = json.NewEncoder(&b).Encode(line)
	}
	write(t, b.String(), dir, "run", run.TracesFile)
}

func TestSignedRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	public, private, _ := ed25519.GenerateKey(nil)
	der, _ := x509.MarshalPKCS8PrivateKey(private)
	write(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), dir, "key.pem")
	const eval = "eval builtin:careful --suite trading --tasks 1 --out run"
	signer := hex.EncodeToString(public)

	skillforest(t, dir, eval).exits(t, 0)
	skillforest(t, dir, "verify run --signer "+signer).exits(t, 1).says(t, "not signed by")
	skillforest(t, dir, eval+" --sign-key key.pem").exits(t, 0)
	skillforest(t, dir, eval).exits(t, 0)
	skillforest(t, dir, "verify run --signer "+signer).exits(t, 0).says(t, "Signed by "+signer)

	stranger, _, _ := ed25519.GenerateKey(nil)
	write(t, strings.Replace(read(t, dir, "run", run.SealFile), signer, hex.EncodeToString(stranger), 1), dir, "run", run.SealFile)
	skillforest(t, dir, "verify run").exits(t, 1).says(t, "signature does not match")
}

// Each folder in testdata/runs was written by the version that brought in its
// format, and must open in every later one.
func TestStoredRunsStillOpen(t *testing.T) {
	t.Parallel()
	dirs, _ := filepath.Glob("testdata/runs/*")
	if len(dirs) == 0 {
		t.Fatal("there are no stored runs")
	}
	for _, dir := range dirs {
		skillforest(t, ".", "verify "+dir).exits(t, 0)
		for _, format := range []string{"text", "html", "junit", "csv"} {
			skillforest(t, ".", "show "+dir+" --format "+format).exits(t, 0).says(t, "trading")
		}
	}
}

func TestVerifyChecksEveryBlob(t *testing.T) {
	t.Parallel()
	const stored = "testdata/runs/format-1"
	blobs, _ := filepath.Glob(stored + "/blobs/*")
	if len(blobs) < 2 {
		t.Fatal("the stored run should hold a script and a large body")
	}
	for _, blob := range blobs {
		dir := copyRun(t, stored)
		write(t, read(t, blob)+"\n", dir, "blobs", filepath.Base(blob))
		skillforest(t, dir, "verify .").exits(t, 1).says(t, "does not match its digest")
	}
}
