package prism

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/textfile"
)

const (
	recordFormat    = 1
	keptStderrBytes = 16 << 10
	// A miner is warned of an entry that takes over a third of its time.
	safeShareOfTime = 3
)

// A record is a seat's file in the round's folder. It is never served, as Stderr may quote the text.
type record struct {
	Format int    `json:"format"`
	Text   string `json:"text"`
	pass
	Fault        string `json:"fault"`
	Milliseconds int64  `json:"milliseconds"`
	Stderr       string `json:"stderr"`
}

func recordPath(dir, id string) string { return filepath.Join(dir, url.QueryEscape(id)+".json") }

// write may be cut short by a crash. What is left then does not read, and the seat plays again.
func (r record) write(dir, id string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(recordPath(dir, id), world.JSON(r), 0o600)
}

func readRecord(dir, id string) (r record, err error) {
	data, err := os.ReadFile(recordPath(dir, id))
	if err != nil {
		return r, err
	}
	if json.Unmarshal(data, &r) != nil || r.Format != recordFormat {
		return r, fmt.Errorf("%s: is not a seat's record of format %d; measure it again", recordPath(dir, id), recordFormat)
	}
	return r, nil
}

// Explain implements challenge.Explainer.
func (prism) Explain(job challenge.Job, measured challenge.Measured, id string) ([]challenge.Figure, error) {
	var d detail
	var r record
	err := json.Unmarshal(measured.Detail, &d)
	if err == nil && id != reward.Baseline {
		r, err = readRecord(job.Dir, id)
	}
	if err != nil {
		return nil, err
	}
	own, usual := d.Seats[id], d.Seats[reward.Baseline]
	bits := func(key, label string, own, usual score.Rate) challenge.Figure {
		return challenge.Figure{Key: key, Value: own, Label: label, Text: fmt.Sprintf("%.3f (baseline %.3f)", own.Float(), usual.Float())}
	}
	took := fmt.Sprintf("%.1f s of %d", float64(r.Milliseconds)/1000, job.Limits.TimeoutMS/1000)
	if r.Fault == "" && r.Milliseconds > job.Limits.TimeoutMS/safeShareOfTime {
		took += "; the limit is in wall time, so a slower or busier validator may stop it"
	}
	figures := []challenge.Figure{
		bits("bits_per_byte", "Bits per byte", own.All, usual.All),
		bits("train_bits_per_byte", "In training", own.Train, usual.Train),
		bits("held_out_bits_per_byte", "Held out", own.HeldOut, usual.HeldOut),
		{Key: "time_ms", Value: r.Milliseconds, Label: "Time", Text: took},
	}
	if stderr := strings.TrimSpace(r.Stderr); r.Fault != "" {
		last := cmp.Or(textfile.OneLine(stderr[strings.LastIndexByte(stderr, '\n')+1:], 300), "(empty)")
		figures = append(figures, challenge.Figure{Key: "stderr", Value: r.Stderr, Label: "Standard error", Text: last})
	}
	return figures, nil
}
