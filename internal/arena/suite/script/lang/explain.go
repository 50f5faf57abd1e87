package lang

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"skillforest/internal/arena/world"
)

const outOfSteps = "out of steps"

// A slip is a habit from Python, known by a pattern, with its cure.
type slip struct{ pattern, cure string }

const noImports = "a script is one file, with no import or load; use the builtins, and rand for chance"

// syntaxSlips match a line that does not parse, with its strings emptied.
var syntaxSlips = []slip{
	{`[“”‘’]`, `use straight quotes, " or '`},
	{`\x{a0}`, "replace the no-break spaces with plain ones"},
	{`\x1b`, "remove the terminal's colour codes"},
	{`\b(?i:r?f|fr)""`, `Starlark has no f-strings; write "{} of {}".format(a, b) or "%s" % a`},
	{`^\s*(import|from)\b`, noImports},
	{`^\s*(try|except|finally)\b`, "Starlark has no try; test first, as in: if key in table"},
	{`^\s*class\b`, "Starlark has no classes; use dicts and functions"},
	{`^\s*raise\b`, `Starlark has no raise; call refuse("…") to deny a tool call, or fail("…") for a bug`},
	{`^\s*assert\b`, `Starlark has no assert; write: if not x: fail("…")`},
	{`^\s*(with|async)\b`, "a script has no files, clock or network, and Starlark has no with or async"},
	{`^\s*del\b`, "Starlark has no del; use .pop(key)"},
	{`^\s*(global|nonlocal)\b`, "globals cannot change; keep what changes in w.state"},
	{`^\s*@`, "Starlark has no decorators; list tool(f, …) in suite(tools = […])"},
	{`\byield\b`, "Starlark has no yield; build a list and return it"},
	{`\bis\b`, `Starlark has no "is"; use == or !=`},
	{`[\w)\]]\s*\*\*`, "Starlark has no ** operator; write the number out, or multiply"},
	{`^\s*def\b.*(->|\w\s*:\s*\w.*\))`, "Starlark has no type annotations; give a tool's types in tool(…, params = {…})"},
}

// messageSlips match the interpreter's message.
var messageSlips = []slip{
	{`^got for, want`, "Starlark has no generator expressions; put [ ] around it"},
	{`^got string literal, want`, "strings side by side are not joined; put + or a comma between them"},
	{`^got ',', want ':'`, "Starlark has no {a, b}; write set([a, b])"},
	{`^got '=', want newline`, "Starlark has no a = b = c; assign each on its own line"},
	{`does not associate with`, "write a < b and b < c"},
	{`invalid escape sequence`, `double the backslash, or write r"…"`},
	{`^load not implemented|^load statement`, noImports},
	{`^undefined: (random|math|json|re|os|sys|time|datetime|open|input|eval|exec)\b`, "a script has no modules, files or clock; use the builtins, and rand for chance"},
	{`^undefined: (true|false|null)\b`, "write True, False or None"},
	{`^undefined: isinstance\b`, `write type(x) == "string"`},
	{`^undefined: round\b`, "keep to whole numbers, with money in cents, and divide with //"},
	{`^undefined: (map|filter|next)\b`, "use a list comprehension"},
	{`called recursively`, "Starlark has no recursion; use a loop"},
	{`frozen`, "globals cannot change once the script is loaded; keep what changes in w.state, or copy with list(x) or dict(x)"},
	{`list has no \.(sort|reverse|copy|count)\b`, "use sorted(x), reversed(x), list(x) or a comprehension"},
	{`dict has no \.copy\b`, "use dict(x)"},
	{`dict has no \.`, `read a dict as d["key"]`},
	{`string value is not iterable|got string, want iterable`, "loop over text.elems() or text.split()"},
	{`unknown conversion|format spec features`, "Starlark has no widths or precisions; use dollars(cents) for money"},
	{`unknown binary op: (string \+ (int|float)|(int|float) \+ string)`, "turn the number into text with str(n)"},
}

// explain words any error of a script's as one line.
func (p *Program) explain(err error) *Error {
	line, what := 0, err.Error()
	// An Error may have passed through the interpreter, and its line is the better one.
	if e, ok := errors.AsType[*Error](err); ok {
		line, what = e.Line, e.What
	} else if e, ok := errors.AsType[syntax.Error](err); ok {
		line, what = p.syntaxLine(e), e.Msg
		if cure := cureFor(syntaxSlips, p.code(line)); cure != "" {
			return &Error{line, cure}
		}
	} else if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		line, what = int(list[0].Pos.Line), list[0].Msg
	} else if e, ok := errors.AsType[*starlark.EvalError](err); ok {
		for inner := e; ok; inner, ok = errors.AsType[*starlark.EvalError](inner.Unwrap()) {
			line, what = innermost(inner.CallStack), inner.Msg
		}
	}
	if what = world.Clip(what, maxLineBytes); strings.HasSuffix(what, "cancelled: "+outOfSteps) {
		what = fmt.Sprintf("it takes more than %d steps; look for a loop that never ends, or do less", maxSteps)
	} else if cure := cureFor(messageSlips, what); cure != "" {
		what += "; " + cure
	}
	return &Error{max(line, 1), what}
}

// syntaxLine steps back where the parser, having read a line end, names the next line.
func (p *Program) syntaxLine(e syntax.Error) int {
	line := int(e.Pos.Line)
	if strings.HasPrefix(e.Msg, "got newline") && e.Pos.Col == 1 {
		line--
	}
	return min(max(line, 1), len(p.lines))
}

// code is a line without its comment or the content of its strings.
func (p *Program) code(line int) string {
	emptied := regexp.MustCompile(`"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?`).ReplaceAllString(p.lines[line-1], `""`)
	code, _, _ := strings.Cut(emptied, "#")
	return code
}

// cureFor compiles patterns as it goes: errors are rare, and start-up is not.
func cureFor(slips []slip, text string) string {
	for _, s := range slips {
		if regexp.MustCompile(s.pattern).MatchString(text) {
			return s.cure
		}
	}
	return ""
}
