package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"skillforest/internal/arena/report"
	"skillforest/internal/textfile"
)

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// program is how the user started this binary, so that the commands that it
// prints can be pasted.
func program() string {
	path := os.Args[0]
	if strings.Contains(filepath.ToSlash(path), "/go-build") {
		return "go run ./cmd/skillforest"
	}
	if found, err := exec.LookPath(filepath.Base(path)); err == nil && found == path {
		path = filepath.Base(path)
	}
	return shellWord(path)
}

func shellWord(s string) string { return textfile.ShellWord(s) }

func (a *app) reportOptions() report.Options {
	return report.Options{Program: program(), Colour: isTerminal(a.stdout) && os.Getenv("NO_COLOR") == ""}
}
