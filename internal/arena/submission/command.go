package submission

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"skillforest/internal/textfile"
)

const exampleCommand = `command = ["python3", "agent.py"]`

var (
	scriptName  = regexp.MustCompile(`(?i)^[^-].*\.(py|pyz|js|mjs|cjs|ts|mts|sh|rb|pl|php|lua|jar)$`)
	assignment  = regexp.MustCompile(`^\w+=`)
	inlineFlags = []string{"-c", "-lc", "-e", "-m", "--eval"} // what follows is code or a module, not a file
)

// readCommand returns the manifest's command as arguments that can run among
// files. With an image, what is not among them may be in that.
func readCommand(value any, files map[string][]byte, hasImage bool) ([]string, error) {
	args, err := splitCommand(value)
	if err != nil {
		return nil, err
	}
	if len(args) == 0 || args[0] == "" {
		return nil, errors.New("the agent has no command; add one, such as " + exampleCommand)
	}
	if assignment.MatchString(args[0]) {
		return nil, fmt.Errorf("command starts with the variable %s; set it under [env]", args[0])
	}
	if args[0], err = checkProgram(args[0], files, hasImage); err != nil {
		return nil, err
	}
	if strings.HasPrefix(args[0], "./") {
		return args, nil // the package's own program gives its arguments their meaning
	}
	for i := 1; i < len(args) && !slices.Contains(inlineFlags, args[i]); i++ {
		if scriptName.MatchString(args[i]) {
			args[i] = norm.NFC.String(args[i])
			data, ok := files[path.Clean(args[i])]
			if !ok && hasImage {
				break
			}
			if !ok {
				return nil, explainAbsent(args[i], files)
			}
			if err := checkScript(data); err != nil {
				return nil, fmt.Errorf("%s %w", args[i], err)
			}
			break
		}
	}
	return args, nil
}

func splitCommand(value any) ([]string, error) {
	var args []string
	switch v := value.(type) {
	case nil:
	case string:
		if strings.ContainsAny(v, "\"'`\\$|&;<>()*?~#[]{}\n") {
			return nil, errors.New("command is one string with quotes or shell syntax, and no shell reads it; write a list, such as " + exampleCommand)
		}
		args = strings.Fields(v)
	case []any:
		for _, item := range v {
			arg, ok := item.(string)
			if !ok {
				return nil, fmt.Errorf("command holds %v, which is not text; put every argument in quotes", item)
			}
			args = append(args, arg)
		}
	default:
		return nil, errors.New("command takes a list of arguments; write one such as " + exampleCommand)
	}
	if strings.ContainsRune(strings.Join(args, ""), 0) {
		return nil, errors.New("command holds a NUL character; remove it")
	}
	return args, nil
}

// checkProgram checks a command's first word. A file of the package comes back
// starting with "./", so that it is never looked for on the PATH.
func checkProgram(program string, files map[string][]byte, hasImage bool) (string, error) {
	name := path.Clean(norm.NFC.String(program))
	data, ok := files[name]
	switch {
	case ok:
		if err := checkExecutable(data); err != nil {
			return "", fmt.Errorf("%s %w", program, err)
		}
		return "./" + name, nil
	case hasImage && !strings.Contains(program, " "), path.IsAbs(program) && !scriptName.MatchString(program):
		return program, nil
	case strings.Contains(program, " "):
		return "", fmt.Errorf("command starts with %q, all in one item; give each argument its own, as in %s", program, exampleCommand)
	case strings.Contains(program, "bin/python"):
		return "", fmt.Errorf(`command names %s, but a virtualenv is not run by its path; write "python3", which finds a .venv or venv beside the agent, or the activated one`, program)
	case strings.Contains(program, "/"), scriptName.MatchString(program):
		return "", explainAbsent(program, files)
	}
	return program, nil
}

func explainAbsent(name string, files map[string][]byte) error {
	paths := slices.Sorted(maps.Keys(files))
	near := textfile.Nearest(path.Clean(name), paths)
	if i := slices.IndexFunc(paths, func(p string) bool { return path.Base(p) == path.Base(name) }); i >= 0 {
		near = paths[i]
	}
	if near != "" && near != ManifestFile {
		return fmt.Errorf("command names %s, which is not in the package; did you mean %s?", name, near)
	}
	return fmt.Errorf("command names %s, which is not in the package; put it in the folder, and give its path from there", name)
}
