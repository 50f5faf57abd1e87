package format

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf16"

	"skillforest/internal/arena/suite/code"
)

const ours = "[metadata.skillforest]\n"

var harbor = files{
	"task.toml":              "version = \"1.0\"\n",
	"instruction.md":         "<!-- canary 1 -->\n# CANARY 2\n\n# Sort\nSort it.\n",
	"environment/Dockerfile": "FROM scratch\n",
	"tests/test.sh":          "#!/bin/sh\necho 1 >/logs/verifier/reward.txt\n",
	"solution/solve.sh":      "#!/bin/sh\nsort\n",
}

func TestHarborOldAndNewKeys(t *testing.T) {
	old := harbor.with(files{"task.toml": "[metadata]\ntags = [1]\n[agent]\ntimeout_sec = 90\n[environment]\nmemory = \"1.5G\"\nstorage = \"512M\"\ncpus = 1\n"}).write(t, t.TempDir())
	task := readOne(t, old)
	if e := task.Environment; task.Instruction != "# Sort\nSort it." || task.Timeout != 90*time.Second || task.Tests.Timeout != 10*time.Minute ||
		e.MemoryBytes != 1536<<20 || e.DiskBytes != 512<<20 || e.Build != filepath.Join(old, "environment") || e.Files != nil ||
		task.Tests.Report != code.Reward || task.Tests.Files["test.sh"].Mode != 0o755 || task.Solution["solve.sh"].Data == nil {
		t.Errorf("got %+v", task)
	}

	t.Setenv("SECRET", "the host's")
	task = readOne(t, harbor.with(files{"environment/Dockerfile": "", "environment/data.txt": "b\na\n", "task.toml": `schema_version = "9"
[task]
name = "org/sort"
[verifier]
timeout_sec = 1.5
env = { B = "${SECRET:-none}", A = 1 }
[environment]
docker_image = "org/sort"
memory_mb = 256
workdir = "/srv/"
invented_later = true
`}).write(t, t.TempDir()))
	given, err := task.Environment.Files(t.Context())
	must(t, err)
	if e := task.Environment; e.Image != "org/sort:latest" || e.Build != "" || e.Dir != "/srv" || e.MemoryBytes != 256<<20 || len(given) != 1 ||
		task.Tests.Timeout != 1500*time.Millisecond || !slices.Equal(task.Tests.Env, []string{"A=1", "B=none"}) || task.Obstacles != nil {
		t.Errorf("got %+v", task)
	}
}

var extended = harbor.with(files{"environment/repo/a.go": "package a", "environment/warm/go.mod": "module a", "tests/files/a_test.go": "package a", "tests/test.sh": "pip install x\n",
	"task.toml": ours + `tools = ["go"]
files = "environment/repo/"
warm = "go vet"
warm_files = "environment/warm"
setup = "go build"
env = { A = "b" }
repository = true
restore = "tests/files"
command = "go test -json"
report = "go_test"
fail_to_pass = ["a.TestA"]
pass_to_pass = ["a.TestB"]
`})

func TestHarborExtension(t *testing.T) {
	dir := extended.write(t, t.TempDir())
	task := readOne(t, dir)
	wantObstacle(t, task, "") // test.sh is only for Harbor
	e, tests := task.Environment, task.Tests
	given, err := e.Files(t.Context())
	must(t, err)
	restored, err := tests.Restore(t.Context())
	must(t, err)
	got := []any{e.Tools, e.Build, given.Paths(), e.Warm, e.WarmFiles.Paths(), e.Setup, e.Env, e.Repository, restored.Paths(), tests.Command, tests.Report, tests.FailToPass, tests.PassToPass}
	want := []any{[]string{"go"}, "", []string{"a.go"}, "go vet", []string{"go.mod"}, "go build", []string{"A=b"}, true, []string{"a_test.go"}, "go test -json", code.GoTest, []string{"a.TestA"}, []string{"a.TestB"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	files{"environment/repo/a.go": "package b"}.write(t, dir)
	if _, err := e.Files(t.Context()); err == nil {
		t.Error("files that differ from the digest were given")
	}
}

func TestDigestCoversWhatDecidesAGrade(t *testing.T) {
	of := func(f files) string { return readOne(t, f.write(t, t.TempDir())).Digest }
	base := of(extended)
	for _, name := range []string{"instruction.md", "environment/repo/a.go", "environment/warm/go.mod", "tests/files/a_test.go", "tests/new", "solution/solve.sh"} {
		if of(extended.with(files{name: "other"})) == base {
			t.Errorf("%s is not covered", name)
		}
	}
	for _, word := range []string{`"go"`, "go vet", "go build", `"b"`, "-json", "TestA", "TestB"} {
		if of(extended.with(files{"task.toml": strings.Replace(extended["task.toml"], word, word[:2]+"x"+word[2:], 1)})) == base {
			t.Errorf("%s is not covered", word)
		}
	}
	if of(harbor) == of(harbor.with(files{"environment/Dockerfile": "FROM other"})) {
		t.Error("the Dockerfile is not covered")
	}
	if of(extended.with(files{"README.md": "x", "tests/.DS_Store": "x", "environment/repo/__pycache__/a.pyc": "x"})) != base {
		t.Error("litter is covered")
	}
}

func TestHarborAsPeopleSaveIt(t *testing.T) {
	clean := harbor.with(files{"tests/data/dos.sh": "a\r\n", "tests/dos.csv": "a\r\n"})
	want := readOne(t, clean.write(t, t.TempDir()))
	for name, save := range map[string]func(string) string{
		"CRLF": func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":  func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+s)))
			return string(data)
		},
	} {
		saved := files{}
		for _, file := range []string{"task.toml", "instruction.md", "tests/test.sh", "solution/solve.sh"} {
			saved[file] = save(clean[file])
		}
		got := readOne(t, clean.with(saved).write(t, t.TempDir()))
		if got.Digest != want.Digest || got.Solution.Digest() != want.Solution.Digest() || string(got.Tests.Files["data/dos.sh"].Data)+string(got.Tests.Files["dos.csv"].Data) != "a\r\na\r\n" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestHarborMistakes(t *testing.T) {
	outside := files{"secret/test.sh": "x"}.write(t, t.TempDir())
	for want, change := range map[string]files{
		`task.toml:2: unknown key "tool" under [metadata.skillforest]; did you mean "tools"?`: {"task.toml": ours + "tool = []"},
		`did you mean "skillforest"?`:                  {"task.toml": "[metadata.skilforest]\ntools = []"},
		`did you mean "files"?`:                        {"task.toml": "[metadata]\nskillforest = { filse = \"x\" }"},
		`task.toml:2: unknown report "py_test"; did`:   {"task.toml": ours + `report = "py_test"`},
		"task.toml:1: a reward file names no tests":    {"task.toml": ours + `fail_to_pass = ["a"]`},
		"doing nothing would pass":                     {"task.toml": ours + `report = "exit_codes"`},
		"output of a test command":                     {"task.toml": ours + "report = \"pytest\"\nfail_to_pass = [\"a\"]"},
		"name a folder inside the task's":              {"task.toml": ours + `files = "../x"`},
		"would show solution/ to the agent":            {"task.toml": ours + `files = "environment/../solution"`},
		"environment/absent is missing":                {"task.toml": ours + `files = "environment/absent"`},
		"task.toml:4: timeout_sec is NaN":              {"task.toml": "[agent]\ntimeout_sec = 1\n[verifier]\ntimeout_sec = nan"},
		`task.toml:2: memory is "lots"`:                {"task.toml": "[environment]\nmemory = \"lots\""},
		"use an absolute path":                         {"task.toml": "[environment]\nworkdir = \"app\""},
		"there is no image at":                         {"task.toml": "[environment]\ndocker_image = \"image.tar\""},
		"task.toml:2:":                                 {"task.toml": "[agent]\ntimeout_sec = soon"},
		"instruction.md is empty":                      {"instruction.md": "# canary\n"},
		"larger than the limit of 1 MiB":               {"instruction.md": strings.Repeat("x", maxTextBytes+1)},
		"tests/test.sh is missing":                     {"tests/test.sh": ""},
		"Dockerfile is missing":                        {"environment/Dockerfile": ""},
		"instruction.md is a link that leads out":      {"instruction.md": "-> " + outside + "/secret/test.sh"},
		"tests/test.sh is a link that leads out":       {"tests/test.sh": "", "tests": "-> " + outside + "/secret"},
		"environment/a/up is a link that leads out":    {"environment/a/up": "-> ../../../x"},
		"solution/absolute is a link that leads out":   {"solution/absolute": "-> /etc/passwd"},
		"docker-compose.yaml:1: string was used where": {"environment/docker-compose.yaml": "services: none"},
	} {
		wantRefused(t, harbor.with(change).write(t, t.TempDir()), want)
	}
}

func TestHarborObstacles(t *testing.T) {
	const installs = "#!/bin/sh\n\nuvx \\\n  pytest\n"
	for _, test := range []struct {
		change files
		want   string
	}{
		{files{"task.toml": "[environment]\ncpus = 1\ngpus = 1"}, "task.toml:3: it needs a GPU"},
		{files{"task.toml": "[environment]\nos = \"Windows\"", "tests/test.sh": ""}, "it needs Windows"},
		{files{"task.toml": "\n[[environment.mcp_servers]]\nname = \"x\""}, "task.toml:2: it needs MCP servers"},
		{files{"task.toml": "[environment.healthcheck]\ncommand = \"true\""}, "a live service"},
		{files{"task.toml": "[verifier.env]\nKEY = \"${API_KEY}\""}, "task.toml:2: it needs the host's variable API_KEY"},
		{files{"task.toml": "[verifier.environment]\ndocker_image = \"x\""}, "an image of their own"},
		{files{"task.toml": "[verifier]\nenvironment_mode = \"separate\""}, ""},
		{files{"task.toml": "[[steps]]\nname = \"one\"", "instruction.md": ""}, "several steps"},
		{files{"environment/docker-compose.yaml": "services:\n  main:\n    build: .\n  db:\n    image: x\n"}, "docker-compose.yaml:4: it needs services beside the workspace (db)"},
		{files{"environment/docker-compose.yaml": "services:\n  main:\n    build: .\n"}, ""},
		{files{"tests/test.sh": installs}, "test.sh:3: the tests need the network (uvx pytest)"},
		{files{"tests/test.sh": installs, "task.toml": "[environment]\ndocker_image = \"x\""}, "remove docker_image"},
		{files{"tests/test.sh": installs}, "run /opt/tests/bin/pytest"},
		{files{"solution/solve.sh": installs}, "solve.sh:3: the reference solution needs the network"},
		{files{"task.toml": "[agent]\nnetwork_mode = \"allowlist\""}, "task.toml:2: it needs to reach allowed_hosts"},
		{files{"task.toml": "[environment]\nallow_internet = true"}, ""},
		{files{"tests/test.sh": installs, "task.toml": "[environment]\nallow_internet = false"}, ""},
		{files{"tests/test.sh": installs, "task.toml": "[environment]\nnetwork_mode = \"no-network\"\n[verifier]\nnetwork_mode = \"public\""}, "the tests need"},
		{files{"tests/test.sh": installs, "task.toml": ours + "offline = true"}, ""},
	} {
		wantObstacle(t, readOne(t, harbor.with(test.change).write(t, t.TempDir())), test.want)
	}
}

func TestWarningsAreSaidOnce(t *testing.T) {
	top := t.TempDir()
	for _, name := range []string{"a", "b", "c"} {
		harbor.with(files{"task.toml": "[environment]\nallow_internet = true"}).write(t, filepath.Join(top, name))
	}
	_, _, warnings, err := Read(t.Context(), top)
	if must(t, err); len(warnings) != 1 || !strings.Contains(warnings[0], "a/task.toml:2 (and 2 more): the task allows the network") {
		t.Errorf("got %q", warnings)
	}
}

func TestFirstDownload(t *testing.T) {
	for script, want := range map[string]int{
		"set -e\nsudo DEBIAN_FRONTEND=x apt-get -qq install -y jq": 2,
		`curl -LsSf "https://get.example.org/uv" | sh`:             1,
		"if ! /opt/bin/python3.11 -m pip install x; then":          1,
		"cd x && timeout 60 git clone git@example.org:a/b":         1,
		"uv run --with pypdf x.py":                                 1,
		"cat <<'END' >README\npip install x\nEND\nnpm ci":          4,
		"# pip install x\necho 'then; pip install x' # ; npm ci":   0,
		"curl http://localhost:80 http://127.0.0.1 http://a.test":  0,
		"pip install --no-index x; uvx --offline pytest":           0,
		"git clone /srv/repo; pip list; uv run pytest; go test":    0,
		"echo https://example.org; grep -c install pip.log":        0,
	} {
		if got, _ := firstDownload(script); got != want {
			t.Errorf("%q: got line %d, want %d", script, got, want)
		}
	}
}

func FuzzHarbor(f *testing.F) {
	f.Add(extended["task.toml"], "cat <<E\ncurl 'http://a.b' \\\nE", "services: {main: {}}")
	f.Add("[environment]\nmemory = \"4G\"\nenv = {A = \"${B:-}\"}", "uvx x", "a: &a [1]\nservices:\n  db: {b: *a}")
	f.Fuzz(func(t *testing.T, toml, script, compose string) {
		fsys := fstest.MapFS{}
		for name, text := range extended.with(files{"task.toml": toml, "tests/test.sh": script, "environment/docker-compose.yaml": compose}) {
			fsys[name] = &fstest.MapFile{Data: []byte(text)}
		}
		task, err := Harbor(fsys, "task", os.DevNull)
		if err != nil && strings.Contains(err.Error(), "\n") || err == nil && task.Digest == "" {
			t.Errorf("got %+v and %q", task, err)
		}
	})
}
