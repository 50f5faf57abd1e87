package main

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"skillforest/internal/arena/fleet"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

// coordinate starts a coordinator in the test's process.
func coordinate(t *testing.T, dir, version string) *fleet.Coordinator {
	t.Helper()
	if version == "" {
		var built struct{ Version, Commit string }
		if err := json.Unmarshal([]byte(skillforest(t, dir, "--version --json").stdout), &built); err != nil {
			t.Fatal(err)
		}
		version = strings.TrimSpace(built.Version + " " + built.Commit[:min(len(built.Commit), 12)])
	}
	c, err := fleet.Open(t.Context(), fleet.Config{Listen: "127.0.0.1:0", TokenFile: filepath.Join(dir, "token"), Version: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestWhoMayJoinAFleet(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	at := coordinate(t, dir, "0.0.1").Address()
	token := strings.TrimSpace(read(t, dir, "token"))
	parts := strings.Split(token, ".")
	write(t, parts[0]+"."+strings.Repeat("0", 64)+"."+parts[2], dir, "guess")
	write(t, parts[0]+"."+parts[1]+"."+strings.Repeat("0", 64), dir, "stranger")
	write(t, token[:60], dir, "short")
	write(t, parts[1], dir, "unpinned")
	for line, want := range map[string]string{
		"worker --join nats://" + at:                                              "needs a credential",
		"worker --join nats://" + at + " --credential token":                      "install the same release",
		"worker --join " + at + " --credential guess":                             "refuses the credential",
		"worker --join nats://" + at + " --credential stranger":                   "not the one that made the join token",
		"worker --join nats://" + at + " --credential short":                      "cut short",
		"worker --join tls://" + at + " --credential unpinned":                    "is not trusted",
		"worker --join nats://" + at + " --credential " + token:                   "takes a file",
		"worker --join nats://" + parts[1] + "@" + at + " --credential token":     "holds a credential",
		"eval builtin:careful --fleet " + at + " --fleet-credential other":        "give the fleet another address",
		"eval builtin:careful --fleet nats://" + at + " --fleet-credential token": "has a coordinator already",
	} {
		o := spawn(t, dir, "%s", line).wait().exits(t, 2)
		if o.says(t, want); strings.Contains(o.stderr, parts[1]) {
			t.Errorf("%s shows the secret", line)
		}
	}
}

func TestRoundsOnAFleet(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := coordinate(t, dir, "")
	worker := spawn(t, dir, "worker --jobs 2 --credential token --join nats://%s", c.Address())
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if bytes.Contains(r.Body, []byte("PROVOKE")) {
			return modeltest.Fail(http.StatusUnauthorized, "flagged")
		}
		return player.Respond(r)
	})
	measure := func(slug string, m challenge.Machine, entries map[string]string) (challenge.Measured, error) {
		m.Model, m.Sandbox, m.Log = model.Config{URL: server.URL, Retries: -1}, sandbox.None, slog.New(slog.DiscardHandler)
		job := challenge.Job{
			Terms: challenge.Terms{Challenge: *rules.DefaultChallenge(), Model: "m"}, Dir: t.TempDir(), Key: world.Key{7},
			Seats: []reward.Seat{{ID: reward.Baseline, Tasks: 1}},
			Package: func(id string) ([]byte, error) {
				files := map[string][]byte{"agent": []byte("#!/bin/sh\n" + entries[id])}
				if slug == "skills" {
					files = map[string][]byte{"SKILL.md": []byte("---\nname: mine\ndescription: Use it always.\n---\n" + entries[id])}
				}
				s, err := submission.FromFiles(files)
				if err != nil {
					return nil, err
				}
				return s.Pack()
			},
		}
		job.Suites = []rules.Suite{{Name: "trading"}}
		for id := range entries {
			job.Seats = append(job.Seats, reward.Seat{ID: id, Tasks: 1})
		}
		contest, _ := catalogue.Find(slug)
		return contest.Measure(t.Context(), m, job)
	}

	skills := map[string]string{"good": "Work well.", "bad": "PROVOKE"}
	here, failed := measure("skills", challenge.Machine{}, skills)
	there, err := measure("skills", challenge.Machine{Fleet: c}, skills)
	if failed != nil || err != nil || !reflect.DeepEqual(here.Results, there.Results) || there.Results["bad"].Fault == "" || there.Results["good"].Mean() == 0 {
		t.Errorf("here %+v (%v), and on the fleet %+v (%v)", here.Results, failed, there.Results, err)
	}

	note := "pwd >> " + dir + "/starts; "
	there, err = measure("robustness", challenge.Machine{Fleet: c}, map[string]string{"quiet": note + "echo done", "unready": note + "exit 78"})
	if err != nil || there.Results["quiet"].Fault != "" || !strings.Contains(there.Results["unready"].Fault, "could not be started") {
		t.Errorf("it has %+v: %v", there.Results, err)
	}
	// One has a trial start and three episodes, and the other two trial starts.
	if starts := read(t, dir, "starts"); strings.Count(starts, "\n") != 6 || strings.Count(starts, filepath.Dir(worker.stderr)) != 6 {
		t.Errorf("the programs were not all started in the worker's folder:\n%s", starts)
	}
}
