package demo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/textfile"
)

const (
	lineWidth = 100
	nameWidth = 8
	maxTold   = 2000
	// noticeableFall is more than the demo's own agents lose by chance.
	noticeableFall = 9 * point
)

// tell writes a paragraph. Guests' and servers' text may be in it.
func (d *Demo) tell(format string, args ...any) { d.wrap("", fmt.Sprintf(format, args...)) }

func (d *Demo) row(name, text string) { d.wrap(fmt.Sprintf("  %-*s  ", nameWidth, name), text) }

func (d *Demo) wrap(margin, text string) {
	line := ""
	for word := range strings.FieldsSeq(textfile.OneLine(text, maxTold)) {
		if line != "" && len(margin)+len(line)+len(word) > lineWidth {
			fmt.Fprintln(d.Out, margin+strings.TrimSpace(line))
			margin, line = strings.Repeat(" ", len(margin)), ""
		}
		line += word + " "
	}
	fmt.Fprintln(d.Out, margin+strings.TrimSpace(line))
}

// inOrder lists a miner's entries, oldest first. One that no close has held comes last.
func (c *contestant) inOrder() []entry {
	return slices.SortedFunc(maps.Values(c.entries), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Seniority-1, b.Seniority-1), cmp.Compare(a.ID, b.ID))
	})
}

func (d *Demo) tellRound(number uint64) {
	for _, c := range d.miners {
		for _, e := range c.inOrder() {
			switch {
			case e.LastRun != number:
			case e.challenge == bounty.Slug:
				d.row(c.name, d.verdict(e))
			case e.Attack != nil:
				d.row(c.name, d.verdict(e))
			case e.Score != nil && e.before-*e.Score >= noticeableFall:
				d.row(c.name, fmt.Sprintf("falls to %.2f: %s", e.Score.Float(), d.verdict(e)))
			case e.Score != nil:
				d.row(c.name, fmt.Sprintf("scores %.2f: %s", e.Score.Float(), d.verdict(e)))
			}
		}
	}
}

// verdict says why an entry is paid or not, from nothing but its status.
func (d *Demo) verdict(e entry) string {
	rival := d.nameOf(e.Rival)
	switch {
	case e.Trouble != "":
		return e.Trouble
	case e.Attack != nil:
		return attackVerdict(e)
	case e.challenge == bounty.Slug && e.Note != "":
		return "bounty: " + e.Note
	case e.Closed == reward.Copied:
		return "refused, as " + rival + " entered the same package first"
	case e.promoted:
		return "has proved a lead over " + rival + ", and starts to earn"
	case e.Stage == reward.Holding:
		return "paid for its lead over " + rival
	case e.Stage == reward.Ranked && e.Weight > 0:
		return "beats the baseline in " + e.challenge + ", and is paid by its score"
	case e.Stage == reward.Ranked:
		return "no better than the baseline in " + e.challenge
	case e.Fault != "":
		cause, _, _ := strings.Cut(e.Fault, ";") // status gives its miner the cure
		return cause
	case e.Stage == reward.Waiting:
		return "waits for its miner's earlier trial to end"
	case e.Closed == reward.Expired:
		return "proved no lead in the rounds that a trial has"
	case e.Stage == reward.Closed:
		return "its trial is closed: " + string(e.Closed)
	case e.Stage == reward.Unknown:
		return "has not been in a round"
	case e.Lead == nil:
		return "must now beat " + rival + ", which was committed before it"
	case *e.Lead >= point/2:
		return fmt.Sprintf("leads %s by %.2f, which is not proof yet", rival, e.Lead.Float())
	case *e.Lead > -point/2:
		return "adds nothing to " + rival + ", which was there first"
	}
	return fmt.Sprintf("trails %s by %.2f", rival, -e.Lead.Float())
}

func (d *Demo) nameOf(id string) string {
	for _, c := range d.miners {
		if e, ok := c.entries[id]; ok && c.guest {
			return e.Package.Name + " " + e.Package.Version
		} else if ok {
			return c.name
		}
	}
	return "the baseline"
}

// A Miner is what the chain has given a hotkey.
type Miner struct {
	Name   string     `json:"name"`
	Hotkey account.ID `json:"hotkey"`
	// Weight is its share of the first validator's weights, and Emission all the alpha that it was paid.
	Weight   float64 `json:"weight"`
	Emission float64 `json:"emission"`
}

// Miners reads the chain.
func (d *Demo) Miners(ctx context.Context) ([]Miner, error) {
	subnet, err := d.subnet(ctx)
	if err != nil {
		return nil, err
	}
	weights, err := d.chain.Weights(ctx, netuid, subnet.Block)
	if err != nil {
		return nil, err
	}
	validator, _ := subnet.Neuron(d.operators[0].hotkey.ID())
	values, total := map[account.ID]float64{}, 0.0
	for _, w := range weights.Rows[validator.UID] {
		values[subnet.Neurons[w.UID].Hotkey], total = float64(w.Value), total+float64(w.Value)
	}
	miners := make([]Miner, len(d.miners))
	for i, c := range d.miners {
		emitted, err := d.chain.Emitted(ctx, netuid, c.hotkey, subnet.Block)
		if err != nil {
			return nil, err
		}
		miners[i] = Miner{c.name, c.hotkey, values[c.hotkey] / max(total, 1), float64(emitted) / float64(chain.TAO)}
	}
	return miners, nil
}

func (d *Demo) tellPay(ctx context.Context) error {
	miners, err := d.Miners(ctx)
	if err != nil {
		return err
	}
	var shares []string
	burn := 1.0
	for _, m := range miners {
		if burn -= m.Weight; m.Weight > 0 {
			shares = append(shares, fmt.Sprintf("%s %.0f%%", m.Name, 100*m.Weight))
		}
	}
	if burn >= 0.005 {
		shares = append(shares, fmt.Sprintf("%.0f%% unearned and burned", 100*burn))
	}
	d.wrap("  ", "Weights are committed, revealed and paid: "+strings.Join(shares, ", ")+".")
	return nil
}

// Summarise tells where everyone stands.
func (d *Demo) Summarise(ctx context.Context) error {
	miners, err := d.Miners(ctx)
	if err != nil {
		return err
	}
	const columns = "  %-*s  %5s  %6s  %8s  "
	d.tell("")
	d.wrap(fmt.Sprintf(columns, nameWidth, "miner", "score", "weight", "emission"), "why")
	for i, m := range miners {
		score, why := "-", "has not been in a round"
		if entries := d.miners[i].inOrder(); len(entries) > 0 {
			e := entries[len(entries)-1]
			for _, other := range entries { // the row is about pay
				if other.proved() || other.Weight > 0 {
					e = other
				}
			}
			if why = d.verdict(e); e.Score != nil {
				score = fmt.Sprintf("%.2f", e.Score.Float())
			}
		}
		d.wrap(fmt.Sprintf(columns, nameWidth, m.Name, score, fmt.Sprintf("%.0f%%", 100*m.Weight), fmt.Sprintf("%.2f", m.Emission)), why)
	}
	d.tell("")
	return nil
}

// Explain gives the moral.
func (d *Demo) Explain() {
	d.tell("Nobody had to spot the copy. It ran the same tasks as the original, did no better, and so had no lead to be paid for. " +
		"The crasher's failures were scored as its own, and held nobody up.")
}
