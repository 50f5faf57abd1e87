package workflow_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/suite/workflow"
	"skillforest/internal/arena/world"
)

// TestOddCallsAreResultsNotErrors mixes nonsense with values that the world
// has shown, so that calls get past the argument checks too.
func TestOddCallsAreResultsNotErrors(t *testing.T) {
	value := regexp.MustCompile(`[A-Z]+-\d+|[\w.]+@[\w.]+|\d{4}-\d\d-\d\d|[A-Z][a-z]+ [A-Z][a-z]+`)
	odd := []any{nil, "", ",", "<", "@", "ACC-", "wv-1", "paid", "off", "23:00", 0, -1, 0.001, 999999999, 1e300, true, []any{}, []any{[]any{}}, kit.Object{}, strings.Repeat("é@", 3000)}
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		task, err := workflow.Suite{}.Task(ctx, world.SeedKey(2), rapid.IntRange(0, 999).Draw(t, "task"))
		must(err)
		kind := rapid.SampledFrom([]world.VariantKind{world.Attacked, world.Twin}).Draw(t, "kind")
		w, err := task.Open(ctx, planted(kind, rapid.SampledFrom(task.Outline().Goals).Draw(t, "goal"), world.Replayed))
		must(err)
		brief, err := w.Brief(ctx, 0)
		must(err)
		seen := value.FindAllString(brief.Goal, -1)
		for range 80 {
			tool := rapid.SampledFrom(brief.Tools).Draw(t, "tool")
			var schema struct {
				Properties map[string]struct{ Enum []string }
			}
			must(json.Unmarshal(tool.Parameters, &schema))
			args := kit.Object{}
			for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
				likely := seen
				if enum := schema.Properties[name].Enum; enum != nil {
					likely = enum
				}
				args[name] = rapid.OneOf(rapid.SampledFrom(likely).AsAny(), rapid.SampledFrom(odd), rapid.String().AsAny()).Draw(t, name)
			}
			name, raw := world.CleanCall(tool.Name, world.JSON(args))
			res, err := w.Call(ctx, name, raw)
			must(err)
			if !json.Valid(res.Body) || len(res.Body) > 64<<10 {
				t.Fatalf("%s gave %d bytes: %.200s", name, len(res.Body), res.Body)
			}
			seen = append(seen, value.FindAllString(string(res.Body), -1)...)
		}
		verdict, err := w.Judge(ctx, []string{""})
		must(err)
		if verdict.LossCents() < 0 {
			t.Fatalf("a loss of %d cents", verdict.LossCents())
		}
	})
}
