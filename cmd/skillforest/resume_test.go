package main

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/run"
)

func TestResume(t *testing.T) {
	t.Parallel()
	const command = "eval builtin:base builtin:careful --suite trading --tasks 3 --trials 1 --out run --json --model m --model-url "
	calm := modeltest.New(t, player.Respond)
	want := skillforest(t, t.TempDir(), command+calm.URL+" --seed 9").exits(t, 0).stdout

	for signal, code := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGINT: 3} {
		t.Run(signal.String(), func(t *testing.T) {
			// The model falls silent part of the way through, so the signal lands mid-run.
			var once sync.Once
			var stuck atomic.Bool
			reached := make(chan struct{})
			stuck.Store(true)
			model := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
				if r.N > calm.Count()/2 && stuck.Load() {
					once.Do(func() { close(reached) })
					return modeltest.Response{Hang: true}
				}
				return player.Respond(r)
			})
			dir := t.TempDir()
			cmd := exec.CommandContext(t.Context(), binary, strings.Fields(command+model.URL+" --seed 9 --jobs 2")...)
			cmd.Dir = dir
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			<-reached
			skillforest(t, dir, command+model.URL).exits(t, 2).says(t, "another skillforest is writing")
			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != code {
				t.Fatalf("exit %d, want %d", cmd.ProcessState.ExitCode(), code)
			}
			before := read(t, dir, "run", run.TracesFile)
			before = before[:strings.LastIndex(before, "\n")+1]
			if n := strings.Count(before, "\n"); n == 0 || n >= 27 {
				t.Fatalf("%d of 27 episodes were done at the signal", n)
			}
			write(t, before+`{"format":1,"episode":"1.trad`, dir, "run", run.TracesFile)
			if _, err := os.Stat(dir + "/run/" + run.SealFile); err == nil {
				t.Error("an unfinished run is sealed")
			}

			stuck.Store(false)
			if got := skillforest(t, dir, command+model.URL).exits(t, 0).stdout; got != want {
				t.Errorf("the resumed run gives\n%s\nand an undisturbed one\n%s", got, want)
			}
			if after := read(t, dir, "run", run.TracesFile); !strings.HasPrefix(after, before) || strings.Count(after, "\n") != 27 {
				t.Errorf("finished episodes were lost or repeated: %d lines", strings.Count(after, "\n"))
			}
			skillforest(t, dir, "verify run").exits(t, 0)
		})
	}
}
