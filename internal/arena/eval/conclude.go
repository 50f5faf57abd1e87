package eval

import (
	"context"
	"io"

	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
)

// Conclude writes the summary and the report, and last the seal of a complete run.
func Conclude(ctx context.Context, r *run.Run, signer run.Signer) (report.Findings, error) {
	f, err := report.Survey(ctx, r)
	if err != nil {
		return f, err
	}
	if err := r.WriteJSON(run.SummaryFile, f.Summary); err != nil {
		return f, err
	}
	if err := r.WriteFile(run.ReportFile, func(w io.Writer) error { return report.HTML(ctx, w, r, f) }); err != nil || !f.Complete {
		return f, err
	}
	return f, r.Seal(ctx, signer)
}
