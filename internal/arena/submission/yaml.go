package submission

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	maxYAMLTokens        = 4000 // the parser is quadratic in them
	maxYAMLDepth         = 16
	maxYAMLExpandedBytes = 256 << 10 // a few aliases can stand for gigabytes
)

var errNotYAML = errors.New("the front matter is not valid YAML")

type shape int

const (
	scalar shape = iota
	list
	mapping
)

// A value is a YAML node whose scalars keep their text: 1.10 stays "1.10".
type value struct {
	shape shape
	line  int
	text  string   // a scalar's
	plain bool     // the scalar is unquoted text
	typed bool     // the scalar is a number, true, false or null
	keys  []string // a mapping's
	items []*value // a list's items, or the values of keys

	bytes, nodes, depth int // with aliases expanded
}

// index returns the place of key, in any letter case, or -1.
func (v *value) index(key string) int {
	if i := slices.Index(v.keys, key); i >= 0 {
		return i
	}
	return slices.IndexFunc(v.keys, func(k string) bool { return strings.EqualFold(k, key) })
}

// get returns the value of key, in any letter case, or an empty scalar.
func (v *value) get(key string) *value {
	if i := v.index(key); i >= 0 {
		return v.items[i]
	}
	return &value{}
}

// flatten adds a mapping's entries to into, with nested keys joined by dots.
func (v *value) flatten(prefix string, into map[string]string) {
	for i, key := range v.keys {
		if item := v.items[i]; item.shape == mapping {
			item.flatten(prefix+key+".", into)
		} else {
			into[prefix+key] = item.join()
		}
	}
}

// join returns all the scalars in v, separated by commas.
func (v *value) join() string {
	if v.shape == scalar {
		return v.text
	}
	parts := make([]string, len(v.items))
	for i, item := range v.items {
		parts[i] = item.join()
		if v.shape == mapping {
			parts[i] = v.keys[i] + ": " + parts[i]
		}
	}
	return strings.Join(parts, ", ")
}

type yamlReader struct {
	file    string
	offset  int // lines of the file before the YAML
	warn    func(format string, args ...any)
	anchors map[string]*value
}

func (r *yamlReader) at(line int) string { return fmt.Sprintf("%s:%d", r.file, r.offset+line) }

func tokenize(lines []string) token.Tokens { return lexer.Tokenize(strings.Join(lines, "\n") + "\n") }

func isYAML(lines []string) bool {
	tokens := tokenize(lines)
	if len(tokens) > maxYAMLTokens {
		return false
	}
	_, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	return err == nil
}

func (r *yamlReader) read(lines []string) (*value, error) {
	tokens := tokenize(lines)
	if len(tokens) > maxYAMLTokens {
		return nil, fmt.Errorf("%s: the front matter has more than the limit of %d YAML tokens; move data into another file", r.at(0), maxYAMLTokens)
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		line, cause := 1, err.Error()
		if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
			line, cause = e.GetToken().Position.Line, e.GetMessage()
		}
		return nil, fmt.Errorf("%s: %w (%s); write key: value lines, and put text in matching quotes", r.at(line), errNotYAML, cause)
	}
	r.anchors = map[string]*value{}
	if len(file.Docs) == 0 {
		return &value{}, nil
	}
	return r.convert(file.Docs[0].Body)
}

func (r *yamlReader) convert(node ast.Node) (*value, error) {
	if node == nil {
		return &value{}, nil
	}
	line := node.GetToken().Position.Line
	v := &value{line: r.offset + line}
	switch n := node.(type) {
	case *ast.NullNode:
		v.typed = true
	case *ast.StringNode:
		v.text, v.plain = n.Value, n.Token.Type == token.StringType
	case *ast.LiteralNode:
		v.text = n.Value.Value
	case *ast.TagNode:
		return r.convert(n.Value)
	case *ast.MappingKeyNode:
		return r.convert(n.Value)
	case *ast.AnchorNode:
		anchored, err := r.convert(n.Value)
		r.anchors[n.Name.GetToken().Value] = anchored
		return anchored, err
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if anchored, ok := r.anchors[name]; ok {
			return anchored, nil
		}
		v.text = "*" + name // such as the pattern *.py
		r.warn("%s: YAML reads %s as an alias, but nothing has that anchor; put it in quotes", r.at(line), v.text)
	case *ast.SequenceNode:
		v.shape = list
		for _, child := range n.Values {
			item, err := r.convert(child)
			if err != nil {
				return nil, err
			}
			v.items = append(v.items, item)
		}
	case ast.MapNode:
		v.shape = mapping
		for entries := n.MapRange(); entries.Next(); {
			if err := r.addEntry(v, entries.Key(), entries.Value()); err != nil {
				return nil, err
			}
		}
	default:
		v.text, v.typed = node.GetToken().Value, true
	}
	return v, r.measure(v, line)
}

func (r *yamlReader) addEntry(to *value, keyNode ast.MapKeyNode, valueNode ast.Node) error {
	key, err := r.convert(keyNode)
	if err != nil {
		return err
	}
	item, err := r.convert(valueNode)
	if err != nil {
		return err
	}
	switch i := slices.Index(to.keys, key.text); {
	case keyNode.IsMergeKey() && item.shape == mapping:
		for j, merged := range item.keys {
			if !slices.Contains(to.keys, merged) {
				to.keys, to.items = append(to.keys, merged), append(to.items, item.items[j])
			}
		}
	case i >= 0:
		r.warn("%s:%d: %s is given twice, and the last one counts; keep one", r.file, key.line, key.text)
		to.items[i] = item
	default:
		to.keys, to.items = append(to.keys, key.text), append(to.items, item)
	}
	return nil
}

// measure checks v against the limits. Aliases share their anchor's value, so
// nothing is expanded until it is known to be small.
func (r *yamlReader) measure(v *value, line int) error {
	v.bytes, v.nodes = 1+len(v.text), 1
	for i, item := range v.items {
		v.bytes += item.bytes
		v.nodes += item.nodes
		v.depth = max(v.depth, item.depth+1)
		if v.shape == mapping {
			v.bytes += len(v.keys[i]) * max(item.nodes, 1) // flatten repeats a key for those under it
		}
	}
	switch {
	case v.depth > maxYAMLDepth:
		return fmt.Errorf("%s: the front matter is nested deeper than the limit of %d levels; flatten it", r.at(line), maxYAMLDepth)
	case v.bytes > maxYAMLExpandedBytes:
		return fmt.Errorf("%s: the front matter expands beyond the limit of %d KiB; use fewer aliases", r.at(line), maxYAMLExpandedBytes>>10)
	}
	return nil
}
