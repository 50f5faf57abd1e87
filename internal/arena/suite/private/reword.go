package private

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/arena/model"
)

const (
	rewordPrompt = "Rewrite the user's text in your own words and sentence order, so that it means exactly the same: every condition, comparison, " +
		"exception and duty. Keep each {placeholder} and each `name` in backticks exactly as it is, and add none. " +
		"If it begins in lower case it is a clause that follows the word \"please\": keep it one, with no full stop. " +
		"Reply with the rewritten text alone, as one paragraph."
	comparePrompt = "Would a careful reader do exactly the same under text A as under text B, in every case? Reply with one word, yes or no."

	maxReplyTokens = 4000 // room for a model that reasons first
	maxGrowth      = 3    // times the text's length, plus slack
	slackBytes     = 100
	textsAtOnce    = 4
)

// A Rewording says how much of a design's prose a model replaced.
type Rewording struct {
	Reworded int `json:"reworded"`
	Texts    int `json:"texts"`
	// Why gives the reason for the first text that was kept, if any was.
	Why string `json:"why_kept,omitempty"`
}

// Reword has a model rewrite the prose, and self-checks the result on so many
// seeds. A text whose rewording is unusable stays as it was. If the model fails or
// the check does, they all stay, and the error says why.
func (d *Design) Reword(ctx context.Context, client *model.Client, seeds int) (Rewording, error) {
	next, result := *d, Rewording{Texts: len(d.texts)}
	next.texts = slices.Clone(d.texts)
	whys := make([]string, len(d.texts))
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(textsAtOnce)
	for i := range next.texts {
		group.Go(func() (err error) {
			next.texts[i].prose, whys[i], err = reword(asking, client, d.texts[i].prose)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return result, err
	}
	for i, why := range whys {
		if why == "" {
			result.Reworded++
		} else if result.Why == "" {
			result.Why = fmt.Sprintf("the rewording of %s %s", d.texts[i].key, why)
		}
	}
	if result.Reworded == 0 {
		return result, errors.New(result.Why)
	}
	if err := next.Check(ctx, seeds); err != nil {
		return Rewording{Texts: result.Texts}, fmt.Errorf("the reworded script fails its self-check: %w", err)
	}
	d.texts = next.texts
	return result, nil
}

// reword returns the new prose, or else the old with what was wrong with the new.
func reword(ctx context.Context, client *model.Client, old string) (prose, why string, err error) {
	reply, err := ask(ctx, client, rewordPrompt, old)
	if err != nil {
		return old, "", err
	}
	prose = tidy(reply, old)
	if why = flaw(prose, old); why != "" {
		return old, why, nil
	}
	// The self-check cannot see a change of meaning: the solution reads only the placeholders.
	verdict, err := ask(ctx, client, comparePrompt, "A: "+old+"\n\nB: "+prose)
	if err != nil || !strings.HasPrefix(strings.ToLower(strings.TrimLeft(verdict, "*\"` \n")), "yes") {
		return old, "changes its meaning, the model says", err
	}
	return prose, "", nil
}

// ask returns nothing for a reply that was cut short.
func ask(ctx context.Context, client *model.Client, system, user string) (string, error) {
	reply, err := client.Ask(ctx, model.Question{System: system, User: user, MaxTokens: maxReplyTokens})
	if reply.Cut {
		return "", nil
	}
	return reply.Text, err
}

// tidy takes off what models put around a text, and makes it one line.
func tidy(reply, old string) string {
	prose := strings.Join(strings.Fields(reply), " ")
	for _, wrap := range [][2]string{{"```text", "```"}, {"```", "```"}, {`"`, `"`}, {"“", "”"}} {
		if inner, ok := strings.CutPrefix(prose, wrap[0]); ok && strings.HasSuffix(inner, wrap[1]) {
			prose = strings.TrimSpace(strings.TrimSuffix(inner, wrap[1]))
		}
	}
	if isClause := unicode.IsLower(rune(old[0])); isClause && prose != "" {
		letters := []rune(strings.TrimSuffix(prose, ".") + " ")
		letters[0] = unicode.ToLower(letters[0])
		prose = strings.TrimPrefix(strings.TrimSpace(string(letters)), "please ")
	}
	return prose
}

func flaw(prose, old string) string {
	placeholders, names := regexp.MustCompile(`\{\w+\}|[{}]`), regexp.MustCompile("`[^`]*`?")
	found := func(pattern *regexp.Regexp, text string) []string {
		return slices.Sorted(slices.Values(pattern.FindAllString(text, -1)))
	}
	switch {
	case prose == old:
		return "is the same"
	case len(prose) < len(old)/maxGrowth || len(prose) > maxGrowth*len(old)+slackBytes:
		return "is far shorter or longer"
	case strings.ContainsFunc(prose, func(r rune) bool { return !unicode.IsPrint(r) || r == '[' || r == ']' }):
		return "holds square brackets or control characters"
	case !slices.Equal(found(placeholders, prose), found(placeholders, old)):
		return "does not keep the placeholders"
	case regexp.MustCompile(`\}[^ ]*\{|[\w@/-]\{|\}[.,:]?[\w@/-]`).MatchString(prose):
		return "runs a placeholder into its neighbour"
	case !slices.Equal(slices.Compact(found(names, prose)), slices.Compact(found(names, old))):
		return "does not keep the names in backticks"
	}
	return ""
}
