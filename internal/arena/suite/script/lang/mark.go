package lang

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

const (
	markName  = "$at" // no script can spell it
	markSteps = 3     // fetch the builtin, call it, and drop the result
)

// mark puts a call to the host's At before every statement, and returns the
// builtin that makes it. A process that dies inside a builtin leaves no stack to
// read, so this is how its last line is learnt.
func (p *Program) mark(file *syntax.File) *starlark.Builtin {
	file.Stmts = marked(file.Stmts)
	return starlark.NewBuiltin(markName, func(t *starlark.Thread, _ *starlark.Builtin, _ starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		t.Steps -= markSteps
		p.host.At(here(t))
		return starlark.None, nil
	})
}

func marked(block []syntax.Stmt) []syntax.Stmt {
	var out []syntax.Stmt
	for _, stmt := range block {
		switch s := stmt.(type) {
		case *syntax.DefStmt:
			s.Body = marked(s.Body)
		case *syntax.ForStmt:
			s.Body = marked(s.Body)
		case *syntax.WhileStmt:
			s.Body = marked(s.Body)
		case *syntax.IfStmt:
			s.True, s.False = marked(s.True), marked(s.False)
		}
		pos := syntax.Start(stmt)
		call := &syntax.CallExpr{Fn: &syntax.Ident{NamePos: pos, Name: markName}, Lparen: pos, Rparen: pos}
		out = append(out, &syntax.ExprStmt{X: call}, stmt)
	}
	return out
}
