package forge

import (
	"cmp"
	"context"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"skillforest/internal/arena/filetree"
)

// A goFile is parsed Go source. Parsing runs none of it.
type goFile struct {
	*ast.File
	positions *token.File
	source    []byte
}

func parseGo(source []byte) (goFile, error) {
	set := token.NewFileSet()
	f, err := parser.ParseFile(set, "", source, parser.ParseComments)
	if err != nil {
		return goFile{}, err
	}
	return goFile{f, set.File(f.Pos()), source}, nil
}

// line ignores //line directives.
func (f goFile) line(p token.Pos) int { return f.positions.PositionFor(p, false).Line }

// text gives the source between two positions, on one line.
func (f goFile) text(from, to token.Pos) string {
	return strings.Join(strings.Fields(string(f.source[f.positions.Offset(from):f.positions.Offset(to)])), " ")
}

func (*golang) outline(_ context.Context, files filetree.Tree) (map[string]outline, error) {
	outlines := map[string]outline{}
	for name, file := range files {
		if f, err := parseGo(file.Data); err == nil {
			outlines[name] = f.outline()
		}
	}
	return outlines, nil
}

func (f goFile) outline() (o outline) {
	for _, d := range f.Decls {
		switch d := d.(type) {
		case *ast.FuncDecl:
			o.Names = append(o.Names, goName(d.Name, f.text(d.Pos(), d.Type.End())))
			if d.Body != nil && d.Name.Name != "init" && d.Name.Name != "main" && !ast.IsGenerated(f.File) {
				o.Functions = append(o.Functions, f.function(d))
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				o.Names = append(o.Names, f.names(d.Tok, spec)...)
			}
		}
	}
	ast.Inspect(f.File, func(n ast.Node) bool {
		if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			s, _ := strconv.Unquote(literal.Value)
			o.Strings = append(o.Strings, s)
		}
		_, isImport := n.(*ast.ImportSpec)
		return !isImport
	})
	return o
}

func goName(id *ast.Ident, signature string) declaration {
	return declaration{Name: id.Name, Signature: signature, Private: !id.IsExported()}
}

// names gives what a constant, a variable or a type declares, without any value.
func (f goFile) names(kind token.Token, spec ast.Spec) (names []declaration) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for _, id := range spec.Names {
			signature := kind.String() + " " + id.Name
			if spec.Type != nil {
				signature += " " + f.text(spec.Type.Pos(), spec.Type.End())
			}
			names = append(names, goName(id, signature))
		}
	case *ast.TypeSpec:
		record, ok := spec.Type.(*ast.StructType)
		if !ok {
			return []declaration{goName(spec.Name, "type "+f.text(spec.Pos(), spec.End()))}
		}
		head := "type " + f.text(spec.Pos(), record.Fields.Opening)
		names = append(names, goName(spec.Name, head))
		for _, field := range record.Fields.List {
			for _, id := range field.Names {
				names = append(names, goName(id, "field "+spec.Name.Name+"."+id.Name+", of type "+f.text(field.Type.Pos(), field.Type.End())))
			}
		}
	}
	return names
}

func (f goFile) function(d *ast.FuncDecl) function {
	fn := function{
		Name: d.Name.Name, Doc: d.Doc.Text(), Signature: f.text(d.Pos(), d.Type.End()),
		First: f.line(d.Body.Lbrace) + 1, Last: f.line(d.Body.Rbrace) - 1, Stub: "\tpanic(\"not implemented\")",
	}
	if d.Recv != nil && len(d.Recv.List) == 1 {
		receiver, _, _ := strings.Cut(f.text(d.Recv.List[0].Type.Pos(), d.Recv.List[0].Type.End()), "[")
		fn.Name = strings.Trim(receiver, "(*) ") + "." + fn.Name
	}
	if body := d.Body.List; len(body) == 0 || f.line(body[0].Pos()) < fn.First || f.line(body[len(body)-1].End()) > fn.Last {
		return fn // it shares a line with a brace, so counts as having no statements
	}
	ast.Inspect(d.Body, func(n ast.Node) bool {
		switch n.(type) {
		case *ast.BlockStmt, *ast.CaseClause, *ast.CommClause:
		case ast.Stmt:
			fn.Statements = append(fn.Statements, f.line(n.Pos()))
		}
		return true
	})
	slices.Sort(fn.Statements)
	fn.Statements = slices.Compact(fn.Statements)
	return fn
}

// tidy removes the imports that only a deleted body used. They would break the
// build, and hint at the answer.
func (g *golang) tidy(source []byte) []byte {
	f, err := parseGo(source)
	if err != nil {
		return source
	}
	used := map[string]bool{"_": true, ".": true}
	ast.Inspect(f.File, func(n ast.Node) bool {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			// The parser resolves what the file declares, such as a variable that hides a package.
			if id, ok := selector.X.(*ast.Ident); ok && id.Obj == nil {
				used[id.Name] = true
			}
		}
		return true
	})
	unused := func(spec ast.Spec) bool {
		imported := spec.(*ast.ImportSpec)
		if imported.Name != nil {
			return !used[imported.Name.Name]
		}
		from, _ := strconv.Unquote(imported.Path.Value)
		return !used[cmp.Or(g.packageNames[from], path.Base(from))]
	}
	lines := slices.Collect(strings.Lines(string(source)))
	erase := func(n ast.Node) { clear(lines[f.line(n.Pos())-1 : f.line(n.End())]) }
	for _, d := range f.Decls {
		if d, ok := d.(*ast.GenDecl); ok && d.Tok == token.IMPORT {
			kept := len(d.Specs)
			for _, spec := range d.Specs {
				if unused(spec) {
					erase(spec)
					kept--
				}
			}
			if kept == 0 {
				erase(d)
			}
		}
	}
	tidied, err := format.Source([]byte(strings.Join(lines, "")))
	if err != nil {
		return source
	}
	return tidied
}
