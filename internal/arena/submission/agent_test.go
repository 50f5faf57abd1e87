package submission

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestSingleFileAgents(t *testing.T) {
	beside := tree{"util.py": "", "pkg/__init__.py": "", "helper.js": ""}
	for _, tt := range []struct{ file, text, name, command, warning string }{
		{"bot.py", "import json, bot\n# import util\n", "bot", "python3 bot.py", ""},
		{"-x.py", "pass", "-x", "python3 ./-x.py", ""},
		{"bot.py", "import os, util as u\nfrom pkg.a import b\n", "bot", "python3 bot.py", "imports pkg/__init__.py, util.py"},
		{"bot.mjs", "import fs from 'node:fs'", "bot", "node bot.mjs", ""},
		{"bot.js", "import h from './helper.js'", "bot", "node bot.js", "imports helper.js"},
		{"bot.cjs", `require("./helper")`, "bot", "node bot.cjs", "imports helper.js"},
		{"bot.sh", "#!/bin/sh\n", "bot", "./bot.sh", ""},
		{"careful", "\x7fELF", "careful", "./careful", ""},
	} {
		t.Run(tt.file, func(t *testing.T) {
			beside.with(tree{tt.file: tt.text}).enter(t)
			s := mustLoad(t, tt.file)
			here, _ := os.Getwd()
			if s.Kind != Agent || s.Name != tt.name || strings.Join(s.Command, " ") != tt.command || s.Source != here || s.Builtin != "" {
				t.Errorf("got %+v", s)
			}
			wantFiles(t, s, tt.file)
			wantWarning(t, s, tt.warning)
		})
	}
}

func TestSingleFilesRefused(t *testing.T) {
	for _, tt := range []struct{ file, text, want string }{
		{"notes.txt", "hello", "notes.txt: is not a submission"},
		{"bot.sh", "#!/bin/sh\r\n", "Windows line ends"},
		{"bot.sh", "\ufeff#!/bin/sh\n", "byte-order mark"},
		{"bot.py", "\n", "bot.py: is empty"},
		{"bot.py", "\xff\xfex\x00", "is UTF-16"},
		{"a\x1b.py", "pass", "control character"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			tree{tt.file: tt.text}.enter(t)
			wantRefused(t, tt.file, tt.want)
		})
	}
}

func TestManifest(t *testing.T) {
	parent := builtinDigest("idle")
	text := "\ufeff" + demoManifest + "description = \"Caf\xe9\"\r\nparent = '" + parent + "'\n[env]\nA = 'b'\nN = 3\nON = true\n"
	demoAgent.with(tree{"agent.toml": text}).enter(t)
	for _, arg := range []string{".", "agent.toml", "../demo/"} {
		s := mustLoad(t, arg)
		if s.Kind != Agent || s.Name != "demo" || s.Version != "1.10" || s.Description != "Café" || s.Parent != parent ||
			!maps.Equal(s.Env, map[string]string{"A": "b", "N": "3", "ON": "true"}) {
			t.Errorf("%s: got %+v", arg, s)
		}
		wantFiles(t, s, "agent.py", "agent.toml")
		wantWarning(t, s, "")
	}
}

func TestManifestWarnings(t *testing.T) {
	for want, files := range map[string]tree{
		"has no version":        {"agent.toml": "name = 'a'\ncommand = 'python3 agent.py'"},
		`name is shown as "[H"`: {"agent.toml": strings.Replace(demoManifest, "demo", `\u001b[H`, 1)},
		`aaa…"`:                 {"agent.toml": strings.Replace(demoManifest, "demo", strings.Repeat("a", 65), 1)},
		"is read as an agent":   {"SKILL.md": demoSkill},
		`agent.toml:4: unknown key "descrption"; did you mean "description"?`: {"agent.toml": demoManifest + "descrption = 'a'"},
	} {
		t.Run(want, func(t *testing.T) {
			demoAgent.with(files).enter(t)
			wantWarning(t, mustLoad(t, "."), want)
		})
	}
}

func TestCommands(t *testing.T) {
	for command, want := range map[string][]string{
		`"python3  -u agent.py"`:                  {"python3", "-u", "agent.py"},
		`["python3", "./agent.py", "out.py"]`:     {"python3", "./agent.py", "out.py"},
		`["/usr/bin/python3", "-m", "pkg.js"]`:    {"/usr/bin/python3", "-m", "pkg.js"},
		`["sh", "-c", "cd . && python3 some.py"]`: {"sh", "-c", "cd . && python3 some.py"},
		`["run", "out.py"]`:                       {"./run", "out.py"},
		`["python3", "cafe\u0301.py"]`:            {"python3", "café.py"},
	} {
		t.Run(command, func(t *testing.T) {
			demoAgent.with(tree{"agent.toml": demoHead + "command = " + command, "run": "#!/bin/sh\n", "cafe\u0301.py": "pass"}).enter(t)
			if got := mustLoad(t, ".").Command; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestManifestsRefused(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{"", "agent.toml: the agent has no name"},
		{demoHead, "agent.toml: the agent has no command"},
		{demoHead + "command = []", "agent.toml:3: the agent has no command"},
		{demoHead + "comand = []", `agent.toml:3: unknown key "comand"; did you mean "command"?`},
		{demoHead + "command = 3", "agent.toml:3: command takes a list"},
		{demoHead + "command = ['sleep', 3]", "holds 3, which is not text"},
		{demoHead + "command = 'python3 agent.py | cat'", "write a list"},
		{demoHead + "command = 'A=1 python3 agent.py'", "set it under [env]"},
		{demoHead + "command = ['python3 agent.py']", "give each argument its own"},
		{demoHead + "command = ['/usr/bin/python3 agent.py']", "give each argument its own"},
		{demoHead + "command = ['python3', 'main.py']", "agent.toml:3: command names main.py, which is not in the package"},
		{demoHead + "command = ['python3', 'Agent.py']", "did you mean agent.py?"},
		{demoHead + "command = ['python3', '/home/me/agent.py']", "did you mean agent.py?"},
		{demoHead + "command = ['./run']", "./run, which is not in the package"},
		{demoHead + "command = ['agent.py']", "put its interpreter first"},
		{demoHead + "command = ['.venv/bin/python', 'agent.py']", "finds a .venv or venv beside the agent"},
		{demoManifest + "image = 'python:3'", "agent.toml:4: image is not a registry reference pinned by its digest"},
		{demoManifest + "env.ANTHROPIC_MODEL = 'x'", "env sets ANTHROPIC_MODEL"},
		{demoManifest + "parent = 'v1'", "agent.toml:4: parent is not a digest"},
		{demoManifest + "[env]\nOPENAI_API_KEY = 'x'", "agent.toml:5: env sets OPENAI_API_KEY"},
		{demoManifest + "env = {'A=B' = 'x'}", `agent.toml:4: "A=B" is not a name`},
		{demoManifest + "env.T = 0.10", "agent.toml:4: env.T takes text"},
		{"version = 1.10", "agent.toml:1: version takes text"},
		{strings.Repeat("#", maxManifestBytes+1), "limit of 64 KiB"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			demoAgent.with(tree{"agent.toml": tt.text}).enter(t)
			wantRefused(t, ".", tt.want)
		})
	}
}

func TestManifestInAnyLetterCase(t *testing.T) {
	tree{"Agent.TOML": demoManifest, "agent.py": demoAgent["agent.py"]}.enter(t)
	if mustLoad(t, "Agent.TOML").Digest != mustLoad(t, demoAgent.write(t, t.TempDir())).Digest {
		t.Error("the manifest's letter case changes the digest")
	}
}
