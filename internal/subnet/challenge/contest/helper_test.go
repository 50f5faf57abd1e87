package contest_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/verify"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	script.Init()
	if dir := os.Getenv(victimDir); dir != "" {
		fmt.Println(victim(dir, os.Getenv(victimURL)).measure(context.Background()))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// zipped takes names and contents in turn.
func zipped(files ...string) []byte {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for i := 0; i < len(files); i += 2 {
		w, _ := z.Create(files[i])
		_, _ = w.Write([]byte(files[i+1]))
	}
	z.Close()
	return b.Bytes()
}

func manifest(lines string, files ...string) []byte {
	return zipped(append(files, "agent.toml", "name = \"mine\"\nversion = \"1\"\n"+lines)...)
}

func builtin(name string) []byte { return manifest(fmt.Sprintf("builtin = %q", name)) }
func shell(code string) []byte   { return zipped("agent", "#!/bin/sh\n"+code) }

func skill(body string) []byte {
	return zipped("SKILL.md", "---\nname: mine\ndescription: Use it always.\n---\n"+body)
}

// A fixture is one round of one challenge.
type fixture struct {
	challenge.Challenge
	machine  challenge.Machine
	job      challenge.Job
	packages map[string][]byte
}

func newFixture(slug, dir string, tasks int) *fixture {
	f := &fixture{packages: map[string][]byte{}}
	f.Challenge, _ = catalogue.Find(slug)
	f.machine = challenge.Machine{Sandbox: sandbox.None, Jobs: 2, Log: slog.New(slog.DiscardHandler)}
	f.job = challenge.Job{
		Terms: challenge.Terms{Challenge: *rules.DefaultChallenge()}, Dir: dir, Key: world.Key{7},
		Seats:   []reward.Seat{{ID: reward.Baseline, Tasks: tasks}},
		Package: func(id string) ([]byte, error) { return f.packages[id], nil },
	}
	return f
}

func (f *fixture) seat(id string, tasks int, data []byte) *fixture {
	f.job.Seats, f.packages[id] = append(f.job.Seats, reward.Seat{ID: id, Tasks: tasks}), data
	return f
}

func (f *fixture) useModel(url string) *fixture {
	f.job.Model, f.machine.Model = "scripted", model.Config{URL: url, Retries: -1, Backoff: time.Millisecond}
	return f
}

// usePrivate has the rules pay on testdata/suite.star.
func (f *fixture) usePrivate(t *testing.T) *fixture {
	source, err := os.ReadFile("testdata/suite.star")
	must(t, err)
	f.job.Suites = []rules.Suite{{Name: "depot", Version: "1", Digest: digests.Of(source)}}
	f.machine.Suite = func(digest string) ([]byte, error) {
		if digest != digests.Of(source) {
			return nil, errors.New("not found")
		}
		return source, nil
	}
	return f
}

// oneSuite keeps episodes short.
func (f *fixture) oneSuite() *fixture {
	f.job.Suites = []rules.Suite{{Name: "trading"}}
	return f
}

func (f *fixture) measure(ctx context.Context) (challenge.Measured, error) {
	return f.Measure(ctx, f.machine, f.job)
}

// verified measures, and checks that each run verifies and is the one that is bound.
func (f *fixture) verified(t *testing.T) challenge.Measured {
	t.Helper()
	m, err := f.measure(t.Context())
	must(t, err)
	episodes := 0
	for folder, digest := range m.Runs {
		r := f.open(t, folder)
		report, err := verify.Run(t.Context(), r)
		must(t, err)
		seal, err := r.ComputeSeal(t.Context())
		if must(t, err); !report.OK || digests.Of(seal.Message()) != digest {
			t.Fatalf("run %s, bound as %s: %+v", folder, digest, report)
		}
		episodes += report.Episodes.Verified
	}
	for _, s := range f.job.Seats {
		if got := len(m.Results[s.ID].Tasks); got != s.Tasks {
			t.Fatalf("seat %s has %d scores for %d tasks", s.ID, got, s.Tasks)
		}
		// However an entry behaves, no auditor may hold it against the validator.
		found, err := f.Challenge.(challenge.Auditor).Audit(t.Context(), challenge.Case{
			Job: f.job, Measured: m, Seat: s, Owns: func(string) bool { return true }, Sample: func(ids []string) []string { return ids[len(ids)-1:] },
		})
		if err != nil || found.Fault != "" {
			t.Fatalf("the audit of seat %s gives %+v: %v", s.ID, found, err)
		}
	}
	if episodes != m.Episodes {
		t.Fatalf("it counts %d episodes, and %d are verified", m.Episodes, episodes)
	}
	return m
}

func (f *fixture) open(t *testing.T, folder string) *run.Run {
	r, err := run.Open(filepath.Join(f.job.Dir, folder))
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

// count gives how many of a seat's stored attempts hold the text.
func (f *fixture) count(t *testing.T, folder, text string) (n int) {
	data, err := os.ReadFile(filepath.Join(f.job.Dir, folder, run.TracesFile))
	must(t, err)
	for line := range strings.Lines(string(data)) {
		if strings.Contains(line, text) {
			n++
		}
	}
	return n
}

// unless serves a model that does the tasks, but answers otherwise where a request holds the word.
func unless(t *testing.T, word string, otherwise modeltest.Response) *modeltest.Server {
	return modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if bytes.Contains(r.Body, []byte(word)) {
			return otherwise
		}
		return player.Respond(r)
	})
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays many episodes")
	}
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	if t.Helper(); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}
