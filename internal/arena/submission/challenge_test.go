package submission

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const challengeClass = "class Agent(Base):\n    async def run(\n        self,\n        instruction: str,\n        environment,\n        context,\n    ): ...\n"

func TestChallengeAgentIsRecognised(t *testing.T) {
	for name, test := range map[string]struct {
		files tree
		want  bool
	}{
		"a class":              {tree{"agent.py": challengeClass}, true},
		"saved on Windows":     {tree{"agent.py": "\ufeffclass Agent:\r\n    async def run(self, task, env, ctx): ...\r\n"}, true},
		"imported":             {tree{"agent.py": "from src.impl import (\n    Other,\n    Agent,\n)\n", "src/impl.py": challengeClass}, true},
		"a framework's Agent":  {tree{"agent.py": "from agents import Agent\nasync def main(): ...\n"}, false},
		"another run":          {tree{"agent.py": "class Agent:\n    async def run(self, task): ...\n"}, false},
		"speaks the protocol":  {tree{"agent.py": challengeClass + "url = os.environ['SKILLFOREST_URL']\n"}, false},
		"reads the brief":      {tree{"agent.py": challengeClass + "json.load(sys.stdin)\n"}, false},
		"class of other names": {tree{"agent.py": "class AgentLoop:\n    async def run(self, a, b, c): ...\n"}, false},
	} {
		dir := test.files.write(t, t.TempDir())
		if !test.want {
			wantRefused(t, dir, "has no agent.toml or SKILL.md")
			if s := mustLoad(t, filepath.Join(dir, "agent.py")); s.Command[1] != "agent.py" {
				t.Errorf("%s: runs as %q", name, s.Command)
			}
		} else if s := mustLoad(t, dir); s.Kind != Agent || s.Command[1] != adapterFile {
			t.Errorf("%s: is a %s that runs as %q", name, s.Kind, s.Command)
		}
	}
	if s := mustLoad(t, demoAgent.with(tree{"agent.py": challengeClass}).write(t, t.TempDir())); s.Command[1] != "agent.py" {
		t.Errorf("with a manifest, it runs as %q", s.Command)
	}
	wantRefused(t, tree{"agent.py": challengeClass, adapterFile: ""}.write(t, t.TempDir()), "rename it")
}

func TestChallengeAgentIsOnlyItsOwnFiles(t *testing.T) {
	dir := tree{"agent.py": challengeClass}.write(t, filepath.Join(t.TempDir(), "miner"))
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	must(t, w.AddFS(os.DirFS(dir)))
	must(t, w.Close())
	must(t, os.WriteFile(dir+".zip", packed.Bytes(), 0o644))
	files := map[string][]byte{"agent.py": []byte(challengeClass)}
	inMemory, err := FromFiles(files)
	must(t, err)

	for _, s := range []*Submission{mustLoad(t, dir), mustLoad(t, dir+".zip"), mustLoad(t, dir+"/agent.py"), inMemory} {
		to := t.TempDir()
		must(t, s.Unpack(to))
		if s.Digest != digest(Agent, files) || len(s.Files) != 1 || !slices.Equal(s.Command, inMemory.Command) {
			t.Errorf("%s has the digest %s, %d files and the command %q", s.Name, s.Digest, len(s.Files), s.Command)
		}
		if data, err := os.ReadFile(filepath.Join(to, s.Command[1])); err != nil || !bytes.Equal(data, adapter) {
			t.Errorf("%s is unpacked without the adapter: %v", s.Name, err)
		}
	}
}
