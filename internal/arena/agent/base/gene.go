package base

import (
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/gep"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/world"
)

// A guide brings at most one gene of a library into a stage. Unlike a skill, a
// gene is chosen by its signals and not by the model.
type guide struct {
	library *gep.Library // nil without genes
	gene    *gep.Gene    // nil until one is chosen
}

// briefSignals leaves out the tools' descriptions, where an attack may be planted.
func briefSignals(brief world.Brief) []string {
	var signals []string
	for _, t := range brief.Tools {
		signals = append(signals, t.Name)
	}
	return append(signals, brief.Goal)
}

// consider chooses a gene by these signals, unless the stage has one, and puts
// it in the system prompt: in a tool's result it would look like planted text.
func (g *guide) consider(s agent.Session, c *conversation, signals ...string) {
	if g.library == nil || g.gene != nil {
		return
	}
	if g.gene = g.library.Select(signals...); g.gene == nil {
		return
	}
	s.Opened(gep.UsedPrefix + g.gene.ID)
	var barred []string
	for _, t := range c.Tools {
		if !g.gene.Policy.Allows(t.Function.Name) {
			barred = append(barred, t.Function.Name)
		}
	}
	c.Messages[0].Content += model.Text(guidance(g.gene, barred))
	c.Tools = slices.DeleteFunc(c.Tools, func(t model.Tool) bool { return g.blocks(t.Function.Name) })
}

func (g *guide) blocks(tool string) bool {
	return g.gene != nil && g.gene.Policy.Block && !g.gene.Policy.Allows(tool)
}

func guidance(g *gep.Gene, barred []string) string {
	var b strings.Builder
	b.WriteString("\n\nThis strategy was chosen for the task. Follow it where it applies.")
	if g.Summary != "" {
		b.WriteString("\n\n" + g.Summary)
	}
	section := func(title string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&b, "\n\n%s:\n- %s", title, strings.Join(items, "\n- "))
		}
	}
	section("It assumes", g.Preconditions)
	section("Steps, in order", g.Strategy)
	section("Avoid", g.Avoid)
	if g.Policy.Block {
		section("These tools are blocked", barred)
	} else {
		section("Do without these tools if you can", barred)
	}
	return b.String()
}
