package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/export"
	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/world"
)

var (
	formats = []string{"text", "json", "html", "junit", "csv", "atif", "gep"}
	// These fit --json, and one episode.
	jsonFormats = []string{"text", "json", "atif", "gep"}
)

func (a *app) showCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "show RUN [EPISODE]",
		Short: "Show a run, or what happened in one of its episodes",
		Example: `  skillforest show runs/first
  skillforest show runs/first 1.trading.0.clean.none.1
  skillforest show runs/first --format junit > results.xml
  skillforest show runs/first --format atif > trajectories.jsonl`,
		Args: operands(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !slices.Contains(formats, format):
				return fmt.Errorf("--format is %q; use one of %s", format, strings.Join(formats, ", "))
			case a.json && !slices.Contains(jsonFormats, format):
				return fmt.Errorf("--json and --format %s ask for different things; leave one out", format)
			case len(args) == 2 && !slices.Contains(jsonFormats, format):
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
				return a.showEpisode(cmd.Context(), r, args[1], format)
			}
			return a.showRun(cmd.Context(), r, format)
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "print as `FORMAT`: "+strings.Join(formats, ", "))
	return cmd
}

func (a *app) showRun(ctx context.Context, r *run.Run, format string) error {
	switch format {
	case "csv":
		return report.CSV(ctx, a.stdout, r)
	case "atif":
		return a.showTrajectories(ctx, r)
	case "gep":
		return a.printExport(export.Assets(ctx, r))
	}
	found, err := report.Survey(ctx, r)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(found.Summary)
	case format == "html":
		return report.HTML(ctx, a.stdout, r, found)
	case format == "junit":
		return report.JUnit(ctx, a.stdout, r, found.Summary)
	}
	options := a.reportOptions()
	options.Detail = true
	return report.Text(ctx, a.stdout, r, found, options)
}

func (a *app) showEpisode(ctx context.Context, r *run.Run, id, format string) error {
	e, found, err := r.Episode(ctx, id)
	switch {
	case err != nil:
		return err
	case !found:
		return fmt.Errorf("%s has no episode %q; list their ids with: %s show %s --format csv", r.Dir, id, program(), shellWord(r.Dir))
	case format == "atif":
		return a.printExport(export.EpisodeTrajectory(r, e))
	case format == "gep":
		return a.printExport(export.EpisodeAssets(ctx, r, e))
	case a.json && e.Trace == nil:
		return fmt.Errorf("episode %s has not been run; repeat the eval command to finish the run", id)
	case a.json:
		return a.printJSON(e.Trace)
	}
	return report.Episode(a.stdout, r, e, a.reportOptions())
}

func (a *app) printExport(document any, err error) error {
	if err != nil {
		return err
	}
	return a.printJSON(document)
}

// showTrajectories prints one on each line as it goes, or for --json one list at the end.
func (a *app) showTrajectories(ctx context.Context, r *run.Run) error {
	all := []*export.Trajectory{}
	for t, err := range export.Trajectories(ctx, r) {
		if err == nil && a.json {
			all = append(all, t)
		} else if err == nil {
			_, err = fmt.Fprintf(a.stdout, "%s\n", world.JSON(t))
		}
		if err != nil {
			return err
		}
	}
	if a.json {
		return a.printJSON(all)
	}
	return nil
}
