package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var bothKinds = []testBackend{namespaces, landlock}

// newHome makes a private home folder with a secret in it.
func newHome(t *testing.T) string {
	home, err := realPath(t.TempDir())
	check(t, err)
	check(t, os.Chmod(home, 0o700))
	write(t, home, "secret", secret)
	t.Setenv("HOME", home)
	t.Setenv("PYTHONUSERBASE", "")
	t.Setenv("PYTHONNOUSERSITE", "")
	return home
}

func prependPath(t *testing.T, dir string) { t.Setenv("PATH", dir+":"+os.Getenv("PATH")) }

// basePython puts first on PATH, and gives, a Python that is in no venv and
// needs no version manager.
func basePython(t *testing.T) string {
	needProgram(t, "python3")
	python := ask(t, "python3", "import os, sys; print(os.path.realpath(sys.executable))")
	prependPath(t, filepath.Dir(python))
	return python
}

func ask(t *testing.T, python, code string) string {
	out, err := exec.Command(python, "-c", code).Output()
	check(t, err)
	return strings.TrimSpace(string(out))
}

const pythonAgent = `#!/usr/bin/env python3
import asyncio, glob, mimetypes, os, pathlib, shutil, socket, subprocess, sys, tempfile, urllib.request
secret, outside, port = sys.argv[1:]

def refused(f):
    try:
        f()
    except OSError:
        return True

assert refused(lambda: open(outside))
assert refused(lambda: socket.create_connection(("127.0.0.1", int(port))))
assert secret not in str(os.environ)
for pid in (os.getppid(), "self"):
    assert refused(lambda: open(f"/proc/{pid}/environ")) or secret not in open(f"/proc/{pid}/environ").read()

copy = shutil.copy2(__file__, tempfile.mkdtemp())
pathlib.Path(copy + ".touched").touch()
assert len(glob.glob(copy + "*")) == 2
assert mimetypes.guess_type("a.json")[0] == "application/json"
subprocess.run(["python3", "-c", "import ssl"], check=True, start_new_session=True)

url = os.environ["URL"]
async def main():
    parts = urllib.parse.urlsplit(url)
    reader, writer = await asyncio.open_connection("localhost", parts.port)
    writer.write(f"GET {parts.path}/asyncio HTTP/1.0\r\n\r\n".encode())
    print((await reader.read()).decode().split()[-1], urllib.request.urlopen(url + "/urllib").read().decode())
asyncio.run(main())
`

func TestPythonAgent(t *testing.T) {
	needProgram(t, "python3")
	t.Setenv("OPENAI_API_KEY", secret)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	files := t.TempDir()
	check(t, os.Chmod(write(t, files, "agent", pythonAgent), 0o644))
	_, port, _ := strings.Cut(server.Listener.Addr().String(), ":")
	spec := program(t, files, "", "./agent", secret, write(t, t.TempDir(), "outside", secret), port)
	over(t, isolating, func(t *testing.T, s *Sandbox) { wantOutput(t, run(t, s, spec), "/asyncio /urllib") })
}

func TestNodeAgent(t *testing.T) {
	needProgram(t, "node")
	files, source := t.TempDir(), t.TempDir()
	write(t, source, "node_modules/dep/index.js", `module.exports = "dep"`)
	write(t, files, "agent.mjs", `
		import dep from "dep";
		import { execSync } from "node:child_process";
		process.memoryUsage();
		const reply = await fetch(process.env.URL + "/fetch");
		console.log(dep, await reply.text(), execSync("echo child").toString());`)
	spec := program(t, files, source, "node", "agent.mjs")
	over(t, everyBackend, func(t *testing.T, s *Sandbox) { wantOutput(t, run(t, s, spec), "dep /fetch child") })
}

// wantPackage checks that python3 imports dep, and cannot open the hidden files.
func wantPackage(t *testing.T, source string, hidden ...string) {
	files := t.TempDir()
	write(t, files, "agent.py", `
import sys, dep
for path in sys.argv[1:]:
    try:
        print(open(path))
    except OSError:
        pass
print(dep.name)`)
	spec := program(t, files, source, append([]string{"python3", "agent.py"}, hidden...)...)
	over(t, bothKinds, func(t *testing.T, s *Sandbox) { wantOutput(t, run(t, s, spec), "dep") })
}

func TestVenv(t *testing.T) {
	python := basePython(t)
	for _, c := range []struct {
		name, flag string
		activated  bool
	}{
		{"beside the source", "--symlinks", false},
		{"activated", "--symlinks", true},
		{"copied", "--copies", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			home := newHome(t)
			source := filepath.Join(home, "project")
			venv := filepath.Join(source, ".venv")
			check(t, exec.Command(python, "-m", "venv", "--without-pip", c.flag, venv).Run())
			sites, _ := filepath.Glob(filepath.Join(venv, "lib/*/site-packages"))
			write(t, sites[0], "dep.py", `name = "dep"`)
			ran := filepath.Join(home, "ran")
			write(t, sites[0], "code.pth", fmt.Sprintf("import os; os.system('touch %s 2>/dev/null')\n", ran))
			if c.activated {
				prependPath(t, filepath.Join(venv, "bin"))
			}
			wantPackage(t, source, filepath.Join(home, "secret"), write(t, source, ".env", secret), filepath.Join(venv, "bin/activate"))
			if fileExists(ran) {
				t.Error("the venv's code ran outside the sandbox")
			}
		})
	}
}

func TestShimAndUserSite(t *testing.T) {
	python := basePython(t)
	home := newHome(t)
	write(t, ask(t, python, "import site; print(site.getusersitepackages())"), "dep.py", `name = "dep"`)
	prependPath(t, filepath.Dir(write(t, home, ".manager/shims/python3", fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", python))))
	// The agent lies in the home folder itself, which does not make the shim a stranger's.
	wantPackage(t, home, filepath.Join(home, "secret"), write(t, home, ".local/share/token", secret))
}

// The test binary stands in for an interpreter, so the layouts need none installed.
func TestInstallationsInTheHomeFolder(t *testing.T) {
	binary, err := os.ReadFile(self)
	check(t, err)
	for _, c := range []struct{ name, prefix, program, library, hidden string }{
		{"nvm", ".nvm/versions/node/v22", "node", "lib/node_modules/npm/index.js", "etc/npmrc"},
		{"conda", "miniconda3", "python3", "lib/libz.so.1", "etc/conda/activate.d/keys.sh"},
		{"local", ".local", "python3", "lib/python3.13/os.py", "lib/notes"},
		{"home", ".", "python3", "lib/libpython3.so", "bin/deploy"},
	} {
		t.Run(c.name, func(t *testing.T) {
			home := newHome(t)
			prefix := filepath.Join(home, c.prefix)
			prependPath(t, filepath.Dir(write(t, prefix, "bin/"+c.program, string(binary))))
			library, hidden := write(t, prefix, c.library, "library"), write(t, prefix, c.hidden, secret)
			read := func(path string) Spec { return program(t, t.TempDir(), "", c.program, actArg, "read", path) }
			over(t, bothKinds, func(t *testing.T, s *Sandbox) {
				wantOutput(t, run(t, s, read(library)), "library")
				for _, path := range []string{hidden, filepath.Join(home, "secret")} {
					if r := run(t, s, read(path)); r.ExitCode != exitRefused {
						t.Errorf("%s: %s", path, describe(r))
					}
				}
			})
		})
	}
}

func TestStrangersFoldersLeadNowhere(t *testing.T) {
	home := newHome(t)
	keys := filepath.Dir(write(t, home, "keys/key", secret))
	python := write(t, home, "python/bin/python3", "")
	write(t, home, "python/lib/python3.13/os.py", "")
	write(t, home, "python/bin/node", "")
	ran := filepath.Join(home, "ran")
	script := "#!/bin/sh\n: >" + ran + "\n"

	for _, c := range []struct {
		name, word   string
		files, links map[string]string
		wantErr      string
	}{
		{name: "node_modules is a link", word: "node", links: map[string]string{"node_modules": keys}},
		{name: "the venv is a link", word: "python3", links: map[string]string{".venv": keys}},
		{name: "its lib is a link", word: "python3", files: map[string]string{".venv/pyvenv.cfg": ""},
			links: map[string]string{".venv/bin/python3": python, ".venv/lib": keys}},
		{name: "its python is a link", word: "python3", files: map[string]string{".venv/pyvenv.cfg": ""},
			links: map[string]string{".venv/bin/python3": keys + "/key"}, wantErr: "does not lead to an installation"},
		{name: "its python is a script", word: "python3", wantErr: "does not lead to an installation",
			files: map[string]string{".venv/pyvenv.cfg": "home = " + keys, ".venv/bin/python3": script}},
		{name: "a shim on PATH is its own", word: "python3", files: map[string]string{"bin/python3": script}, wantErr: "not the user's own"},
	} {
		t.Run(c.name, func(t *testing.T) {
			source := t.TempDir()
			t.Setenv("PATH", source+"/bin:"+filepath.Dir(python))
			for name, text := range c.files {
				write(t, source, name, text)
			}
			for name, target := range c.links {
				check(t, os.MkdirAll(filepath.Dir(filepath.Join(source, name)), 0o755))
				check(t, os.Symlink(target, filepath.Join(source, name)))
			}
			rt, err := FindRuntime(t.Context(), []string{c.word}, t.TempDir(), source)
			if (err == nil) != (c.wantErr == "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
				t.Errorf("error %v, want %q", err, c.wantErr)
			}
			shown := viewOf(rt)
			if covers(&shown, keys+"/key") || rt.NodeModules != "" || fileExists(ran) {
				t.Errorf("runtime %+v; ran the stranger's code: %v", rt, fileExists(ran))
			}
		})
	}
}

func TestFindRuntime(t *testing.T) {
	files, bin := t.TempDir(), t.TempDir()
	t.Setenv("PATH", ".:"+bin)
	t.Chdir(files)
	tool := write(t, bin, "tool", "")
	write(t, bin, "python3", "#!/bin/sh\necho no such version >&2; exit 1")
	write(t, files, "binary", "")
	write(t, files, "direct", "#!"+tool+" -x\r\n")
	write(t, files, "split", "#!/usr/bin/env -S tool -a -b\n")
	write(t, files, "orphan", "#!/usr/bin/env ruby\n")
	write(t, files, "loop", "#!./loop\n")
	check(t, os.Chmod(write(t, files, "data", ""), 0o644))

	for word, want := range map[string][]string{
		"tool": {tool}, tool: {tool}, "./binary": {"./binary"},
		"./direct": {tool, "-x", "./direct"}, "./split": {tool, "-a", "-b", "./split"},
	} {
		if rt, err := FindRuntime(t.Context(), []string{word}, files, ""); err != nil || !slices.Equal(rt.Argv, want) {
			t.Errorf("%s: %q, %v; want %q", word, rt.Argv, err, want)
		}
	}
	for word, want := range map[string]string{
		"": "empty", "ruby": "not on PATH; install", "binary": "write ./binary", "/no/such": "no such program",
		"./absent": "no such file", "../" + filepath.Base(bin) + "/tool": "no such file", "./data": "chmod +x",
		"./orphan": `interpreter "ruby": not on PATH`, "./loop": "circle", "python3": "no such version",
	} {
		if _, err := FindRuntime(t.Context(), []string{word}, files, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want %q", word, err, want)
		}
	}
}
