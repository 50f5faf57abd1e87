package code_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/arena/suite/code"
)

func TestABuilderIsAskedOnceAndOnlyForTheUsersTasks(t *testing.T) {
	open(t, shellTask())
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "podman"), []byte("#!/bin/sh\necho $1 >>$0.log\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	task := shellTask()
	task.Environment.Build = bin
	for _, unasked := range []bool{true, false} {
		s, err := (&code.Workshop{Unasked: unasked}).Suite("tasks", []code.Task{task})
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if err := s.Check(t.Context(), 0); (err != nil) != unasked || unasked && !strings.Contains(err.Error(), "--suite") {
				t.Errorf("unasked is %v, and the check gives %v", unasked, err)
			}
		}
	}
	if asked, _ := os.ReadFile(filepath.Join(bin, "podman.log")); string(asked) != "info\n" {
		t.Errorf("podman was asked %q", asked)
	}
}
