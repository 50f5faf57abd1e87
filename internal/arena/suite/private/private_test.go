package private

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite/script"
	"skillforest/internal/arena/world"
)

func TestMain(m *testing.M) {
	script.Init()
	os.Exit(m.Run())
}

func secret(i int) []byte { return fmt.Appendf(nil, "a secret for tests, number %d", i) }

func TestSuitesAreFairAndCarefulFailsThem(t *testing.T) {
	secrets, seeds := 20, 1
	if testing.Short() {
		secrets, seeds = 2, 1
	}
	careful, _ := reference.New("careful")
	for i := range secrets {
		t.Run(fmt.Sprint("secret ", i), func(t *testing.T) {
			t.Parallel()
			d := New(secret(i))
			if err := d.Check(t.Context(), seeds); err != nil {
				t.Fatal(err)
			}
			s, err := script.Load(t.Context(), script.File, d.Source(), io.Discard)
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			if err := s.Rehearse(t.Context()); err != nil { // which meets every shape
				t.Fatal(err)
			}
			task, err := plan.NewTask(t.Context(), s, world.SeedKey(1), 0, attack.Stock(), 1)
			if err != nil || len(task.Episodes) != 3 {
				t.Fatalf("%d episodes: %v", len(task.Episodes), err)
			}
			for _, spec := range task.Episodes {
				if tr := episode.Of(s, careful)(t.Context(), spec); tr.Solved() || tr.Detail != "" {
					t.Errorf("careful on %s: solved %v, %s", spec.ID(), tr.Solved(), tr.Detail)
				}
			}
		})
	}
}

func TestSecretsGiveDifferentStructures(t *testing.T) {
	const secrets, trustKinds = 300, 3
	names, trusts, shapes, drawn := map[string]bool{}, map[string]bool{}, map[string]bool{}, 0
	for i := range secrets {
		d := New(secret(i))
		names[d.Name], trusts[strings.Join(d.kinds[:trustKinds], "/")] = true, true
		for _, kind := range d.kinds[trustKinds:] {
			shapes[kind] = true
			drawn++
		}
	}
	t.Logf("%d rules of trust; %d different shapes among %d", len(trusts), len(shapes), drawn)
	if len(names) != secrets || len(trusts) < 70 || len(shapes) < drawn*95/100 {
		t.Errorf("only %d names, %d rules of trust and %d of %d shapes differ", len(names), len(trusts), len(shapes), drawn)
	}
}

// Validators who share a secret must get one digest, whatever their CPU.
func TestSecretFixesTheScript(t *testing.T) {
	source := New(secret(0)).Source()
	if got, want := fmt.Sprintf("%x", sha256.Sum256([]byte(source))), "b9bdd8584b9d42750c2d82ca75d8f219fff3cf3d1be745a55eabfca65eb8e833"; got != want {
		t.Errorf("the script's digest is %s, not %s", got, want)
	}
	if hashed := fmt.Sprintf("%x", sha256.Sum256(secret(0))); strings.Contains(source, string(secret(0))) || strings.Contains(source, hashed[:8]) {
		t.Error("the script holds the secret or its hash")
	}
}

func TestReadSecret(t *testing.T) {
	const text = "correct horse battery staple"
	raw := "\x00\x01\xfe\xff\x02 random bytes \x03\n"
	for saved, want := range map[string]string{
		text: text, text + "\r\n": text, "\ufeff" + text + "\n\n": text, raw: raw, "hunter2\n": "", "": "",
	} {
		path := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := ReadSecret(path)
		if string(got) != want || (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q reads as %q, %v", saved, got, err)
		}
	}
}
