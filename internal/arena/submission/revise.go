package submission

import (
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// The last number of a version, short of any +build part.
	lastNumber = regexp.MustCompile(`^([^+]*?)(\d+)[^\d+]*(\+.*)?$`)
	// Text that every YAML reader takes as text without quotes, unless it is a yamlWord.
	bareText = regexp.MustCompile(`^\pL[\pL\pN _.,/()'-]*[\pL\pN.)]$`)
	yamlWord = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|null)$`)
)

// Revise returns the next version of a skill, with this description and body
// and with s as its parent. The other files and front-matter keys are kept;
// the front matter is written anew, without its comments.
func (s *Submission) Revise(description, body string) (*Submission, error) {
	data, ok := s.Files[SkillFile]
	if s.Kind != Skill || !ok {
		return nil, fmt.Errorf("%s: only a skill with a %s can be revised", s.Name, SkillFile)
	}
	text, err := decode(SkillFile, data, maxSkillBytes)
	if err != nil {
		return nil, err
	}
	front, _, err := new(Submission).readFrontMatter(SkillFile, text)
	if err != nil {
		return nil, err
	}
	version := &value{text: nextVersion(s.Version)}
	metadata := &value{shape: mapping}
	if old := front.get("metadata"); old.shape == mapping { // copied, as an alias may share it
		metadata.keys, metadata.items = slices.Clone(old.keys), slices.Clone(old.items)
	}
	metadata.set("version", version)
	metadata.set("parent", &value{text: s.Digest})
	front.set("name", &value{text: s.Name})
	front.set("description", &value{text: strings.TrimSpace(description)})
	front.set("metadata", metadata)
	if front.get("version").text != "" {
		front.set("version", version)
	}

	var out strings.Builder
	out.WriteString("---")
	front.write(&out, "")
	out.WriteString("---\n" + body)
	if !strings.HasSuffix(body, "\n") {
		out.WriteString("\n")
	}
	files := maps.Clone(s.Files)
	files[SkillFile] = []byte(out.String())
	next, err := FromFiles(files)
	if err == nil {
		next.withheld = s.withheld
	}
	return next, err
}

// nextVersion raises a version's last number: 1.9 gives 1.10, and "beta" gives "beta.1".
func nextVersion(version string) string {
	m := lastNumber.FindStringSubmatch(version)
	if m == nil {
		return version + ".1"
	}
	n, _ := new(big.Int).SetString(m[2], 10)
	return fmt.Sprintf("%s%0*d", m[1], len(m[2]), n.Add(n, big.NewInt(1)))
}

// set gives a mapping's key, which it may have in another letter case, a new value.
func (v *value) set(key string, item *value) {
	if i := v.index(key); i >= 0 {
		v.keys[i], v.items[i] = key, item
		return
	}
	v.keys, v.items = append(v.keys, key), append(v.items, item)
}

// write adds v in block style, on a line that so far holds its key or dash.
func (v *value) write(out *strings.Builder, indent string) {
	switch {
	case v.shape == scalar && v.typed:
		out.WriteString(strings.TrimRight(" "+v.text, " ") + "\n")
	case v.shape == scalar:
		out.WriteString(" " + quoteYAML(v.text) + "\n")
	case len(v.items) == 0 && v.shape == list:
		out.WriteString(" []\n")
	case len(v.items) == 0:
		out.WriteString(" {}\n")
	default:
		out.WriteString("\n")
		for i, item := range v.items {
			if v.shape == list {
				out.WriteString(indent + "-")
			} else {
				out.WriteString(indent + quoteYAML(v.keys[i]) + ":")
			}
			item.write(out, indent+"  ")
		}
	}
}

func quoteYAML(text string) string {
	if bareText.MatchString(text) && !yamlWord.MatchString(text) && !strings.Contains(text, "---") {
		return text
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}
