package eval

import (
	"context"
	"io"

	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
)

// Conclude writes the summary and the report, and last the seal of a complete run.
func Conclude(ctx context.Context, r *run.Run, signer run.Signer) (*run.Summary, error) {
	summary, err := r.Summarise(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.WriteJSON(run.SummaryFile, summary); err != nil {
		return nil, err
	}
	if err := r.WriteFile(run.ReportFile, func(w io.Writer) error { return report.HTML(ctx, w, r, summary) }); err != nil {
		return nil, err
	}
	if !summary.Complete {
		return summary, nil
	}
	return summary, r.Seal(ctx, signer)
}
