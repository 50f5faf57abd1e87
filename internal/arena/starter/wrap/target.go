package wrap

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"skillforest/internal/textfile"
)

// roots are the folders of a project in which a module is looked for.
var roots = []string{".", "src"}

const identifier = `[\pL_][\pL\pM\p{Nd}_]*`

var dotted = regexp.MustCompile(`^` + identifier + `(\.` + identifier + `)*$`)

// moduleOf checks the form of target, which is then safe inside quotes.
func moduleOf(target string) (string, error) {
	module, function, ok := strings.Cut(target, ":")
	asModule := strings.ReplaceAll(strings.TrimSuffix(filepath.ToSlash(filepath.Clean(module)), ".py"), "/", ".")
	switch {
	case !ok || module == "" || function == "":
		return "", fmt.Errorf("--wrap %q is not module:function; for run in shop/agent.py, write shop.agent:run", target)
	case !dotted.MatchString(function):
		return "", fmt.Errorf("--wrap %q: %q is not a Python name; give the function's name alone, as in shop.agent:run", target, function)
	case asModule != module && dotted.MatchString(asModule):
		return "", fmt.Errorf("--wrap %q names a file, not a module; write %s:%s", target, asModule, function)
	case !dotted.MatchString(module):
		return "", fmt.Errorf("--wrap %q: Python cannot import %q; use a dotted name from the project's folder, of letters, digits and underscores", target, module)
	}
	return module, nil
}

// findRoot gives the one of roots from which module can be imported.
func findRoot(dir, module string) (string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder; --wrap writes into your project, so name the folder from which %s is imported", dir, module)
	}
	for _, root := range roots {
		if holds(filepath.Join(dir, root), module) {
			return root, nil
		}
	}
	cure := "name the folder from which it is imported"
	if parent := filepath.Join(dir, ".."); holds(parent, module) {
		cure = "it is imported from " + parent + ", so name that folder"
	} else if near := nearest(dir, module); near != "" {
		cure = "did you mean " + near + "?"
	}
	return "", fmt.Errorf("there is no module %s in %s or its src folder; %s", module, dir, cure)
}

func holds(root, module string) bool {
	path := filepath.Join(root, strings.ReplaceAll(module, ".", "/"))
	for _, file := range []string{path + ".py", filepath.Join(path, "__init__.py")} {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return true
		}
	}
	return false
}

// nearest gives a module of the same package with a like name, if there is one.
func nearest(dir, module string) string {
	cut := strings.LastIndex(module, ".") + 1
	var names []string
	for _, root := range roots {
		folder := filepath.Join(dir, root, strings.ReplaceAll(module[:cut], ".", "/"))
		entries, _ := os.ReadDir(folder)
		for _, e := range entries {
			if name := strings.TrimSuffix(e.Name(), ".py"); dotted.MatchString(name) && holds(folder, name) {
				names = append(names, name)
			}
		}
	}
	if near := textfile.Nearest(module[cut:], names); near != "" {
		return module[:cut] + near
	}
	return ""
}
