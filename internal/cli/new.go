package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/starter"
	"skillforest/internal/arena/starter/wrap"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/private"
	"skillforest/internal/arena/suite/script"
)

// nextSteps holds the command to try on each kind of starter.
var nextSteps = map[string]string{
	"agent":  "eval %s",
	"skill":  "eval %s --model NAME --model-url URL",
	"suite":  "check %s",
	"attack": "eval builtin:gullible builtin:filter --attacks %s",
}

func newKinds() []string { return append(slices.Clone(starter.Kinds), "entry", "validator") }

type newFlags struct {
	playFlags  // only its model
	private    bool
	secretFile string
	wrap       string
	from       string
	challenge  string
	tasks      int
}

// A written is what new prints.
type written struct {
	Kind  string   `json:"kind"`
	Name  string   `json:"name"`
	Path  string   `json:"path"`
	Files []string `json:"files"`
	// Challenge is set for an entry.
	Challenge string `json:"challenge,omitempty"`
	// Rewording is set for a private suite, if a model was.
	Rewording *private.Rewording `json:"rewording,omitempty"`
	// These are set for a suite drafted from a skill.
	Tasks        int  `json:"tasks,omitempty"`
	ModelWritten bool `json:"model_written,omitempty"`

	next string // the command to try, if not the kind's usual one
}

func (a *app) newCommand() *cobra.Command {
	var f newFlags
	cmd := &cobra.Command{
		Use:   "new " + strings.Join(newKinds(), "|") + " DIR",
		Short: "Write a working starter",
		Example: `  skillforest new agent my-agent
  skillforest new agent . --wrap shop.agent:run
  skillforest new skill my-skill
  skillforest new entry my-entry --challenge prism
  skillforest new suite my-suite
  skillforest new suite held-out --private
  skillforest new suite --from my-skill --model NAME`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("from") {
				return operands(1, 2)(cmd, args)
			}
			return operands(2, 2)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.set = cmd.Flags()
			w := written{Kind: args[0], Path: strings.Join(args[1:], "")}
			err := f.validate(w.Kind)
			if err == nil && f.private {
				err = a.newPrivate(cmd.Context(), &f, &w)
			} else if err == nil && f.set.Changed("from") {
				err = a.newDraft(cmd.Context(), &f, &w)
			} else if err == nil && f.set.Changed("wrap") {
				err = a.newWrapped(f.wrap, &w)
			} else if err == nil && w.Kind == "entry" {
				err = newEntry(f.challenge, &w)
			} else if err == nil && w.Kind == "validator" {
				err = a.newValidator(&w)
			} else if err == nil {
				w.Name = starter.Name(w.Kind, w.Path)
				w.Files, err = starter.Write(w.Path, starter.Files(w.Kind, w.Name), 0o644)
			}
			if err != nil {
				return err
			}
			return a.printWritten(w)
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar(&f.wrap, "wrap", "", "write an adapter around the Python function `MODULE:FUNCTION` of the project in DIR")
	set.StringVar(&f.challenge, "challenge", "", "write an entry for the challenge `SLUG`: "+slugList())
	set.BoolVar(&f.private, "private", false, "write a suite of its own kind from a secret, and self-check it")
	set.StringVar(&f.secretFile, "secret-file", "", "read the secret from `FILE` (default a new one, saved as DIR/"+private.SecretFile+")")
	set.StringVar(&f.from, "from", "", "have a model draft tasks for this `SKILL`; DIR is by default its evals folder")
	set.IntVar(&f.tasks, "tasks", defaultDrafted, "draft `N` tasks")
	set.StringVar(&f.model, "model", "", "have the model `NAME` draft tasks, or reword a private suite (default $OPENAI_MODEL)")
	set.StringVar(&f.modelURL, "model-url", "", "the `URL` of its OpenAI-compatible server (default $OPENAI_BASE_URL); the key is $OPENAI_API_KEY")
	return cmd
}

func (f *newFlags) validate(kind string) error {
	f.model, f.modelURL = cmp.Or(f.model, os.Getenv("OPENAI_MODEL")), cmp.Or(f.modelURL, os.Getenv("OPENAI_BASE_URL"))
	switch drafts := f.set.Changed("from"); {
	case !slices.Contains(newKinds(), kind):
		return fmt.Errorf("there is no starter for %q; use one of %s", kind, strings.Join(newKinds(), ", "))
	case f.set.Changed("wrap") && kind != "agent":
		return errors.New("only an agent can --wrap a function; use: new agent DIR --wrap MODULE:FUNCTION")
	case kind == "entry" && f.challenge == "":
		return fmt.Errorf("an entry is for one challenge; give --challenge with one of %s", slugList())
	case kind != "entry" && f.set.Changed("challenge"):
		return errors.New("--challenge is for an entry; use: new entry DIR --challenge SLUG")
	case f.private && kind != "suite":
		return errors.New("only a suite can be --private; leave the flag out")
	case drafts && (kind != "suite" || f.private):
		return errors.New("--from drafts a suite that is not private; use: new suite --from SKILL")
	case !drafts && f.set.Changed("tasks"):
		return errors.New("--tasks is for a suite drafted from a skill; use: new suite --from SKILL")
	case !f.private && f.set.Changed("secret-file"):
		return errors.New("--secret-file is for a private suite; use: new suite DIR --private")
	case !f.private && !drafts && slices.ContainsFunc([]string{"model", "model-url"}, f.set.Changed):
		return errors.New("--model and --model-url are for a private suite or a drafted one; use: new suite DIR --private, or new suite --from SKILL")
	case f.model == "" && f.set.Changed("model-url"):
		return errors.New("--model-url is set, but no model is named; pass --model NAME")
	case f.secretFile == "" && f.set.Changed("secret-file"):
		return errors.New("--secret-file is empty; name a file, or leave the flag out to have a secret made")
	}
	return nil
}

func (a *app) newWrapped(target string, w *written) error {
	w.Name = starter.Name(w.Kind, w.Path)
	files, err := wrap.Files(w.Path, w.Name, target)
	if err != nil {
		return err
	}
	if w.Files, err = starter.Write(w.Path, files, 0o644); err == nil {
		a.note("Your function gets the suite's tools through a parameter called tools. If it has none, add one, or map its own tools in %s.", wrap.Adapter)
	}
	return err
}

func (a *app) newPrivate(ctx context.Context, f *newFlags, w *written) error {
	client, err := f.client(nil, func(what string) { a.note("warning: %s", what) })
	if err != nil {
		return err
	}
	files, secret := map[string][]byte{}, private.NewSecret()
	if f.secretFile == "" {
		files[private.SecretFile] = fmt.Appendf(nil, "%s\n", secret)
		err = starter.Vacant(w.Path, private.SecretFile)
	} else {
		secret, err = private.ReadSecret(f.secretFile)
	}
	if err = cmp.Or(err, starter.Vacant(w.Path, script.File)); err != nil {
		return err
	}
	design := private.New(secret)
	if err := design.Check(ctx, private.CheckedSeeds); err != nil {
		return fmt.Errorf("the suite of this secret fails its self-check, so nothing is written (%w); use another secret", err)
	}
	if client != nil {
		if w.Rewording, err = a.reword(ctx, design, client); err != nil {
			return err
		}
	}
	w.Name, files[script.File] = design.Name, []byte(design.Source())
	w.Files, err = starter.Write(w.Path, files, 0o600)
	return err
}

// reword falls back on the generator's own wording, and fails only if interrupted.
func (a *app) reword(ctx context.Context, design *private.Design, client *model.Client) (*private.Rewording, error) {
	a.note("Asking %s to reword the suite; its provider will see the text.", client.Name())
	r, err := design.Reword(ctx, client, private.CheckedSeeds)
	switch {
	case err != nil:
		r.Why = err.Error()
		if ctx.Err() == nil {
			a.note("warning: the suite keeps the generator's own wording, which is public: %v", err)
		}
	case r.Why != "":
		a.note("warning: %d of %d texts keep the generator's own wording; for one, %s", r.Texts-r.Reworded, r.Texts, r.Why)
	default:
		a.note("All %d texts are reworded.", r.Texts)
	}
	return &r, context.Cause(ctx)
}

func (a *app) printWritten(w written) error {
	if a.json {
		return a.printJSON(w)
	}
	a.say("Wrote %s", strings.Join(w.Files, ", "))
	dir := w.Path
	if slices.Contains(suite.Names(), dir) { // which would name the built-in suite
		dir = "./" + dir
	}
	a.say("Try it: %s %s", program(), cmp.Or(w.next, fmt.Sprintf(nextSteps[w.Kind], shellWord(dir))))
	return nil
}
