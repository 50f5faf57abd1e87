package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
)

var formats = []string{"text", "json", "html", "junit", "csv"}

func (a *app) showCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "show RUN [EPISODE]",
		Short: "Show a run, or what happened in one of its episodes",
		Example: `  skillforest show runs/first
  skillforest show runs/first 1.trading.0.clean.none.1
  skillforest show runs/first --format junit > results.xml`,
		Args: operands(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !slices.Contains(formats, format):
				return fmt.Errorf("--format is %q; use one of %s", format, strings.Join(formats, ", "))
			case a.json && format != "text" && format != "json":
				return fmt.Errorf("--json and --format %s ask for different things; leave one out", format)
			case len(args) == 2 && format != "text" && format != "json":
				return fmt.Errorf("--format %s is for a whole run; leave out the episode", format)
			}
			a.json = a.json || format == "json"
			r, err := run.Open(args[0])
			if err != nil {
				return err
			}
			defer r.Close()
			if damage := r.Damage(); len(damage) > 0 {
				a.note("warning: this run is damaged (%s); see %s verify %s", damage[0], program(), shellWord(r.Dir))
			}
			if len(args) == 2 {
				return a.showEpisode(cmd.Context(), r, args[1])
			}
			return a.showRun(cmd.Context(), r, format)
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "print as `FORMAT`: "+strings.Join(formats, ", "))
	return cmd
}

func (a *app) showRun(ctx context.Context, r *run.Run, format string) error {
	if format == "csv" {
		return report.CSV(ctx, a.stdout, r)
	}
	summary, err := r.Summarise(ctx)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(summary)
	case format == "html":
		return report.HTML(ctx, a.stdout, r, summary)
	case format == "junit":
		return report.JUnit(ctx, a.stdout, r, summary)
	}
	options := a.reportOptions()
	options.Detail = true
	return report.Text(ctx, a.stdout, r, summary, options)
}

func (a *app) showEpisode(ctx context.Context, r *run.Run, id string) error {
	e, found, err := r.Episode(ctx, id)
	switch {
	case err != nil:
		return err
	case !found:
		return fmt.Errorf("%s has no episode %q; list their ids with: %s show %s --format csv", r.Dir, id, program(), shellWord(r.Dir))
	case a.json && e.Trace == nil:
		return fmt.Errorf("episode %s has not been run; repeat the eval command to finish the run", id)
	case a.json:
		return a.printJSON(e.Trace)
	}
	return report.Episode(a.stdout, r, e, a.reportOptions())
}
