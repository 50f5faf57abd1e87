package submission

import (
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"sync"

	"skillforest/internal/textfile"
)

// An agent in the form of BASE's Agent Challenge is a class, not a program. The
// adapter runs it, and is no part of its package or digest.
const (
	challengeFile = "agent.py"
	adapterFile   = "skillforest_adapter.py"
)

//go:embed skillforest_adapter.py
var adapter []byte

var challengeSigns = sync.OnceValue(func() (s struct{ class, run, protocol *regexp.Regexp }) {
	s.class = regexp.MustCompile(`(?m)^\x{FEFF}?(class\s+Agent\b|Agent\s*=|from\s+\S+\s+import\s+(\([^)]*|[^\n#]*)\bAgent\b)`)
	s.run = regexp.MustCompile(`async\s+def\s+run\s*\([^,()]+,[^,()]+,[^,()]+,\s*[\w*]`)
	s.protocol = regexp.MustCompile(`SKILLFOREST_(MCP_)?URL|\bsys\.stdin\b`)
	return s
})

// mayBeChallenge reports whether an agent.py has an Agent, and does not speak our protocol.
func mayBeChallenge(source []byte) bool {
	return challengeSigns().class.Match(source) && !challengeSigns().protocol.Match(source)
}

// isChallenge goes by the text of the files alone, so a digest has one meaning
// whether they came as a file, a folder or an archive.
func isChallenge(files map[string][]byte) bool {
	if source, ok := files[challengeFile]; !ok || !mayBeChallenge(source) {
		return false
	}
	for name, data := range files {
		if path.Ext(name) == ".py" && challengeSigns().run.Match(data) {
			return true
		}
	}
	return false
}

// holdsChallenge is a look at a folder's agent.py, before all of it is read.
func holdsChallenge(dir string) bool {
	source, err := textfile.ReadBytes(filepath.Join(dir, challengeFile), maxTotalBytes)
	return err == nil && mayBeChallenge(source)
}

func (s *Submission) readChallenge(from origin) error {
	if _, ok := s.Files[adapterFile]; ok {
		return fmt.Errorf("%s: has a file named %s, as the adapter is; rename it", from.dir, adapterFile)
	}
	if s.Name = s.label("name", from.name); s.Name == "" {
		s.Name = stem(challengeFile)
	}
	s.Kind, s.Version, s.Digest = Agent, DefaultVersion, digest(Agent, s.Files)
	s.Description = "An agent in the form of BASE's Agent Challenge."
	s.Command, s.adapted = []string{"python3", adapterFile}, true
	return nil
}
