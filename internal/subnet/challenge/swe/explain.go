package swe

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/reward"
)

// Explain implements challenge.Explainer.
func (tasks) Explain(job challenge.Job, measured challenge.Measured, id string) (rows []challenge.Figure, err error) {
	var d detail
	if err := json.Unmarshal(measured.Detail, &d); err != nil {
		return nil, err
	}
	agents, _ := codetask.Recall[played](filepath.Join(folderOf(job, id), playedFile)) // there is none if no task was proved
	if measured.Runs[filepath.Join(codetask.PrivateDir, id, reward.Baseline+"-idle")] != "" {
		agents.Agents = "builtin:idle, for want of a model"
	}
	var sum reward.Rate
	for i, f := range d.Entries[id].Tasks {
		p, err := codetask.Recall[proof](filepath.Join(folderOf(job, id), fmt.Sprintf(proofFile, i+1)))
		if err != nil {
			return nil, err
		}
		v, credit := f.judge()
		if sum += credit; f.Attempts > 0 {
			p.Detail = fmt.Sprintf("%d of %d attempts by %s", f.Solved, f.Attempts, agents.Agents)
		}
		text := fmt.Sprintf("%s, credit %v: %s", v, credit, v.meaning())
		if p.Detail != "" {
			text += " (" + p.Detail + ")"
		}
		rows = append(rows, challenge.Figure{
			Key: fmt.Sprint("task_", i+1), Label: p.Name, Text: text,
			Value: map[string]any{"name": p.Name, "digest": f.Digest, "verdict": v, "credit": credit, "attempts": f.Attempts, "solved": f.Solved, "detail": p.Detail},
		})
	}
	return slices.Concat(rows, []challenge.Figure{{
		Key: "credit", Value: sum, Label: "credit",
		Text: fmt.Sprintf("%v here; validators also compare with all earlier tasks, and run the leading agents", sum),
	}}), nil
}
