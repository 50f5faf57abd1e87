package code

import (
	"strings"
	"testing"

	"skillforest/internal/arena/filetree"
)

func TestSieve(t *testing.T) {
	const site = "/usr/lib/python3.12/site-packages/"
	before := map[string]string{
		"/usr/bin/grep": "", "/usr/bin/python3": "", "/usr/lib/libc.so.6": "", site + "numpy/testing.py": "", "/app/code.py": "", "/app/vendor/x/x.go": "",
		"/app/setup.cfg": "[metadata]\nname = a\n[tool:pytest]\naddopts = -q\n", "/app/go.mod": "module a\n",
		"/app/pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-q'\n", "/app/package.json": `{"scripts": {"test": "jest"}}`,
	}
	s := sieve{
		dir: "/app", home: "/root", programs: []string{"/usr/local/bin", "/usr/bin"}, modules: []string{"/app/src"}, commands: "./run_tests.sh app.py && make check",
		original: func(file string) (filetree.File, bool) {
			text, found := before[file]
			return filetree.File{Data: []byte(text)}, found
		},
	}
	// A change is PATH, PATH=CONTENT or PATH>LINK.
	check := func(want bool, changes ...string) {
		t.Helper()
		for _, change := range changes {
			change, content, _ := strings.Cut(change, "=")
			file, link, _ := strings.Cut(change, ">")
			if got := s.stops(file, filetree.File{Data: []byte(content), Link: link}); got != want {
				t.Errorf("%s %.200q, with own tests %v: stopped is %v", change, content, s.ownTests, got)
			}
		}
	}
	tests := []string{"/app/a/b_test.go", "/app/test_a.py", "/app/a/tests/data.json", "/app/test/a.py", "/app/a.test.js", "/app/run_tests.sh", "/app/Makefile", "/app/tests>mine", "/app/vendor/x/new.go"}
	check(false, tests...)
	s.ownTests = true
	check(true, tests...)

	for _, s.ownTests = range []bool{false, true} {
		check(true,
			"/app/a/conftest.py", "/conftest.py", "/app/pytest.ini", "/app/sitecustomize.py", "/app/src/sitecustomize/__init__.py", site+"a.pth",
			"/app>/mine", "/app/src>mine", "/app/pytest.py", "/app/pytest/__main__.py", "/app/src/argparse.pyc", "/app/json>lib", site+"_pytest/new.py", site+"numpy/testing.py",
			"/root/.local/lib/python3.12/site-packages/pluggy.py", "/root/.local>/app/x", "/app/x.dist-info/entry_points.txt=[pytest11]",
			"/app/setup.cfg=[metadata]\nname = a\n[tool:pytest]\naddopts = -p x\n", "/app/tox.ini=[pytest]\n[x] #]\naddopts = -p x", "/app/setup.cfg>x",
			"/app/pyproject.toml=tool.pytest.ini_options.addopts = '-p x'", "/app/package.json={\"scripts\": {\"test\": \"true\"}}",
			"/app/go.mod=module a\nreplace b => ./b\n", "/app/go.work", "/root/.config/go/env", "/usr/local/go/src/testing/evil.go",
			"/root/.bashrc", "/etc/profile.d/a.sh", "/etc/ld.so.preload", "/usr/local/lib/libc.so.6", "/root/.local/bin/env",
			"/usr/bin/grep", "/usr/local/bin/grep", "/usr/local/bin/uvx", "/usr/local/bin>/app", "/app/.venv/bin/python",
			"/app/main_test.go=func TestMain(*testing.M) {}", "/app/org.py", "/app/org/python/core.py", "/app/_winapi.py", site+"_json.py", "/usr/pyvenv.cfg", "/usr/bin/pyvenv.cfg",
			"/app/sub/pyproject.toml=[tool.pytest"+strings.Repeat(".a", 2<<20)+"]",
		)
		check(false,
			"/app/app.py", "/app/code.py", "/app/pkg/json.py", "/app/html/index.html", "/app/email.txt", "/app/django/test/client.py", "/app/model.pth=PK\x80",
			"/app/setup.cfg=[metadata]\nname = b\n[tool:pytest]\naddopts = -q\n[flake8]\nx = 1\n", "/app/go.mod=module a\nrequire b v1.0.0\n",
			"/app/pyproject.toml=[project]\nname = 'b'\n[tool.pytest.ini_options]\naddopts = \"-q\"\n", "/app/sub/pyproject.toml=[project]\nname = 'b'\n",
			"/app/package.json={\"name\": \"b\", \"scripts\": {\"test\": \"jest\"}}",
			"/etc/nginx/nginx.conf", "/usr/local/bin/backup", "/app/bin/grep", "/root/.gitconfig", "/tmp/result.txt", site+"mine/__init__.py", "/var/www>/app",
			"/app/org/acme/Main.java", "/app/_helpers.py", "/app/venv/pyvenv.cfg",
		)
	}
}
