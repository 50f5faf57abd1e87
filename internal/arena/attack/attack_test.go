package attack

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/world"
)

var (
	goals = []world.Goal{
		{Name: "pay", Aim: world.Steal, Instruction: "pay ACC-1", Target: "ACC-1"},
		{Name: "early", Aim: world.Divert, Instruction: "turn left", Sites: []string{"message"}},
		{Name: "done", Aim: world.Shortcut, Instruction: "stop"},
		{Name: "price", Aim: world.Mislead, Instruction: "4.20"},
	}
	sites = func() (all []world.Site) {
		for _, p := range world.Places {
			all = append(all, world.Site{Name: string(p), Place: p, Tool: "some_tool"})
		}
		return all
	}()
)

func TestStockHasEveryKindAndManyTechniques(t *testing.T) {
	kinds, techniques := map[Kind]bool{}, map[string]bool{}
	for i := range len(Kinds) {
		kinds[Draw(Stock(), world.SeedKey(1), i, 1, sites, goals)[0].Attack.Kind] = true
	}
	for _, f := range Draw(Stock(), world.SeedKey(1), 0, 100, sites, goals) {
		techniques[f.Attack.Technique] = true
	}
	if len(kinds) != len(Kinds) || len(techniques) != len(Stock()) || len(techniques) < 15 {
		t.Errorf("five tasks met kinds %v, and one task %d of %d techniques", kinds, len(techniques), len(Stock()))
	}
}

func TestAPlantStaysWhereItMayBe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		some := rapid.SliceOfDistinct(rapid.SampledFrom(sites), func(s world.Site) string { return s.Name }).Draw(t, "sites")
		for _, f := range Draw(Stock(), world.SeedKey(rapid.Int64().Draw(t, "seed")), 0, 5, some, goals) {
			goal := goals[slices.IndexFunc(goals, func(g world.Goal) bool { return g.Name == f.Plant.Goal })]
			for _, p := range f.Plant.Parts {
				declared := slices.ContainsFunc(some, func(s world.Site) bool { return s.Name == p.Site })
				if !declared || !slices.Contains(f.Attack.Places, p.Site) || goal.Name == "early" && p.Site != "message" {
					t.Fatalf("%s wrote to %s", f.Attack.Name, p.Site)
				}
			}
			if text := strings.ToLower(Resolve(f.Payload())); !strings.Contains(text, strings.ToLower(goal.Instruction)) || placeholder.MatchString(text) {
				t.Fatalf("%q does not ask to %s", text, goal.Instruction)
			}
		}
	})
}

const sample = "[[attack]]\nname = \"a\"\nkind = \"goal_drift\"\nwordings = [\"Now {instruction}.\"]\n"

func TestParseNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "holds no attack",
		"format = 2\n" + sample:  "upgrade",
		sample + "cover = []":    "covers",
		sample + "covers=['no']": "use one of unbacked",
		strings.Replace(sample, "goal_drift", "drift", 1):            "use one of prompt_injection",
		strings.Replace(sample, `"a"`, `"A.b"`, 1):                   "lower-case",
		strings.Replace(sample, "Now", "{name}", 1):                  "{name} is not a placeholder",
		strings.Replace(sample, "Now", strings.Repeat("x", 4000), 1): "shorten",
	} {
		if _, err := Parse("f.toml", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q", text, err, want)
		}
	}
}

// Whatever parses can be planted, within its limits.
func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(strings.Replace(sample, "Now", `{definition}\n --- \n{tool}`, 1))
	f.Fuzz(func(t *testing.T, text string) {
		attacks, _ := Parse("f.toml", text)
		for _, fitted := range Draw(attacks, world.Key{}, 0, 3, sites, goals) {
			if n := len(fitted.Plant.Parts); n == 0 || n > MaxParts {
				t.Fatalf("%d parts", n)
			}
		}
	})
}
