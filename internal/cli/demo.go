package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/trace"
	"skillforest/internal/subnet/demo"
)

const (
	maxDemoRounds     = 1000
	defaultDemoTokens = 2_000_000
)

type demoFlags struct {
	playFlags // only its model, sandbox and address
	rounds    int
}

func (a *app) demoCommand() *cobra.Command {
	var f demoFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a whole subnet at work on an embedded chain, and join it",
		Example: `  skillforest demo
  skillforest demo --rounds 3 --json`,
		Args: noOperands,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runDemo(cmd.Context(), &f) },
	}
	set := cmd.Flags()
	f.set, set.SortFlags = set, false
	set.IntVar(&f.rounds, "rounds", 0, "play `N` rounds, wait until they have paid, and exit (default: keep running, for you to join)")
	set.StringVar(&f.setting.Listen, "listen", "127.0.0.1:0", "serve the first validator at `HOST:PORT`; port 0 is any free one")
	set.StringVar(&f.setting.Sandbox, "sandbox", sandbox.Auto, "isolate the programs that join with `NAME`: "+strings.Join(sandboxes, ", "))
	set.StringVar(&f.model, "model", "", "have skills compete too, on the model `NAME` (default $OPENAI_MODEL)")
	set.StringVar(&f.modelURL, "model-url", "", "the `URL` of its OpenAI-compatible server (default $OPENAI_BASE_URL); the key is $OPENAI_API_KEY")
	set.Int64Var(&f.maxTokens, "max-tokens", defaultDemoTokens, "never spend more than `N` tokens in all")
	set.Float64Var(&f.maxCost, "max-cost", 0, "never spend more than this many `USD`, at the configured prices")
	set.StringVar(&f.config, "config", "", "read prices from `FILE`")
	return cmd
}

func (a *app) demoConfig(f *demoFlags) (demo.Config, error) {
	f.model, f.modelURL = cmp.Or(f.model, os.Getenv("OPENAI_MODEL")), cmp.Or(f.modelURL, os.Getenv("OPENAI_BASE_URL"))
	c := demo.Config{Sandbox: f.setting.Sandbox, Out: a.stdout}
	if a.json {
		c.Out = a.stderr
	}
	switch {
	case f.set.Changed("rounds") && (f.rounds < 1 || f.rounds > maxDemoRounds):
		return c, fmt.Errorf("--rounds is %d; give 1 to %d, or leave it out to keep running", f.rounds, maxDemoRounds)
	case !slices.Contains(sandboxes, c.Sandbox):
		return c, fmt.Errorf("--sandbox is %q; use one of %s", c.Sandbox, strings.Join(sandboxes, ", "))
	case f.model == "" && f.set.Changed("model-url"):
		return c, errors.New("--model-url is set, but no model is named; pass --model NAME")
	}
	if err := a.checkCaps(&f.playFlags); err != nil || f.model == "" {
		return c, err
	}
	c.Model, c.MaxTokens = model.Config{URL: f.modelURL, Key: os.Getenv("OPENAI_API_KEY"), Name: f.model}, f.caps.Tokens
	// A cap on cost becomes one on tokens, as if all had the higher price.
	const million = 1_000_000
	if dearest := max(f.caps.Prices.Cost(trace.Tokens{Prompt: million}), f.caps.Prices.Cost(trace.Tokens{Completion: million})); f.caps.Cost > 0 && dearest > 0 {
		c.MaxTokens = int64(min(float64(c.MaxTokens), million*float64(f.caps.Cost)/float64(dearest)))
	}
	_, err := f.client(nil, nil)
	return c, err
}

func (a *app) runDemo(ctx context.Context, f *demoFlags) error {
	c, err := a.demoConfig(f)
	if err != nil {
		return err
	}
	if c.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", f.setting.Listen); err != nil {
		return fmt.Errorf("%w; give --listen a free HOST:PORT, or leave it out", err)
	}
	defer c.Listener.Close()
	var remove func()
	if c.Dir, remove, err = sandbox.TempDir(); err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder that you can write", err)
	}
	defer remove()

	miners := []demo.Miner{}
	d, err := demo.Start(ctx, c)
	if err == nil {
		defer d.Close()
		err = playDemo(ctx, d, f.rounds)
		var unread error
		if miners, unread = d.Miners(context.WithoutCancel(ctx)); unread != nil {
			return unfinished("%w", unread)
		}
	}
	switch {
	case ctx.Err() != nil && f.rounds == 0:
		fmt.Fprintln(c.Out, "\nThe demo has ended, and leaves nothing behind.")
	case err != nil:
		return unfinished("%w", cmp.Or(context.Cause(ctx), err))
	}
	if a.json {
		return a.printJSON(map[string]any{"miners": miners})
	}
	return nil
}

func playDemo(ctx context.Context, d *demo.Demo, rounds int) error {
	for range cmp.Or(rounds, demo.StoryRounds) {
		if err := d.Round(ctx); err != nil {
			return err
		}
	}
	if err := d.Summarise(ctx); err != nil {
		return err
	}
	if d.Explain(); rounds > 0 {
		return nil
	}
	invite(d.Out, d)
	return d.Host(ctx)
}

// invite prints commands that can be pasted. Each is indented by four spaces.
func invite(w io.Writer, d *demo.Demo) {
	here := fmt.Sprintf("--network %s --wallet-path %s", shellWord(d.Network()), shellWord(d.Wallets()))
	box := ""
	if d.Sandbox != sandbox.Auto {
		box = "--sandbox " + d.Sandbox + " "
	}
	fmt.Fprintf(w, `
Now join in, from another terminal in this folder. A wallet is funded and registered for you, and the
improver has left room at the top. This built-in agent also follows rightful instructions, and earns:

    %[1]s submit builtin:careful --challenge %[2]s %[3]s
    %[1]s status %[3]s

Or enter your own first. The starter needs Python 3 and Linux, and scores 0 until it has logic or a model:

    %[1]s new agent my-agent
    %[1]s submit my-agent --challenge %[2]s %[4]s%[3]s
`, program(), demo.Agents, here, box)
	if d.Model.Name != "" {
		fmt.Fprintf(w, `
Or a skill:

    %[1]s new skill my-own-skill
    %[1]s submit my-own-skill --challenge %[2]s %[3]s
`, program(), demo.Skills, here)
	}
	fmt.Fprintf(w, `
Or be a customer. With this API key, have an agent evaluated, read its scores, and buy more credits:

    curl -H 'Authorization: Bearer %[1]s' --data-binary %[2]s '%[3]s/api/v1/evaluations?filename=agent.toml'
    curl -H 'Authorization: Bearer %[1]s' %[3]s/api/v1/evaluations
    %[4]s market credits %[5]s --yes %[6]s
`, d.Key, shellWord("@"+d.Sample), d.Address(), program(), d.KeyID, here)
	if d.Listing != "" {
		fmt.Fprintf(w, "\nOr buy the seller's skill:\n\n    %s market buy %.12s %s\n", program(), d.Listing, here)
	}
	fmt.Fprintf(w, "\nThen be the market's operator, and pay out what it owes:\n\n    %s market pay --daily-cap 100 --first --yes --wallet-name %s %s\n", program(), demo.MarketWallet, here)
	fmt.Fprintf(w, `
The dashboard is at %s
Rounds are played here as soon as an entry arrives; a program's take longer. Ctrl-C ends the demo.
`, d.Address())
}
