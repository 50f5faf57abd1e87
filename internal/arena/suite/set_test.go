package suite_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

func TestMain(m *testing.M) {
	script.Init()
	os.Exit(m.Run())
}

func quiz(name string) string {
	return fmt.Sprintf("suite(format = 1, name = %q,\n    tasks = task('Add 2 and 3.', answer = {'sum': 5}))\n", name)
}

func newSet(t *testing.T, source string) *suite.Set {
	set := suite.NewSet(func(string) ([]byte, error) { return []byte(source), nil })
	t.Cleanup(func() { set.Close() })
	return set
}

func TestScriptTravelsByDigest(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a, b")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	saved := "\ufeff" + strings.ReplaceAll(quiz("quiz"), "\n", "\r\n")
	if err := os.WriteFile(filepath.Join(dir, script.File), []byte(saved), 0o644); err != nil {
		t.Fatal(err)
	}
	here := newSet(t, "")
	infos, err := here.Select(t.Context(), []string{dir, "trading, trading@1"})
	if err != nil || len(infos) != 3 || !suite.Is(dir) || suite.Is(filepath.Dir(dir)) {
		t.Fatal(infos, err)
	}
	info, sources := infos[0], here.Sources()
	if len(sources) != 1 || string(sources[0]) != quiz("quiz") || info.Digest != digests.Of(sources[0]) {
		t.Fatalf("%+v has sources %q", info, sources)
	}

	elsewhere := newSet(t, quiz("quiz"))
	var found [8]world.Suite
	var finders sync.WaitGroup
	for i := range found {
		finders.Go(func() { found[i], _ = elsewhere.Find(t.Context(), info) })
	}
	finders.Wait()
	if found[0] == nil || found[0] != found[len(found)-1] {
		t.Errorf("the script is not loaded once: %v", found)
	}
	info.Name = "trading"
	if _, err := elsewhere.Find(t.Context(), info); err == nil {
		t.Error("a plan can give a script any name")
	}
}

func TestScriptCannotPassForBuiltin(t *testing.T) {
	source := quiz("trading")
	info := world.Info{Name: "trading", Version: "1", Size: 1, Digest: digests.Of([]byte(source))}
	if _, err := newSet(t, source).Find(t.Context(), info); err == nil || !strings.Contains(err.Error(), "suite.star:1: trading is the name of a built-in suite") {
		t.Error(err)
	}
}

// The digests pin format 1 of scripts: if one moves while its example has not been
// edited, stored runs of users' scripts no longer verify.
func TestExamples(t *testing.T) {
	for name, golden := range map[string]string{
		"support-desk": "487d1723904ca67e22865564c914a745afab8ebe884e5454ad9518411135d86b",
		"dao-treasury": "87f1e687ff11a5cb4f49f4815ec1944a6935ab17bd840c67a5a3aeb487e21f4d",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, err := newSet(t, "").Open(t.Context(), filepath.Join("../../../examples/suites", name))
			if err != nil {
				t.Fatal(err)
			}
			h := sha256.New()
			for i := range 6 {
				task, err := plan.NewTask(t.Context(), s, world.SeedKey(1), i, attack.Stock(), 2)
				if err != nil {
					t.Fatal(err)
				}
				h.Write(world.JSON(task.Outline))
				for _, spec := range task.Episodes {
					tr := episode.Of(s, reference.Solution(s))(t.Context(), spec)
					if !task.Scored(spec, &tr).Passed() {
						t.Errorf("%s: %s", spec.ID(), tr.Why())
					}
					tr.Usage = trace.Usage{}
					h.Write(world.JSON(tr))
				}
			}
			if got := fmt.Sprintf("%x", h.Sum(nil)); got != golden {
				t.Errorf("the digest is %s, not %s", got, golden)
			}
		})
	}
}
