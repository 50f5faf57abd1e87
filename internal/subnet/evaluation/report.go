package evaluation

import (
	"archive/zip"
	"context"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/gateway"
)

// A Report is a finished evaluation with all its figures.
type Report struct {
	Evaluation Evaluation `json:"evaluation"`
	// Submission and Baseline are each as in the submissions of a run's summary.json.
	Submission map[string]any `json:"submission" doc:"Figures with intervals, by suite and by attack"`
	Baseline   map[string]any `json:"baseline"`
}

// finished gives a job that is done, and its run's folder.
func (s *Service) finished(ctx context.Context, key, id string) (Evaluation, string, error) {
	e, err := s.Get(ctx, key, id)
	if err != nil {
		return e, "", err
	} else if e.State != Done {
		return e, "", gateway.Errorf(http.StatusConflict, "the evaluation is %s, and only one that is done has a report; follow it at %s", e.State, location(id))
	}
	dir := filepath.Join(s.folder(id), seat)
	if _, err := os.Stat(filepath.Join(dir, run.SealFile)); err != nil {
		return e, "", gateway.Errorf(http.StatusGone, "the run was lost when the validator was restored from a backup; its scores are at %s", location(id))
	}
	return e, dir, nil
}

func (s *Service) report(ctx context.Context, key, id string) (r Report, err error) {
	var dir string
	if r.Evaluation, dir, err = s.finished(ctx, key, id); err != nil {
		return r, err
	}
	_, baseline := measurer(r.Evaluation.Kind)
	if r.Submission, err = figures(dir); err == nil {
		r.Submission["lift"] = r.Evaluation.Scores.Lift
		r.Baseline, err = figures(filepath.Join(dir, "..", "baseline-"+baseline))
	}
	return r, err
}

// figures leaves out what compares a run's submissions, as each played in a run of its own.
func figures(dir string) (map[string]any, error) {
	var summary struct{ Submissions [1]map[string]any }
	err := run.ReadJSON(dir, run.SummaryFile, &summary)
	for _, key := range []string{"lift", "lead", "weight", "comparison"} {
		delete(summary.Submissions[0], key)
	}
	return summary.Submissions[0], err
}

// zipRun writes a run as the folder id, without the path that it has here. The seal does not cover that.
func zipRun(w io.Writer, dir, id string) error {
	z, files := zip.NewWriter(w), os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		to, err := z.Create(id + "/" + name)
		if err != nil {
			return err
		}
		if name == run.SummaryFile {
			var summary run.Summary
			if err = run.ReadJSON(dir, name, &summary); err == nil {
				summary.Run = id
				_, err = to.Write(world.JSON(summary))
			}
			return err
		}
		from, err := files.Open(name)
		if err != nil {
			return err
		}
		defer from.Close()
		_, err = io.Copy(to, from)
		return err
	})
	if err != nil { // with no directory at its end, nobody takes the part for the whole
		return err
	}
	return z.Close()
}
