package evals

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// A node is a JSON value that knows where it stands in its file.
type node struct {
	file *file
	at   int
	raw  []byte
	// key is in lower case, and empty outside an object.
	key string
}

type file struct {
	name string
	text []byte
}

// parseJSON forgives comments, trailing commas, and the fence of a file pasted from a chat.
func parseJSON(name, text string) (node, error) {
	if head, rest, _ := strings.Cut(text, "```"); strings.TrimSpace(head) == "" && rest != "" {
		text = head + "//" + strings.TrimSuffix(strings.TrimSpace(rest), "```")
	}
	root := node{file: &file{name, blankExtras([]byte(text))}}
	if root.raw = bytes.TrimSpace(root.file.text); len(root.raw) == 0 {
		return root, root.errorf("the file is empty; write tasks in it, or remove it and run: skillforest new suite --from SKILL")
	}
	root.at = bytes.Index(root.file.text, root.raw)
	err := json.Unmarshal(root.raw, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		root.at += max(0, int(syntax.Offset)-1)
		return root, root.errorf("this is not JSON (%v); look here for a missing comma, bracket or straight double quote", err)
	}
	return root, err
}

// blankExtras puts spaces for comments and trailing commas, so that nothing moves.
func blankExtras(text []byte) []byte {
	comma := -1
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '/' && (bytes.HasPrefix(text[i:], []byte("//")) || bytes.HasPrefix(text[i:], []byte("/*"))):
			i = blankComment(text, i) - 1
			continue
		case c == ' ' || c == '\t' || c == '\n':
			continue
		case c == ',':
			comma = i
			continue
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case (c == ']' || c == '}') && comma >= 0:
			text[comma] = ' '
		}
		comma = -1
	}
	return text
}

func blankComment(text []byte, start int) (end int) {
	closer := []byte("\n")
	if text[start+1] == '*' {
		closer = []byte("*/")
	}
	end = len(text)
	if n := bytes.Index(text[start+2:], closer); n >= 0 {
		end = start + 2 + n + len(closer)
	}
	for i := start; i < end; i++ {
		if text[i] != '\n' {
			text[i] = ' '
		}
	}
	return end
}

func (n node) errorf(format string, a ...any) error {
	return fmt.Errorf("%s:%d: %s", n.file.name, 1+bytes.Count(n.file.text[:n.at], []byte("\n")), fmt.Sprintf(format, a...))
}

func (n node) isList() bool   { return bytes.HasPrefix(n.raw, []byte("[")) }
func (n node) isObject() bool { return bytes.HasPrefix(n.raw, []byte("{")) }

// absent is true of null too.
func (n node) absent() bool { return len(n.raw) == 0 || string(n.raw) == "null" }

// children gives a list's items, or an object's values with their keys.
func (n node) children() []node {
	var all []node
	d := json.NewDecoder(bytes.NewReader(n.raw))
	_, _ = d.Token() // the whole file is valid
	for (n.isList() || n.isObject()) && d.More() {
		child := node{file: n.file}
		if n.isObject() {
			key, _ := d.Token()
			child.key = strings.ToLower(strings.TrimSpace(fmt.Sprint(key)))
		}
		_ = d.Decode((*json.RawMessage)(&child.raw))
		child.at = n.at + int(d.InputOffset()) - len(child.raw)
		all = append(all, child)
	}
	return all
}

// items reads a lone value as a list of one.
func (n node) items() []node {
	if n.absent() || n.isList() {
		return n.children()
	}
	return []node{n}
}

// fields refuses a key that is there twice, as one of the two would be lost.
func (n node) fields() (fields, error) {
	all := fields{}
	for _, child := range n.children() {
		if _, twice := all[child.key]; twice {
			return nil, child.errorf("%.40q is given twice; keep one", child.key)
		}
		all[child.key] = child
	}
	return all, nil
}

type fields map[string]node

// first gives the first of these keys that has a value, or an absent node.
func (f fields) first(keys ...string) node {
	for _, key := range keys {
		if n := f[key]; !n.absent() {
			return n
		}
	}
	return node{}
}

// text reads a string, or a number.
func (n node) text(what string) (string, error) {
	var text string
	switch {
	case n.absent():
	case json.Unmarshal(n.raw, &text) == nil:
	case json.Unmarshal(n.raw, new(json.Number)) == nil:
		text = strings.TrimSuffix(string(n.raw), ".0")
	default:
		return "", n.errorf("%s must be text; write it as one string in double quotes", what)
	}
	if len(text) > maxTextBytes {
		return "", n.errorf("%s is over %d KiB; put long material in a file, and name that under files", what, maxTextBytes>>10)
	}
	return text, nil
}

// prose is text without the space around it.
func (n node) prose(what string) (string, error) {
	text, err := n.text(what)
	return strings.TrimSpace(text), err
}
