package sandbox

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"skillforest/internal/arena/sandbox/served"
)

func TestOrdinaryPrograms(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", secret)
	// As private as os.MkdirTemp and a umask of 077 make it.
	private := t.TempDir()
	check(t, os.Chmod(write(t, private, "data/file", "own data"), 0o600))
	check(t, os.Chmod(private, 0o700))

	over(t, everyBackend, func(t *testing.T, s *Sandbox) {
		files := t.TempDir()
		wantOutput(t, run(t, s, act(files, "call", "/tools/x")), "/tools/x")
		wantOutput(t, run(t, s, act(private, "read", "data/file")), "own data")
		wantOutput(t, run(t, s, act(files, "signal a child")), "signal: terminated")
		wantOutput(t, run(t, s, program(t, files, "", "/bin/sh", "-c", "echo piped | cat >/dev/stdout")), "piped")
		wantOutput(t, run(t, s, program(t, files, "", "/bin/sh", "-c", "timeout 0.01 sleep 120; echo stopped")), "stopped")
		for range 2 { // the second would find the first's folders
			wantOutput(t, run(t, s, act(files, "litter")), "")
		}

		spec := act(files, "echo")
		spec.Stdin = []byte(strings.Repeat("x", 1<<18))
		wantOutput(t, run(t, s, spec), string(spec.Stdin))
		spec.Command = act(files, "nothing").Command
		wantOutput(t, run(t, s, spec), "")

		spec = act(files, "env")
		spec.Env = func(string) []string { return []string{"OWN=1", "LANG=C"} }
		env := slices.Sorted(strings.FieldsSeq(string(run(t, s, spec).Stdout)))
		var names []string
		for _, entry := range env {
			names = append(names, strings.Split(entry, "=")[0])
		}
		if !slices.Equal(names, []string{"HOME", "LANG", "OWN", "PATH", "TMPDIR"}) || env[1] != "LANG=C" {
			t.Errorf("environment %q", env)
		}
	})
}

func TestFailuresAreTheProgramsOwn(t *testing.T) {
	files := t.TempDir()
	write(t, files, "garbage", "\x00not a program")
	nul := act(files, "nothing")
	nul.Env = func(string) []string { return []string{"A=\x00"} }
	over(t, eachKind, func(t *testing.T, s *Sandbox) {
		for _, c := range []struct {
			name           string
			spec           Spec
			exit           int
			signal, stderr string
		}{
			{"exit", program(t, files, "", "/bin/sh", "-c", "echo why >&2; exit 3"), 3, "", "why"},
			{"signal", act(files, "die"), -1, "SIGKILL", ""},
			{"not a program", program(t, files, "", "./garbage"), 127, "", "exec format error"},
			{"NUL in the environment", nul, 127, "", "cannot execute"},
			{"huge argument", act(files, strings.Repeat("x", 4<<20)), 127, "", "too long"},
		} {
			if c.name == "huge argument" && s.Name() == GVisor {
				continue // which has no limit on them
			}
			r := run(t, s, c.spec)
			if r.ExitCode != c.exit || r.Signal != c.signal || r.Stop != "" || !strings.Contains(string(r.Stderr), c.stderr) {
				t.Errorf("%s: %s", c.name, describe(r))
			}
		}
	})
}

// An error would void the attempt, and so give the program another.
func TestSignallingTheLauncherIsNoError(t *testing.T) {
	over(t, isolating, func(t *testing.T, s *Sandbox) {
		r := run(t, s, program(t, t.TempDir(), "", "/bin/sh", "-c", "kill -TERM $PPID; exit 3"))
		// In gVisor the parent is 0, which means the program's own group.
		if r.ExitCode != 3 && r.Signal != "SIGKILL" && (s.Name() != GVisor || r.Signal != "SIGTERM") {
			t.Error(describe(r))
		}
	})
}

func TestCaps(t *testing.T) {
	limits := Limits{MemoryBytes: hogMemoryBytes * 2 / 3, DiskBytes: hogDiskBytes / 2, Processes: hogProcesses / 2}
	over(t, everyBackend, func(t *testing.T, s *Sandbox) {
		for hog, want := range map[string]Stop{
			"memory": OutOfMemory, "shared memory": OutOfMemory, "processes": TooManyProcesses,
			"one file": OutOfDisk, "many files": OutOfDisk, "deleted files": OutOfDisk, "an unlistable folder": OutOfDisk,
		} {
			t.Run(hog, func(t *testing.T) {
				tmp := t.TempDir()
				t.Setenv("TMPDIR", tmp)
				spec := act(t.TempDir(), "hog", hog, "stay")
				if s.Name() == None {
					spec, want = act(spec.Files, "hog", hog, "go"), ""
				}
				spec.Limits = limits
				if r := run(t, s, spec); r.Stop != want || want == "" && r.ExitCode != 0 {
					t.Errorf("%s; want stop %q", describe(r), want)
				}
				if left, _ := os.ReadDir(tmp); len(left) > 0 {
					t.Errorf("left behind: %v", left)
				}
			})
		}
		spec := act(t.TempDir(), "call", "/within")
		spec.Limits = limits
		wantOutput(t, run(t, s, spec), "/within")
	})
}

// It is the one cap of gVisor's that differs with no cgroup.
func TestGVisorMemoryCapWithoutCgroups(t *testing.T) {
	s := gvisorWithoutCgroups.get(t)
	spec := act(t.TempDir(), "hog", "shared memory", "stay")
	spec.Limits.MemoryBytes = hogMemoryBytes * 2 / 3
	if r := run(t, s, spec); r.Stop != OutOfMemory {
		t.Error(describe(r))
	}
}

func TestOutputCaps(t *testing.T) {
	const keep = 1000
	over(t, eachKind, func(t *testing.T, s *Sandbox) {
		for _, c := range []struct {
			stream string
			bytes  int
			want   Stop
		}{
			{"stdout", keep, ""},
			{"stdout", keep + 1, Flooded},
			{"stdout", 8 << 20, Flooded},
			{"stderr", keep * stderrFloodFactor, ""},
			{"stderr", 8 << 20, Flooded},
		} {
			spec := act(t.TempDir(), "print", c.stream, fmt.Sprint(c.bytes-len("headtail")))
			spec.Limits.OutputBytes = keep
			r := run(t, s, spec)
			text := string(r.Stdout) + string(r.Stderr)
			if r.Stop != c.want || len(text) != keep || !strings.HasPrefix(text, "head") || c.want == "" && !strings.HasSuffix(text, "tail") {
				t.Errorf("%d bytes on %s: kept %d, %s", c.bytes, c.stream, len(text), describe(r))
			}
		}
	})
}

// detach is how hard a test program may try to outlive its stage: with no
// sandbox, a new session succeeds.
func detach(s *Sandbox) string {
	if s.Name() == None {
		return "fork"
	}
	return "setsid"
}

func TestNothingOutlivesRun(t *testing.T) {
	over(t, everyBackend, func(t *testing.T, s *Sandbox) {
		for then, want := range map[string]Stop{"exit": "", "stay": Cancelled} {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			mark := rand.Text()
			var alive, returned atomic.Bool
			var living func() []string
			spec := act(t.TempDir(), "daemon", mark, detach(s), then)
			spec.Serve = served.By(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				defer returned.Store(true)
				living = follow(s, os.Getpid(), mark)
				alive.Store(len(living()) > 0)
				if then == "stay" {
					cancel()
					<-r.Context().Done()
				}
			}))
			r, err := s.Run(ctx, spec)
			check(t, err)
			if r.Stop != want || !alive.Load() || !returned.Load() {
				t.Fatalf("%s: seen alive %v, handler returned %v, %s", then, alive.Load(), returned.Load(), describe(r))
			}
			if s.Name() == None { // which kills, but does not wait
				eventually(t, "the child is dead", func() bool { return len(living()) == 0 })
			}
			if left := living(); len(left) > 0 {
				t.Errorf("%s: processes %v survive", then, left)
			}
		}
	})
}

func TestCancelledBeforeTheStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	over(t, eachKind, func(t *testing.T, s *Sandbox) {
		if r, err := s.Run(ctx, act(t.TempDir(), "sleep")); err != nil || r.Stop != Cancelled {
			t.Errorf("%v, %s", err, describe(r))
		}
	})
}

func TestKilledHarnessLeavesNothing(t *testing.T) {
	over(t, eachKind, func(t *testing.T, s *Sandbox) {
		files, tmp, mark := t.TempDir(), t.TempDir(), rand.Text()
		t.Setenv("TMPDIR", tmp)
		t.Setenv("MARK", mark)
		harness := actCommand("harness", s.Name(), files, detach(s))
		harness.Stderr = os.Stderr
		stdout, err := harness.StdoutPipe()
		check(t, err)
		check(t, harness.Start())
		defer func() { _, _ = harness.Process.Kill(), harness.Wait() }()
		_, err = bufio.NewReader(stdout).ReadString('\n')
		check(t, err)

		living := follow(s, harness.Process.Pid, mark)
		claims := claimsOf(t, tmp, living()[0])
		if len(claims) == 0 && !s.hasOwnRoot() {
			t.Fatal("found no folder to watch")
		}
		wantClaims := func(exist bool) {
			_, err := Open(t.Context(), s.Name())
			check(t, err)
			for _, path := range claims {
				// Another process's sweep may be at work on the same cgroup.
				eventually(t, fmt.Sprintf("%s exists: %v", path, exist), func() bool { return fileExists(path) == exist })
			}
		}
		wantClaims(true)
		check(t, harness.Process.Kill())
		_ = harness.Wait()
		eventually(t, "the program and its child are dead", func() bool { return len(living()) == 0 })
		wantClaims(false)
	})
}

// claimsOf gives the temporary folders in tmp and the cgroups of a program.
func claimsOf(t *testing.T, tmp, pid string) []string {
	claims, err := filepath.Glob(filepath.Join(tmp, claimPrefix+"*"))
	check(t, err)
	membership, err := os.ReadFile("/proc/" + pid + "/cgroup")
	check(t, err)
	for line := range strings.Lines(string(membership)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); strings.Contains(fields[2], claimPrefix) {
			claims = append(claims, filepath.Join(cgroupRoot, fields[1], fields[2]))
		}
	}
	return claims
}

func TestConcurrentRunsKeepApartAndLeakNothing(t *testing.T) {
	over(t, eachKind, func(t *testing.T, s *Sandbox) {
		files := t.TempDir()
		before, _ := os.ReadDir("/proc/self/fd")
		var runs sync.WaitGroup
		for i := range 8 {
			runs.Go(func() {
				spec := act(files, "call", "/")
				spec.Serve = served.By(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, i) }))
				r, err := s.Run(t.Context(), spec)
				if err != nil {
					t.Error(err)
				}
				wantOutput(t, r, fmt.Sprint(i))
			})
		}
		runs.Wait()
		if after, _ := os.ReadDir("/proc/self/fd"); len(after) > len(before) {
			t.Errorf("%d descriptors before, %d after", len(before), len(after))
		}
	})
}

func TestEndpointOnTheHostNeedsItsSecret(t *testing.T) {
	st, err := newStage(None, act(t.TempDir(), "nothing"))
	check(t, err)
	defer st.close()
	addr, url, err := st.serveOnHost()
	check(t, err)
	for base, want := range map[string]int{url: http.StatusOK, "http://" + addr.String(): http.StatusNotFound} {
		response, err := http.Get(base + "/tools/x")
		check(t, err)
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s: %s, want %d", base, response.Status, want)
		}
	}
}
