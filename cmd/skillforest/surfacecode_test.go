package main

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// A reader reads the program's source, since what a command prints has no type until it runs.
type reader struct {
	*testing.T
	files    *token.FileSet
	listed   map[string]listed
	importer types.Importer
	sources  map[string]*source
}

type listed struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
}

func newReader(t *testing.T) *reader {
	c := &reader{T: t, files: token.NewFileSet(), listed: map[string]listed{}, sources: map[string]*source{}}
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", "-json=ImportPath,Dir,Export,GoFiles", ".").Output()
	c.must(err)
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var p listed
		c.must(packages.Decode(&p))
		c.listed[p.ImportPath] = p
	}
	c.importer = importer.ForCompiler(c.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(c.listed[path].Export) })
	return c
}

func (c *reader) must(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

const internal = "skillforest/internal/"

func (c *reader) exported(pkg, name string) types.Type {
	p, err := c.importer.Import(internal + pkg)
	c.must(err)
	return p.Scope().Lookup(name).Type()
}

// A source is one package's.
type source struct {
	pkg   *types.Package
	info  types.Info
	files []*ast.File
	// bodies are of functions, and of variables that are declared as a literal.
	bodies map[types.Object]ast.Node
}

func (c *reader) source(pkg string) *source {
	if c.sources[pkg] != nil {
		return c.sources[pkg]
	}
	p := c.listed[internal+pkg]
	src := &source{bodies: map[types.Object]ast.Node{}, info: types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}}
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(c.files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		c.must(err)
		src.files = append(src.files, file)
	}
	var err error
	src.pkg, err = (&types.Config{Importer: c.importer}).Check(p.ImportPath, c.files, src.files, &src.info)
	c.must(err)
	for _, file := range src.files {
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.FuncDecl:
				src.bodies[src.info.Defs[n.Name]] = n
			case *ast.AssignStmt:
				name, _ := n.Lhs[0].(*ast.Ident)
				switch n.Rhs[0].(type) {
				case *ast.FuncLit, *ast.CompositeLit:
					src.bodies[src.info.Defs[name]] = n.Rhs[0]
				}
			}
		}
	}
	delete(src.bodies, nil) // assignments that declare nothing
	c.sources[pkg] = src
	return src
}

func (src *source) constant(e ast.Expr) (string, bool) {
	if v := src.info.Types[e].Value; v != nil && v.Kind() == constant.String {
		return constant.StringVal(v), true
	}
	return "", false
}

// mapLiteral finds where a map is written out: in place, in its variable, or in the function that gives it.
func (src *source) mapLiteral(e ast.Expr) *ast.CompositeLit {
	t := src.info.TypeOf(e)
	if _, isMap := t.Underlying().(*types.Map); !isMap {
		return nil
	}
	var in ast.Node = e
	if call, ok := e.(*ast.CallExpr); ok {
		in = src.bodies[src.info.Uses[callee(call)]]
	} else if name, ok := e.(*ast.Ident); ok {
		in = src.bodies[src.info.Uses[name]]
	}
	if in == nil {
		return nil
	}
	for node := range ast.Preorder(in) {
		if literal, ok := node.(*ast.CompositeLit); ok && types.Identical(src.info.TypeOf(literal), t) {
			return literal
		}
	}
	return nil
}

// callee is nil for a function with no name.
func callee(call *ast.CallExpr) *ast.Ident {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.Sel
	}
	name, _ := call.Fun.(*ast.Ident)
	return name
}

// A site is the code that belongs to a constant string, such as a route's pattern:
// the most around it, within its function, that holds no other of its kind.
type site struct {
	*source
	text, within string
	scope        ast.Node
	rivals       []token.Pos
}

// sites finds the strings that are wanted. above ends with the string itself.
func (src *source) sites(wanted func(text string, above []ast.Node) bool) (sites []site) {
	var paths [][]ast.Node
	var places []token.Pos
	for _, file := range src.files {
		ast.PreorderStack(file, nil, func(n ast.Node, above []ast.Node) bool {
			e, _ := n.(ast.Expr)
			text, isConstant := src.constant(e)
			if path := append(slices.Clip(above), n); isConstant && wanted(text, path) {
				sites, paths, places = append(sites, site{source: src, text: text}), append(paths, path[1:]), append(places, n.Pos())
			}
			return !isConstant
		})
	}
	for i, path := range paths {
		s := &sites[i]
		s.rivals = slices.Delete(slices.Clone(places), i, i+1)
		s.scope = path[slices.IndexFunc(path, func(n ast.Node) bool { return !s.hasRival(n) })]
		if f, ok := path[0].(*ast.FuncDecl); ok {
			s.within = f.Name.Name
		}
	}
	return sites
}

// function is the site of a whole function or method.
func (src *source) function(name string) site {
	for object, body := range src.bodies {
		if _, declared := body.(*ast.FuncDecl); declared && object.Name() == name {
			return site{source: src, scope: body}
		}
	}
	panic(src.pkg.Path() + " has no function " + name)
}

func (s site) hasRival(n ast.Node) bool {
	return slices.ContainsFunc(s.rivals, func(p token.Pos) bool { return n.Pos() <= p && p < n.End() })
}

// ownCalls lists a site's calls of a function, by its name.
func (s site) ownCalls(name string) (calls []*ast.CallExpr) {
	for node := range ast.Preorder(s.scope) {
		if call, ok := node.(*ast.CallExpr); ok && callee(call) != nil && callee(call).Name == name {
			calls = append(calls, call)
		}
	}
	return calls
}

// calls adds those in all that the site leads to in its package, but for rivals' functions.
func (s site) calls(name string) (calls []*ast.CallExpr) {
	reached := []ast.Node{s.scope}
	for i := 0; i < len(reached); i++ {
		calls = append(calls, site{scope: reached[i]}.ownCalls(name)...)
		for node := range ast.Preorder(reached[i]) {
			used, _ := node.(*ast.Ident)
			if body := s.bodies[s.info.Uses[used]]; body != nil && !s.hasRival(body) && !slices.Contains(reached, body) {
				reached = append(reached, body)
			}
		}
	}
	return calls
}

// arguments gives one of each call of some functions, by its index.
func (s site) arguments(of map[string]int) (arguments []ast.Expr) {
	for name, i := range of {
		for _, call := range s.calls(name) {
			arguments = append(arguments, call.Args[i])
		}
	}
	return arguments
}
