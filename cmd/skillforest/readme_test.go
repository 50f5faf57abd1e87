package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/need"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// TestREADME runs each block of commands as it is written: those of go in the
// checkout, and the rest in an empty folder.
func TestREADME(t *testing.T) {
	t.Parallel()
	root, _ := filepath.Abs("../..")
	blocks := shellBlock.FindAllStringSubmatch(read(t, root, "README.md"), -1)
	if len(blocks) < 5 {
		t.Fatalf("found only %d blocks", len(blocks))
	}
	model := modeltest.New(t, player.Respond)
	for _, block := range blocks {
		commands := strings.TrimSpace(block[1])
		if commands == "go test ./..." {
			continue // which is running
		} else if testing.Short() && strings.HasPrefix(commands, "go ") {
			continue // each links the binary again
		}
		t.Run(strings.SplitN(commands, "\n", 2)[0], func(t *testing.T) {
			if reason := lacks("python3") + lacks("auto"); reason != "" && strings.Contains(commands, "new agent") {
				need.Skip(t, reason)
			}
			if strings.HasSuffix(commands, " demo") {
				commands += " --rounds 1" // or it would wait for a guest
			}
			dir := t.TempDir()
			cmd := exec.CommandContext(t.Context(), "/bin/sh", "-ec", commands)
			if cmd.Dir = dir; strings.HasPrefix(commands, "go ") {
				cmd.Dir = root
			}
			cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "GOBIN="+dir,
				"OPENAI_BASE_URL="+model.URL, "MODEL=scripted")
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			runs, _ := filepath.Glob(filepath.Join(dir, "runs", "*"))
			if strings.Contains(commands, " eval ") && len(runs) == 0 {
				t.Error("it left no run")
			}
			for _, run := range runs {
				skillforest(t, dir, "verify runs/"+filepath.Base(run)).exits(t, 0)
			}
		})
	}
}

var link = regexp.MustCompile(`\]\(([^)#:]*)(#[^)]*)?\)`)

var punctuation = regexp.MustCompile(`[^\w\n #-]`)

// anchors spells a page's headings as links to them do.
func anchors(page string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(page), ""), " ", "-")
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	top, _ := filepath.Glob("../../docs/*.md")
	nested, _ := filepath.Glob("../../docs/*/*.md")
	for _, page := range append(append(top, nested...), "../../README.md") {
		for _, m := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if m[2] != "" && !strings.Contains(anchors(read(t, target)), "#-"+m[2][1:]+"\n") {
				t.Errorf("%s: %s has no heading %s", page, target, m[2])
			}
		}
	}
}
