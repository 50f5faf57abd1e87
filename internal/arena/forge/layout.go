package forge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
)

const (
	agentSeconds = 900
	megabytes    = 4096 // of memory, and of storage
)

// taskFile is task.toml. Harbor ignores [metadata.skillforest].
type taskFile struct {
	SchemaVersion string `toml:"schema_version"`
	Metadata      struct {
		Language    string `toml:"language"`
		Source      Source `toml:"source"`
		Commit      string `toml:"commit"`
		Skillforest struct {
			Tools      []string          `toml:"tools"`
			Files      string            `toml:"files"`
			Warm       string            `toml:"warm,omitempty"`
			WarmFiles  string            `toml:"warm_files,omitempty"`
			Repository bool              `toml:"repository"`
			Restore    string            `toml:"restore"`
			Command    string            `toml:"command"`
			Report     code.Report       `toml:"report"`
			FailToPass []string          `toml:"fail_to_pass,multiline"`
			PassToPass []string          `toml:"pass_to_pass,multiline"`
			Env        map[string]string `toml:"env"`
		} `toml:"skillforest"`
	} `toml:"metadata"`
	Agent       timeLimit `toml:"agent"`
	Verifier    timeLimit `toml:"verifier"`
	Environment struct {
		Workdir     string `toml:"workdir"`
		NetworkMode string `toml:"network_mode"`
		MemoryMB    int    `toml:"memory_mb"`
		StorageMB   int    `toml:"storage_mb"`
	} `toml:"environment"`
}

type timeLimit struct {
	Seconds float64 `toml:"timeout_sec"`
}

// layout gives a task's folder.
func layout(d *draft, h harness, tests code.Tests, language string) (filetree.Tree, error) {
	settings, err := toml.Marshal(settingsOf(d, h, tests, language))
	if err != nil {
		return nil, err
	}
	folder := filetree.Tree{
		"task.toml":              {Data: settings},
		"instruction.md":         text(d.instruction),
		"environment/Dockerfile": text(dockerfile(h)),
		"solution/solve.sh":      {Data: []byte(solveScript(d.answer)), Mode: 0o755},
		"tests/test.sh":          script("test.sh"),
		"tests/settings.sh": text(fmt.Sprintf("export %s\nreport=%s\nunits=(%s)\ncommand=%s\n",
			quote(h.Env...), h.report, quote(d.units...), quote(h.command))),
		"tests/targets":  text(strings.Join(slices.Concat(tests.FailToPass, tests.PassToPass), "\n") + "\n"),
		"tests/original": text("./" + strings.Join(d.files.Paths(), "\n./") + "\n"),
	}
	for dir, tree := range map[string]filetree.Tree{
		"environment/repo": d.files, "environment/warm": h.WarmFiles, "solution/files": d.answer, "tests/files": h.guarded, "tests": h.helpers,
	} {
		for name, f := range tree {
			if !f.Removed {
				folder[dir+"/"+name] = f
			}
		}
	}
	return folder, nil
}

func settingsOf(d *draft, h harness, tests code.Tests, language string) (t taskFile) {
	t.SchemaVersion = "1.4"
	t.Metadata.Language, t.Metadata.Source, t.Metadata.Commit = language, d.source, d.commit
	t.Agent.Seconds, t.Verifier.Seconds = agentSeconds, tests.Timeout.Seconds()
	t.Environment.Workdir, t.Environment.NetworkMode = workDir, "no-network"
	t.Environment.MemoryMB, t.Environment.StorageMB = megabytes, megabytes

	ours := &t.Metadata.Skillforest
	ours.Tools, ours.Files, ours.Repository, ours.Restore = h.Tools, "environment/repo", true, "tests/files"
	ours.Command, ours.Report, ours.FailToPass, ours.PassToPass = h.command, h.report, tests.FailToPass, tests.PassToPass
	if h.Warm != "" {
		ours.Warm, ours.WarmFiles = h.Warm, "environment/warm"
	}
	ours.Env = map[string]string{}
	for _, variable := range h.Env {
		name, value, _ := strings.Cut(variable, "=")
		ours.Env[name] = value
	}
	return t
}

func dockerfile(h harness) string {
	return fmt.Sprintf(`FROM %s
WORKDIR %s
COPY repo/ ./
RUN %s
RUN git init -q && git add -Af && git -c user.name=task -c user.email=task@invalid commit -qm "Start the task"
ENV %s
`, h.image, workDir, h.install, strings.Join(h.Env, " "))
}

func solveScript(answer filetree.Tree) string {
	lines := []string{"#!/bin/bash", "set -eu", "cd " + workDir}
	removed := filter(answer, func(name string) bool { return answer[name].Removed }).Paths()
	if len(removed) > 0 {
		lines = append(lines, "rm -f -- "+quote(removed...))
	}
	if len(removed) < len(answer) {
		lines = append(lines, "cp -R --preserve=mode --remove-destination /solution/files/. .")
	}
	return strings.Join(lines, "\n") + "\n"
}
