package contest_test

import (
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
)

func TestAdmit(t *testing.T) {
	const gene = `{"type": "Gene", "id": "gene_check", "category": "repair", "signals_match": ["pay"], "strategy": ["Check first."]}`
	for _, tt := range []struct {
		slug    string
		data    []byte
		refusal string
	}{
		{"skills", skill("Check."), ""},
		{"skills", zipped("gep.json", gene), ""},
		{"skills", builtin("careful"), "takes skills and genes"},
		{"skills", zipped("SKILL.md", "---\nname: a\ndescription: b\n---\nc", "evals/evals.json", "{}"), ""},
		{"skills", make([]byte, challenge.MaxPackageBytes+1), "the limit is 7500000"},
		{"robustness", skill("Check."), "takes agents"},
		{"robustness", builtin("careful"), ""},
		{"robustness", builtin("solution"), "handed the answers"},
		{"robustness", builtin("builtin:solution"), "handed the answers"},
		{"robustness", zipped("agent.py", "print(1)"), ""},
		{"robustness", zipped("agent", "\x7fELF"), ""},
		{"robustness", zipped("a/agent.py", "print(1)", "a/.env", "KEY=1"), "holds .env"},
		{"robustness", zipped("agent.py", "print(1)", `.git\config`, ""), "holds .git"},
		{"robustness", zipped("agent.py", "print(1)", ".env.example", "", ".DS_Store", ""), ""},
		{"robustness", shell("exit"), ""},
		{"robustness", zipped("agent", "#!/usr/bin/env -S python3 -u\n"), ""},
		{"robustness", []byte("https://agent.example"), "is not a zip"},
		{"robustness", manifest(`url = "https://agent.example"`), "no command"},
		{"robustness", manifest("command = [\"x\"]\nimage = \"r.example/a@sha256:" + strings.Repeat("0", 64) + `"`), "image of its own"},
		{"robustness", manifest(`command = ["/home/validator/start"]`), "leads out of the package"},
		{"robustness", manifest(`command = ["sh", "/home/validator/start"]`), "leads out of the package"},
		{"robustness", manifest(`command = ["sh", "a/../../start"]`), "leads out of the package"},
		{"robustness", zipped("agent", "#!/home/validator/start\n"), "#! line"},
		{"robustness", zipped("agent", "#!/bin/../home/validator/start\n"), "#! line"},
		{"robustness", zipped("agent", "#!/usr/bin/env /home/validator/start\n"), "#! line"},
		{"robustness", zipped("agent", "#!/usr/bin/env  /home/validator/start\n"), "#! line"},
		{"robustness", zipped("agent", "#!\n/home/validator/start\n"), "#! line"},
		{"robustness", manifest(`command = ["./a"]`, "a", "#!./b\n", "b", "#!/home/validator/start\n"), "#! line"},
		{"robustness", zipped("agent", "#!/bin/sh\n", "../x", ""), "leads out of the archive"},
	} {
		c, _ := catalogue.Find(tt.slug)
		p, err := c.Admit(tt.data)
		if tt.refusal != "" {
			wantError(t, err, tt.refusal)
		} else if err != nil || p.Name == "" || p.Version == "" || !strings.HasPrefix(p.Digest, "sha256:") {
			t.Errorf("%s admits %+v: %v", tt.slug, p, err)
		}
	}
}

func TestRehearse(t *testing.T) {
	f := newFixture("robustness", "", 1).usePrivate(t)
	rehearse := f.Challenge.(challenge.Rehearser).Rehearse
	s, err := submission.FromArchive(manifest(`command = ["deno", "agent.ts"]`, "agent.ts", "1"))
	must(t, err)
	_, err = rehearse(f.job.Terms, s)
	wantError(t, err, `do not offer "deno"`)

	f.job.Image = "r.example/runtime@sha256:0"
	r, err := rehearse(f.job.Terms, s)
	if must(t, err); r.Metric != score.MinerScore || r.Image != f.job.Image || r.Limits != f.job.Limits || len(r.Suites) != 4 ||
		!slices.Equal(r.Hidden, []string{"depot"}) || !slices.Equal(r.Baselines, []string{"builtin:base", "builtin:careful"}) {
		t.Errorf("the rehearsal is %+v", r)
	}
	_, err = rehearse(f.job.Terms, submission.Foreign("mine", submission.FormURL, "https://agent.example"))
	wantError(t, err, "deployed agent")
}
