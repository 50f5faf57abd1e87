package challenge

import (
	"archive/zip"
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"skillforest/internal/arena/submission"
	"skillforest/internal/textfile"
)

// CheckStrays protects whoever zips a folder by hand. Reading passes over these
// files, but a package is served as it came.
func CheckStrays(data []byte) error {
	if z, _ := zip.NewReader(bytes.NewReader(data), int64(len(data))); z != nil {
		for _, f := range z.File {
			for name := range strings.FieldsFuncSeq(f.Name, func(r rune) bool { return r == '/' || r == '\\' }) {
				if slices.Contains([]string{".env", ".env.local", ".git"}, name) {
					return fmt.Errorf("the zip holds %s, which may have keys in it, and others get the package; leave it out", name)
				}
			}
		}
	}
	return nil
}

// CheckCommand refuses a program whose command could name a validator's file.
func CheckCommand(s *submission.Submission) error {
	for _, word := range s.Command {
		if path.IsAbs(word) || slices.Contains(strings.Split(word, "/"), "..") {
			return fmt.Errorf(`command has %q, which leads out of the package; name an interpreter without its folder, and files from the package's top, as in ["python3", "agent.py"]`, textfile.OneLine(word, 100))
		}
	}
	_, err := interpreter(s)
	return err
}

// A sandbox shows a program the file that its #! line names. So that line may
// name only what every sandbox shows anyway, and must be too short to be cut.
var firstLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^#! ?(?:/usr/local|/usr)?/bin/(?:env (?:-S )?)?(\w[\w.+-]{0,40})(?:[ \t][^\n]{0,100})?(?:\n|$)`)
})

// interpreter names what a program needs of its runtime, or is empty for a
// compiled one.
func interpreter(s *submission.Submission) (string, error) {
	file, own := strings.CutPrefix(s.Command[0], "./")
	if !own {
		return file, nil
	}
	data := s.Files[file]
	if string(data[:min(len(data), 2)]) != "#!" {
		return "", nil
	}
	m := firstLine().FindSubmatch(data)
	if m == nil || string(m[1]) == "env" {
		return "", fmt.Errorf("the #! line of %s names no interpreter in /bin or /usr/bin; write one such as #!/usr/bin/env python3", file)
	}
	return string(m[1]), nil
}

// hostInterpreters are all that a program may ask of a host. Whatever else is on a
// validator's PATH is its own, and may be a script with a key in it.
var hostInterpreters = []string{"python3", "python", "node", "sh", "bash"}

// Startable says why no validator would start an admitted program.
func Startable(s *submission.Submission, image string) error {
	name, err := interpreter(s)
	if err == nil && name != "" && image == "" && !slices.Contains(hostInterpreters, name) {
		err = fmt.Errorf("the rules name no image, and without one validators do not offer %q; use one of %s, or a compiled program",
			textfile.OneLine(name, 100), strings.Join(hostInterpreters, ", "))
	}
	return err
}
