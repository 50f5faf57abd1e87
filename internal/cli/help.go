package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"skillforest/internal/textfile"
)

// What helps a user to the right command or flag.

const helpColumns = 110

func addGroup(parent *cobra.Command, title string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	parent.AddCommand(commands...)
}

// flagGroups divide the flags of the commands that play episodes. Those in none come first.
var flagGroups = []struct{ title, names string }{
	{"The model", "model model-url grader-model model-timeout max-tokens max-cost config cache no-preflight"},
	{"Programs and workspaces", "sandbox max-memory max-disk max-processes"},
	{"A deployed agent", "listen public-url header"},
	{"Many machines", "fleet fleet-credential fleet-ca fleet-lease"},
	{"A subnet's challenge", "challenge rules no-leader served-as network netuid allow-private"},
}

// groupedUsage is cobra's usage, with the flags under headings.
func groupedUsage(cmd *cobra.Command) error {
	text := fmt.Sprintf("Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
	list := func(title string, group int) {
		set := pflag.NewFlagSet(title, pflag.ContinueOnError)
		set.SortFlags = false
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if flagGroup(f.Name) == group {
				set.AddFlag(f)
			}
		})
		if set.HasFlags() {
			text += fmt.Sprintf("\n%s:\n%s", title, set.FlagUsagesWrapped(helpColumns))
		}
	}
	list("Flags", -1)
	for i, g := range flagGroups {
		list(g.title, i)
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text)
	return err
}

func flagGroup(name string) int {
	for i, g := range flagGroups {
		if slices.Contains(strings.Fields(g.names), name) {
			return i
		}
	}
	return -1
}

// Other tools' words for ours. They are only suggested, so that each idea keeps one name.
var (
	commandSynonyms = map[string]string{
		"run": "eval", "test": "eval", "init": "new", "create": "new", "report": "show", "view": "show",
		"validate": "check", "lint": "check", "version": "--version",
	}
	flagSynonyms = map[string]string{
		"o": "out", "m": "model", "j": "jobs", "concurrency": "jobs", "base-url": "model-url", "tasks": "train-tasks",
		"threshold": "fail-under", "fleet": "join", "fleet-credential": "credential", "fleet-ca": "ca", "token": "credential",
	}
)

func unknownCommand(root *cobra.Command, word string) error {
	var names []string
	for _, c := range root.Commands() {
		names = append(names, c.Name())
	}
	cure := suggest(word, names, "", "see skillforest --help")
	if ours := commandSynonyms[word]; ours != "" {
		cure = "did you mean " + ours + "?"
	}
	return fmt.Errorf("there is no command %q; %s", word, cure)
}

func suggest(word string, choices []string, prefix, otherwise string) string {
	if near := textfile.Nearest(word, choices); near != "" {
		return "did you mean " + prefix + near + "?"
	}
	return otherwise
}

func flagError(cmd *cobra.Command, err error) error {
	cure := "see " + cmd.CommandPath() + " --help"
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		// After one dash, the letters together may be a long name.
		word, _, _ := strings.Cut(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), "=")
		cure = cureForFlag(cmd, word, cure)
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		if form := flagForms[flag.Value.Type()]; form != "" {
			return fmt.Errorf("--%s is %q; give %s", flag.Name, invalid.GetValue(), form)
		}
	}
	return fmt.Errorf("%w; %s", err, cure)
}

func cureForFlag(cmd *cobra.Command, word, otherwise string) string {
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	switch {
	case slices.Contains(names, flagSynonyms[word]):
		word = flagSynonyms[word]
	case word == "api-key" && slices.Contains(names, "model"):
		return "set OPENAI_API_KEY instead, as any user of this machine can see a command line"
	case (word == "format" || word == "junit") && cmd.Name() == "eval":
		return "write the run with --out DIR, and then use: " + program() + " show DIR --format FORMAT"
	}
	return suggest(word, names, "--", otherwise)
}

var flagForms = map[string]string{
	"int": "a whole number", "int64": "a whole number", "float64": "a number such as 0.8",
	"duration": "a time with its unit, such as 90s or 5m", "size": "a size such as 512M or 2G",
	"uint16": "a whole number up to 65535", "uint64": "a whole number",
}
