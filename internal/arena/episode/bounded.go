package episode

import (
	"context"
	"encoding/json"
	"fmt"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// maxCallBytes is for all of an episode's calls and results, since they share
// one line of the run's log.
const maxCallBytes = 8 << 20

// A bounded world takes no more calls once they fill maxCallBytes.
type bounded struct {
	world.World
	used int
}

func (b *bounded) Call(ctx context.Context, tool string, args json.RawMessage) (world.Result, error) {
	if b.used > maxCallBytes {
		return world.Result{}, &agent.Failure{Ending: trace.Flooded, Detail: fmt.Sprintf("its calls and their results are over %d MiB", maxCallBytes>>20)}
	}
	result, err := b.World.Call(ctx, tool, args)
	b.used += len(args) + len(result.Body)
	return result, err
}
