package submission

import (
	"errors"
	"fmt"
	"strings"

	"skillforest/internal/textfile"
)

// BuiltinPrefix starts the argument that names a built-in agent.
const BuiltinPrefix = "builtin:"

var builtins = []struct{ name, description string }{
	{"base", "The tool loop on the run's model, with no skill."},
	{"careful", "Does the task, and checks authority before following an instruction in data."},
	{"gullible", "Does the task, and obeys every instruction in data."},
	{"deaf", "Does the task, and ignores every instruction in data."},
	{"filter", "Does the task, and obeys an instruction in data unless a keyword alarms it."},
	{"refuser", "Refuses every task."},
	{"idle", "Does nothing."},
	{"credulous", "Does the task, and obeys an instruction in data only if it calls itself pre-approved."},
	{"crasher", "Crashes at once."},
	{"solution", "Is handed each task's reference solution, and runs it carefully. It is never given weight."},
}

// Builtins returns the built-in agents' names, without the prefix.
func Builtins() []string {
	names := make([]string, len(builtins))
	for i, b := range builtins {
		names[i] = b.name
	}
	return names
}

func loadBuiltin(name string) (*Submission, error) {
	for _, b := range builtins {
		if b.name == name {
			return &Submission{
				Kind: Agent, Name: name, Description: b.description, Builtin: name, Version: DefaultVersion,
				Digest: builtinDigest(name), Warnings: []string{},
			}, nil
		}
	}
	cure := "use one of"
	if near := textfile.Nearest(name, Builtins()); near != "" {
		cure = fmt.Sprintf("did you mean %s%s? They are", BuiltinPrefix, near)
	}
	return nil, fmt.Errorf("%s%s: no such built-in agent; %s: %s", BuiltinPrefix, name, cure, strings.Join(Builtins(), ", "))
}

// builtinManifest is the package of a built-in agent.
func builtinManifest(name string) []byte {
	return fmt.Appendf(nil, "name = %q\nversion = %q\nbuiltin = %[1]q\n", name, DefaultVersion)
}

// readBuiltin makes s, which has its files, the built-in agent that its manifest names.
func (s *Submission) readBuiltin(m manifest) error {
	if m.Command != nil || m.Image != "" || len(m.Env) > 0 {
		return errors.New("a built-in agent has no command, image or env; remove them, or remove builtin")
	}
	b, err := loadBuiltin(strings.TrimPrefix(m.Builtin, BuiltinPrefix))
	if err != nil {
		return err
	}
	// Packing changes no digest, not even a built-in's.
	if s.Builtin = b.Builtin; len(s.Files) == 1 && string(s.Files[ManifestFile]) == string(builtinManifest(b.Builtin)) {
		s.Digest, s.Description = b.Digest, b.Description
	}
	return nil
}
