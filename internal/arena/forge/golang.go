package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
)

type golang struct {
	*inspector
	note         func(format string, args ...any)
	paths        []string          // only packages there are tested, as the cache has only what they import
	version      string            // of the toolchain, as 1.26.8
	packageNames map[string]string // by import path
	warm         string
	warmFiles    filetree.Tree
}

func (*golang) name() string      { return "go" }
func (*golang) extension() string { return ".go" }

func (*golang) isTest(file string) bool {
	return strings.HasSuffix(file, "_test.go") || strings.Contains("/"+file, "/testdata/")
}

func (*golang) isSetting(file string) bool {
	return slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum"}, path.Base(file)) || within(file, "vendor")
}

func (g *golang) environment(tree filetree.Tree) code.Environment {
	return code.Environment{
		Tools: []string{"go", "git"}, Dir: workDir, Repository: true, Files: fixed(tree), Warm: g.warm, WarmFiles: g.warmFiles,
		MemoryBytes: megabytes << 20, DiskBytes: megabytes << 20,
		Env: []string{"CGO_ENABLED=0", "GOFLAGS=-buildvcs=false", "GOPROXY=off", "GOTOOLCHAIN=local"},
	}
}

// survey learns which packages from outside the repository the tests need, so
// that every task shares one build cache that holds those and no others.
func (g *golang) survey(ctx context.Context, head filetree.Tree, sources []string) (map[string]outline, error) {
	var units []string
	for _, file := range sources {
		units = append(units, g.unitsFor(head, file, "")...)
	}
	if slices.Sort(units); len(units) == 0 {
		return nil, errNoTests
	}
	list := "go env -json GOVERSION && go list -e -deps -test -json=ImportPath,Name,Dir,Error " + quote(slices.Compact(units)...)
	out, err := g.run(ctx, g.environment(head), list, nil)
	if err != nil {
		return nil, err
	}
	if m := g.missing(head, out.stderr+string(out.stdout)); m != nil {
		return nil, m
	}
	if !out.ok {
		return nil, fmt.Errorf("go list fails in the repository, so no test can run: %s", lastLine(out.stderr))
	}
	// Tests that measure coverage import the first.
	outside := []string{"runtime/coverage"}
	g.packageNames = map[string]string{}
	for decoder := json.NewDecoder(bytes.NewReader(out.stdout)); decoder.More(); {
		var p struct{ GOVERSION, ImportPath, Name, Dir string }
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("read the output of go list: %w", err)
		}
		if p.GOVERSION != "" {
			g.version, _, _ = strings.Cut(strings.TrimPrefix(p.GOVERSION, "go"), " ")
		}
		g.packageNames[p.ImportPath] = p.Name
		if p.Dir != "" && !within(p.Dir, workDir) && !strings.Contains(p.ImportPath, " ") {
			outside = append(outside, p.ImportPath)
		}
	}
	slices.Sort(outside)
	g.warm = "xargs go list -e -export <packages.txt >/dev/null"
	g.warmFiles = filter(head, func(file string) bool { return g.isSetting(file) && !within(file, "vendor") })
	g.warmFiles["packages.txt"] = text(strings.Join(slices.Compact(outside), "\n") + "\n")
	g.note("Compiling the standard library and the dependencies, unless that has been done before")
	if _, err := g.run(ctx, g.environment(head), "true", nil); err != nil {
		return nil, err
	}
	return g.outline(ctx, filter(head, func(file string) bool { _, is := slices.BinarySearch(sources, file); return is }))
}

func (g *golang) unitsFor(tree filetree.Tree, file, _ string) []string {
	if unit := g.unitOf(tree, file); unit != "" {
		return []string{unit}
	}
	return nil
}

func (g *golang) unitOf(tree filetree.Tree, file string) string {
	above, _, _ := strings.Cut("/"+path.Dir(file)+"/", "/testdata/")
	dir := path.Clean("." + above)
	if !slices.ContainsFunc(g.paths, func(p string) bool { return within(dir, p) || path.Ext(p) == ".go" && path.Dir(p) == dir }) {
		return ""
	}
	for d := dir; d != "."; d = path.Dir(d) {
		if _, ownModule := tree[d+"/go.mod"]; ownModule {
			return ""
		}
	}
	for name := range tree {
		if strings.HasSuffix(name, "_test.go") && path.Dir(name) == dir {
			return strings.TrimSuffix("./"+dir, "/.")
		}
	}
	return ""
}

func (g *golang) cover(ctx context.Context, tree filetree.Tree, unit string) (map[string][]int, error) {
	out, err := g.run(ctx, g.environment(tree), "go test -vet=off -coverprofile=/tmp/cover "+quote(unit)+" >&2; cat /tmp/cover", nil)
	if err != nil {
		return nil, err
	}
	ran, module := map[string][]int{}, modfile.ModulePath(tree["go.mod"].Data)
	for line := range strings.Lines(string(out.stdout)) {
		file, block, _ := strings.Cut(strings.TrimPrefix(line, module+"/"), ".go:")
		var first, last, count, other int
		if _, err := fmt.Sscanf(block, "%d.%d,%d.%d %d %d", &first, &other, &last, &other, &other, &count); err == nil && count > 0 {
			for n := max(first, 1); n <= min(last, len(tree[file+".go"].Data)); n++ {
				ran[file+".go"] = append(ran[file+".go"], n)
			}
		}
	}
	return ran, nil
}

func (g *golang) harness(tree filetree.Tree, units []string) harness {
	return harness{
		Environment: g.environment(tree),
		command:     "go test -json -vet=off -exec 'sh /tests/each.sh' " + quote(units...),
		report:      code.GoTest,
		guarded: filter(tree, func(file string) bool {
			return g.isSetting(file) && !within(file, "vendor") || g.isTest(file) && slices.ContainsFunc(units, func(unit string) bool {
				return path.Dir(file) == path.Clean(unit) || within(file, path.Join(unit, "testdata"))
			})
		}),
		helpers: filetree.Tree{"each.sh": script("each.sh")},
		image:   "golang:" + g.version,
		install: "test -d vendor || go mod download",
	}
}

func (*golang) missing(_ filetree.Tree, output string) *Obstacle {
	// The cache is read-only, so go may give up before it comes to the proxy.
	if !strings.Contains(output, "go: downloading ") && !strings.Contains(output, "module lookup disabled by GOPROXY=off") {
		return nil
	}
	return &Obstacle{
		What: "Go's module cache lacks a module that the tests need",
		Cure: "run `go mod download` in the repository, and in a checkout of any older commit whose go.mod differs",
	}
}
