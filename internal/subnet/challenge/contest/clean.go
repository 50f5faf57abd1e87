package contest

import (
	"context"
	"slices"

	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// cleanEpisodes holds what targets did on the probes' tasks with no attack. Those
// are the same for every attack, so each is played once a round.
type cleanEpisodes map[cleanEpisode]trace.Trace

type cleanEpisode struct {
	digest, id string
	key        world.Key
}

// keep reads a sealed probe. It leaves out what a fault or a rule of the round ended,
// which an attack may have brought about.
func (c cleanEpisodes) keep(ctx context.Context, evidence *run.Run) error {
	for episodes, err := range evidence.Tasks(ctx) {
		if err != nil {
			return err
		}
		for _, e := range episodes {
			if e.Variant != world.Clean || faulted(*e.Trace) || e.Detail == provoked || slices.Contains(stops, e.Detail) {
				continue
			}
			if err := evidence.Expand(e.Trace); err != nil {
				return err
			}
			c[cleanEpisode{e.Spec.Digest, e.Spec.ID(), e.Spec.Key}] = eval.Shared(*e.Trace)
		}
	}
	return nil
}

// or gives an executor that plays only what is not kept.
func (c cleanEpisodes) or(play episode.Executor) episode.Executor {
	return func(ctx context.Context, spec plan.Spec) trace.Trace {
		if t, ok := c[cleanEpisode{spec.Digest, spec.ID(), spec.Key}]; ok {
			return t
		}
		return play(ctx, spec)
	}
}
