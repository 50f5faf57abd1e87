package run

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/trace"
)

// blank reports whether the folder's run has cost nothing and measured nothing, as after
// a mistyped model. The idle baseline needs no model, so it is scored even then.
func (r *Run) blank(stored *plan.Plan) bool {
	if _, err := os.Lstat(filepath.Join(r.Dir, SealFile)); !errors.Is(err, fs.ErrNotExist) || len(r.Damage()) > 0 {
		return false
	}
	f, err := openRegular(filepath.Join(r.Dir, spentFile))
	if err != nil {
		return false
	}
	defer f.Close()
	if spent, err := readSpent(f); err != nil || spent != (trace.Tokens{}) {
		return false
	}
	idle, err := submission.Load(submission.BuiltinPrefix + "idle")
	return err == nil && !slices.ContainsFunc(r.Episodes(), func(id string) bool {
		isIdle := strings.HasPrefix(id, "0.") && stored.Submissions[0].Digest == idle.Digest
		return r.Finished(id) && !isIdle
	})
}

// clear leaves of a run only its plan, so that it is still blank after a crash here.
// Files that are not the run's stay.
func (r *Run) clear(private bool) error {
	if err := r.log.file.Truncate(0); err != nil {
		return err
	}
	r.log = &log{file: r.log.file}
	names := []string{SummaryFile, ReportFile}
	blobs, _ := os.ReadDir(filepath.Join(r.Dir, blobsDir))
	for _, blob := range blobs {
		if digestPattern.MatchString("sha256:" + blob.Name()) {
			names = append(names, filepath.Join(blobsDir, blob.Name()))
		}
	}
	for _, name := range names {
		if err := os.Remove(filepath.Join(r.Dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if private {
		return os.Chmod(r.Dir, privateMode)
	}
	return nil
}
