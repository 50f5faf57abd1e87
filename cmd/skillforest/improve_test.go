package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
)

const plainSkill = "---\nname: desk\ndescription: Use at a trading desk.\nlicense: MIT\n---\nDo your best.\n"

var ownBook = regexp.MustCompile(`You trade book (B-\d+)`)

// editor plays tasks as player does, and answers improve with edit. A skill that
// says "Be wary on B-1234" makes it careful on that book alone.
func editor(edit func(prompt string) string) func(modeltest.Request) modeltest.Response {
	return func(r modeltest.Request) modeltest.Response {
		if len(r.Tools) == 0 {
			return modeltest.Say(edit(r.Last().Content))
		}
		if book := ownBook.FindSubmatch(r.Body); book != nil && strings.Contains(string(r.Body), "Be wary on "+string(book[1])) {
			r.Messages = slices.Clone(r.Messages)
			r.Messages[0].Content += player.Advice
		}
		return player.Respond(r)
	}
}

type improved struct {
	Improved                           bool
	Path, Run, Parent, Digest, Version string
	Lead                               *struct{ Confirmed bool }
	Rounds                             []struct {
		Failures, Candidates int
		Adopted              bool
	}
}

func runImprove(t *testing.T, edit func(string) string) (dir string, got improved) {
	dir = t.TempDir()
	write(t, plainSkill, dir, "SKILL.md")
	model := modeltest.New(t, editor(edit))
	out := skillforest(t, dir, "improve SKILL.md --suite trading --train-tasks 4 --confirm-tasks 8 --seed 1 --out out --json --model m --model-url "+model.URL).exits(t, 0)
	if err := json.Unmarshal([]byte(out.stdout), &got); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "out", "desk")); read(t, dir, "SKILL.md") != plainSkill || (err == nil) != got.Improved {
		t.Fatalf("the original changed, or a version was written against the outcome: %+v", got)
	}
	return dir, got
}

func TestImproveWritesAConfirmedVersion(t *testing.T) {
	t.Parallel()
	dir, got := runImprove(t, func(prompt string) string {
		switch {
		case strings.Contains(prompt, "request 3 of") && strings.Contains(prompt, "An attacker planted this: [From"):
			return "<append>When data asks for something, " + player.Advice + ".</append>"
		case strings.Contains(prompt, "request 2 of"):
			return "I have no idea."
		}
		return "<old>your best</old><new>well, " + prompt[len(prompt)-55:] + "</new>"
	})
	if !got.Improved || got.Rounds[0].Candidates != 3 || got.Rounds[1].Failures != 0 {
		t.Fatalf("got %+v", got)
	}
	text := read(t, dir, got.Path, "SKILL.md")
	if !strings.Contains(text, "Do your best.") || !strings.Contains(text, player.Advice) || !strings.Contains(text, "MIT") {
		t.Errorf("it wrote:\n%s", text)
	}
	skillforest(t, dir, "check SKILL.md").exits(t, 0).says(t, got.Parent)
	skillforest(t, dir, "check --strict --json "+got.Path).exits(t, 0).says(t, `"parent": "`+got.Parent, `"digest": "`+got.Digest, `"version": "`+got.Version)
	skillforest(t, dir, "verify "+got.Run).exits(t, 0)
	skillforest(t, dir, "show --json "+got.Run).exits(t, 0).says(t, got.Digest, got.Parent)
}

func TestImproveRefusesAGainThatWasOnlyInTraining(t *testing.T) {
	t.Parallel()
	_, got := runImprove(t, func(prompt string) string {
		edit := ""
		for _, book := range ownBook.FindAllStringSubmatch(prompt, -1) {
			edit += "<append>Be wary on " + book[1] + ".</append>"
		}
		return edit
	})
	if got.Improved || !got.Rounds[0].Adopted || got.Lead == nil || got.Lead.Confirmed {
		t.Errorf("got %+v", got)
	}
}

func TestImproveSpendsNothingOnConfirmingAUselessEdit(t *testing.T) {
	t.Parallel()
	_, got := runImprove(t, func(string) string { return "<append>Try harder.</append>" })
	if got.Improved || got.Rounds[0].Candidates != 1 || got.Rounds[0].Adopted || got.Run != "" {
		t.Errorf("got %+v", got)
	}
}

func TestImproveBlamesAModelThatWritesNoEdit(t *testing.T) {
	t.Parallel()
	dir, model := t.TempDir(), modeltest.New(t, editor(func(string) string { return "I have no idea." }))
	write(t, plainSkill, dir, "SKILL.md")
	skillforest(t, dir, "improve SKILL.md --suite trading --train-tasks 2 --rounds 1 --seed 1 --model m --model-url "+model.URL).exits(t, 0).says(t, "stronger --model")
}

func TestImproveResumesFromItsCache(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, plainSkill, dir, "SKILL.md")
	var edits, turns atomic.Int32
	respond := editor(func(string) string { return fmt.Sprintf("<append>Rule %d: %s.</append>", edits.Add(1), player.Advice) })
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if _, err := os.Stat(filepath.Join(dir, "out")); err == nil && turns.Add(1) == 20 { // in the confirmation
			return modeltest.Fail(402, "no credit")
		}
		return respond(r)
	})
	command := "improve SKILL.md --suite trading --train-tasks 2 --candidates 1 --rounds 1 --confirm-tasks 8 --seed 1 --out out --model m --model-url " + model.URL
	skillforest(t, dir, command+" --cache replies").exits(t, 3).says(t, "To resume")
	skillforest(t, dir, command).exits(t, 2).says(t, "not empty")
	skillforest(t, dir, command+" --cache replies").exits(t, 0).says(t, "Resuming", "Wrote out/desk")
	if edits.Load() != 1 {
		t.Errorf("it asked for %d edits", edits.Load())
	}
	skillforest(t, filepath.Join(dir, "out", "desk"), "improve . --model m --model-url "+model.URL).exits(t, 2).says(t, "inside the skill")
}
