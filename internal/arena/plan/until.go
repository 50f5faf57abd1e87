package plan

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"skillforest/internal/arena/score"
)

// Until is the rule of a plan that grows until its comparisons are decided. Its
// batches come in looks: one for each suite, all of one size and the same submissions.
type Until struct {
	// Margin is the least difference that matters.
	Margin score.Rate `json:"margin"`
	// Tasks is the most for each suite.
	Tasks int `json:"tasks"`
}

// The first look has firstLook tasks over all suites, as no fewer can decide anything.
// Each other adds 1/lookGrowth of those so far, and at least leastLook.
const firstLook, leastLook, lookGrowth = 8, 4, 8

// LookSize is how many more tasks each of so many suites gives, after it has given done.
func (u Until) LookSize(done, suites int) int {
	least := leastLook
	if done == 0 {
		least = firstLook
	}
	return min(max((least+suites-1)/suites, done/lookGrowth), u.Tasks-done)
}

// StopEarly cuts a plan of one batch a suite down to its first look. The smallest
// batch sets the most for all, since the test needs every look to have the same mix.
func (p *Plan) StopEarly(margin score.Rate) error {
	p.Until = &Until{Margin: margin, Tasks: MaxTasks}
	for _, b := range p.Batches {
		p.Until.Tasks = min(p.Until.Tasks, b.Tasks)
	}
	for i := range p.Batches {
		b := &p.Batches[i]
		// A finite suite's own order may have the easy tasks first.
		b.Tasks, b.Sampled = p.Until.LookSize(0, len(p.Batches)), b.Suite.Size > 0
	}
	return p.Validate()
}

func (p *Plan) with(batches []Batch) *Plan {
	q := *p
	q.Until, q.Batches = nil, batches
	return &q
}

// Looks splits a plan that has Until into one plan for each look.
func (p *Plan) Looks() (looks []*Plan) {
	for batches := range slices.Chunk(p.Batches, len(p.SuiteList())) {
		looks = append(looks, p.with(batches))
	}
	return looks
}

// Whole is the most that the plan can grow to.
func (p *Plan) Whole() *Plan {
	if p.Until == nil {
		return p
	}
	batches := slices.Clone(p.Batches[:len(p.SuiteList())])
	for i := range batches {
		batches[i].Tasks = p.Until.Tasks
	}
	return p.with(batches)
}

// Look gives the batches that follow when each suite has given done tasks.
func (p *Plan) Look(done int, submissions []int) []Batch {
	batches := p.Whole().Batches
	for i := range batches {
		b := &batches[i]
		b.FirstTask, b.Tasks, b.Submissions, b.Sampled = done, p.Until.LookSize(done, len(batches)), submissions, b.Suite.Size > 0
	}
	return batches
}

// validateLooks checks all that needs no trace. Who is in each look does: see run.Course.
func (p *Plan) validateLooks() error {
	if m := p.Until.Margin; m <= 0 || m >= score.One {
		return fmt.Errorf("--margin is %v; give a difference between 0 and 1, such as 0.05", m)
	}
	if err := p.Whole().Validate(); err != nil {
		return err
	}
	done := 0
	for _, look := range p.Looks() {
		first := look.Batches[0]
		if !reflect.DeepEqual(look.Batches, p.Look(done, first.Submissions)) {
			return errors.New("its batches are not the looks that until_decided gives")
		}
		for _, b := range look.Batches {
			if err := b.validate(len(p.Submissions)); err != nil {
				return err
			}
		}
		done += first.Tasks
	}
	return nil
}

// untilDifference is the part of Difference that is about Until.
func (p *Plan) untilDifference(stored *Plan) string {
	switch {
	case stored.Until == nil:
		return "a fixed number of tasks, not --until-decided"
	case p.Until == nil:
		return "--until-decided"
	case p.Until.Margin != stored.Until.Margin:
		return fmt.Sprintf("another margin (%v)", stored.Until.Margin)
	}
	return p.Whole().Difference(stored.Whole())
}
