package prism

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/need"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

// NeedPython skips where no Python runs in a sandbox. It passes over a version manager, which is slow to ask.
func NeedPython(t *testing.T) {
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err == nil {
		_, err = sandbox.Open(t.Context(), sandbox.Auto)
	}
	if err != nil {
		need.Skip(t, "no python3 in a sandbox: "+err.Error())
	}
	t.Setenv("PATH", filepath.Dir(string(python))+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

func terms(s settings) challenge.Terms {
	c := rules.DefaultChallenge()
	prism{}.Defaults(c)
	c.Settings = challenge.Settings(s)
	return challenge.Terms{Challenge: *c}
}

func bundle(pairs ...string) *submission.Submission {
	files := map[string][]byte{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = []byte(pairs[i+1])
	}
	return submission.NewBundle(kind, files)
}

func jobOf(t *testing.T, s settings, entries map[string]*submission.Submission) challenge.Job {
	job := challenge.Job{Terms: terms(s), Dir: t.TempDir(), Key: world.SeedKey(1), Package: func(id string) ([]byte, error) { return entries[id].Pack() }}
	job.Seats = []reward.Seat{{ID: reward.Baseline, Tasks: job.Pay.FullTasks}}
	for id := range entries {
		job.Seats = append(job.Seats, reward.Seat{ID: id, Tasks: job.Pay.FullTasks})
	}
	return job
}

func TestAdmission(t *testing.T) {
	two := func(manifest string) *submission.Submission {
		return bundle("architecture.py", "a", "training.py", "t", "m/a.py", "a", manifestFile, manifest)
	}
	for want, s := range map[string]*submission.Submission{
		"name prism": bundle("top/architecture.py", "a", "top/training.py", "t"),
		"name 7 1.5": two("\ufeffname: 7\r\nversion: 1.5\r\narchitecture:\r\n  entrypoint: ./m/a.py::make\r\ntokenizer: gpt2\r\n"),
		"name x 0.1": submission.NewBundle(kind, prism{}.Starter("x")),

		`no Python file "training.py"`: bundle("architecture.py", "a"),
		`no Python file "../a.py"`:     two("architecture: {entrypoint: ../a.py}"),
		"are one file":                 two("training: {entrypoint: architecture.py}"),
		"has an alias":                 two("a: &a [1]\nb: *a"),
		"write lines such as":          two("command: python3 model.py"),
		"leads out of the package":     two("command: [python3, /a.py]"),
		"no file of the package":       two("command: [./gone]"),
		"holds a NUL":                  two(`command: [python3, "\0"]`),
		"limit of 4":                   two(strings.Repeat("#", maxManifestBytes+1)),
		"no rules allow":               bundle("table", strings.Repeat("0", challenge.MaxPackageBytes)),
	} {
		p, err := prism{}.Admit(must(s.Pack()))
		got := "name " + p.Name + " " + p.Version
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add("command: [python3, model.py]")
	f.Add("training:\n  entrypoint: training.py::go\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := bundle("architecture.py", "a", "training.py", "t", manifestFile, text)
		if setCommand(s) == nil && (s.Command[0] == "" || strings.ContainsRune(strings.Join(s.Command, ""), 0)) {
			t.Errorf("it admits the command %q", s.Command)
		}
	})
}

func TestTermsThatAreRefused(t *testing.T) {
	for want, change := range map[string]func(*settings){
		"streams is 0":        func(s *settings) { s.Streams = 0 },
		"multiples of 128":    func(s *settings) { s.TrainBytes++ },
		"16 chunks for 256":   func(s *settings) { s.TrainBytes, s.HeldOutBytes = 128, 128 },
		"is not a digest":     func(s *settings) { s.Corpus = "corpus.txt" },
		"needs another file":  func(s *settings) { s.HeldOutCorpus = "sha256:" + strings.Repeat("0", 64) },
		"held_out_bytes is 1": func(s *settings) { s.HeldOutBytes = maxTextBytes },
	} {
		s := small
		change(&s)
		if _, err := (prism{}).Review(terms(s)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if (prism{}).Refuse(challenge.Machine{Live: true, Sandbox: sandbox.None}, terms(small)) == nil {
		t.Error("it would pay without a sandbox")
	}
}

func TestTheStarterBeatsTheBaselineAndARoundResumes(t *testing.T) {
	NeedPython(t)
	job := jobOf(t, small, map[string]*submission.Submission{"a": submission.NewBundle(kind, prism{}.Starter("a"))})
	first := must(prism{}.Measure(t.Context(), challenge.Machine{}, job))
	own, usual := first.Results["a"], first.Results[reward.Baseline]
	if usual.Mean() != score.One/2 || own.Mean() < usual.Mean()+job.Pay.Lead || own.Fault != "" {
		t.Errorf("it scores %v against %v: %s", own.Mean(), usual.Mean(), own.Fault)
	}
	job.Package = func(string) ([]byte, error) { return nil, errors.New("it is played again") }
	job.Seats[1].Tasks = 5
	again := must(prism{}.Measure(t.Context(), challenge.Machine{}, job))
	if !reflect.DeepEqual(again.Results["a"].Tasks, own.Tasks[:5]) || string(again.Detail) != string(first.Detail) {
		t.Errorf("resumed as a short seat, it gives %v", again.Results["a"])
	}
	job.Key = world.SeedKey(2)
	if _, err := (prism{}).Measure(t.Context(), challenge.Machine{}, job); err == nil {
		t.Error("a record of another text was used")
	}
	if r := must(readRecord("testdata", "record-v1")); r.Tasks[1] != 3*bit || r.Answered != 2 {
		t.Errorf("format 1 reads as %+v", r)
	}
}

func TestAFailureIsAScore(t *testing.T) {
	NeedPython(t)
	shell := func(script string) *submission.Submission {
		return bundle(manifestFile, "command: [sh, run.sh]", "run.sh", script)
	}
	entries := map[string]*submission.Submission{
		"it ended after 0 of 512":   shell("printf PRSM; echo secret >&2"),
		"(timed out) after 0":       shell("sleep 1000"),
		"4096 of its predictions":   shell("printf PRSM; cat /dev/zero"),
		"and the rules allow 1000":  shell(strings.Repeat("#", 1000)),
		"lacks its interpreter":     bundle(manifestFile, "command: [perl]"),
		"such as PyTorch":           bundle("architecture.py", "", "training.py", "", "torch.py", "raise ImportError"),
		"does not start with PRSM;": must(prism{}.Load("testdata/braggart")),
	}
	for want, entry := range entries {
		job := jobOf(t, settings{Streams: 8, TrainBytes: 2048, HeldOutBytes: 2048, Window: 2, PackageBytes: 1000}, map[string]*submission.Submission{"a": entry})
		if err := (prism{}).Fit(job.Terms, must(entry.Pack())); (err != nil) != (strings.Contains(want, "allow") || strings.Contains(want, "interpreter")) {
			t.Errorf("before %q, its miner is told %v", want, err)
		}
		if strings.Contains(want, "timed out") {
			job.Limits.TimeoutMS = 100
			stopped, stop := context.WithCancel(t.Context())
			killed := job
			killed.Package = func(id string) ([]byte, error) { stop(); return job.Package(id) }
			if _, err := (prism{}).Measure(stopped, challenge.Machine{}, killed); !errors.Is(err, context.Canceled) {
				t.Errorf("a round that is stopped gives %v", err)
			}
		}
		m := must(prism{}.Measure(t.Context(), challenge.Machine{}, job))
		if r := m.Results["a"]; r.Mean() != 0 || !strings.Contains(r.Fault, want) || strings.Contains(string(world.JSON(m)), "secret") {
			t.Errorf("it scores %v with %q, want %q", r.Mean(), r.Fault, want)
		}
	}
}

func TestPyTorch(t *testing.T) {
	prefix := os.Getenv("SKILLFOREST_TORCH")
	if prefix == "" {
		need.Skip(t, "SKILLFOREST_TORCH names no installation; make one with .ci/torch")
	}
	t.Setenv("PATH", filepath.Join(prefix, "bin")+string(filepath.ListSeparator)+os.Getenv("PATH"))
	NeedPython(t)
	job := jobOf(t, settings{Streams: 32, TrainBytes: 12 << 10, HeldOutBytes: 4 << 10, Window: 16, PackageBytes: 1 << 20}, map[string]*submission.Submission{
		"example": must(prism{}.Load("../../../../examples/prism")), "cheat": must(prism{}.Load("testdata/noncausal")),
	})
	m := must(prism{}.Measure(t.Context(), challenge.Machine{}, job))
	figure := func(id string, i int) float64 { return must(prism{}.Explain(job, m, id))[i].Value.(score.Rate).Float() }
	example, cheat := must(readRecord(job.Dir, "example")), must(readRecord(job.Dir, "cheat"))
	if fault := cmp.Or(example.Fault, cheat.Fault); fault != "" {
		t.Fatal(fault, example.Stderr, cheat.Stderr)
	}
	if train, heldOut := figure("example", 1), figure("example", 2); heldOut > 3 || train > 1.1*figure(reward.Baseline, 1) { // it takes a longer text to win
		t.Errorf("the example has %v bits per byte in training against the baseline's %v, and %v held out", train, figure(reward.Baseline, 1), heldOut)
	}
	if !strings.Contains(cheat.Stderr, "my loss is 0.000") || figure("cheat", 0) < 8 || m.Results["cheat"].Mean() != 0 {
		t.Errorf("a model that reads ahead has %v bits per byte, and says %q", figure("cheat", 0), cheat.Stderr)
	}
}
