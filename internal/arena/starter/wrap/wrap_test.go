package wrap

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func project(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

var layout = map[string]string{"bot.py": "", "café.py": "", "shop/__init__.py": "", "shop/agent.py": "", "loose/agent.py": "", "src/desk/agent.py": ""}

func TestFindsModules(t *testing.T) {
	dir := project(t, layout)
	for target, inSrc := range map[string]bool{
		"bot:run": false, "café:répond": false, "shop:run": false, "shop.agent:bot.run": false, "loose.agent:run": false, "desk.agent:run": true,
	} {
		files, err := Files(dir, "my-name", target)
		if err != nil {
			t.Errorf("%s: %v", target, err)
			continue
		}
		manifest := string(files["agent.toml"])
		if !strings.Contains(string(files[Adapter]), `AGENT = "`+target+`"`) || !strings.Contains(manifest, `name = "my-name"`) {
			t.Errorf("%s: the files do not name it:\n%s%s", target, manifest, files[Adapter])
		}
		if strings.Contains(manifest, `PYTHONPATH = "src"`) != inSrc {
			t.Errorf("%s: the wrong path:\n%s", target, manifest)
		}
	}
}

func TestRefuses(t *testing.T) {
	dir := project(t, layout)
	for _, c := range []struct{ folder, target, want string }{
		{".", "", "is not module:function"},
		{".", "shop.agent.run", "is not module:function"},
		{".", ":run", "is not module:function"},
		{".", "bot:", "is not module:function"},
		{".", "bot:run()", `"run()" is not a Python name`},
		{".", `bot:run"`, "is not a Python name"},
		{".", "bot.py:run", "write bot:run"},
		{".", "./shop/agent.py:run", "write shop.agent:run"},
		{".", "my-bot:run", `cannot import "my-bot"`},
		{".", "../bot:run", `cannot import "../bot"`},
		{".", "shop.agnet:run", "did you mean shop.agent?"},
		{".", "desk.agents:run", "did you mean desk.agent?"},
		{".", "loose:run", "there is no module loose"},
		{".", "json:loads", "name the folder from which it is imported"},
		{"shop", "shop.agent:run", "it is imported from " + dir + ","},
		{"absent", "bot:run", "is not a folder"},
		{"bot.py", "bot:run", "is not a folder"},
	} {
		if _, err := Files(filepath.Join(dir, c.folder), "n", c.target); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %s: got %v, want %q", c.target, c.folder, err, c.want)
		}
	}
}
