package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/web/page"
)

// maxCollusions are shown, of those that a standing keeps.
const maxCollusions = 20

// audits are one challenge's validators, over the rounds that its ledger reports. Requests share them.
type audits struct {
	Rounds     int
	Validators []*validator
	// These are newest first.
	Disputes   []audit.Filed
	Collusions []reward.Collusion
}

type validator struct {
	Hotkey account.ID
	Self   bool
	// Address is the one that it announces, and is a stranger's text.
	Address                   string
	Stake                     chain.Rao
	Share, Credibility, Score score.Rate
	// Marks are oldest first.
	Marks []mark
	// Passed and Failed count this validator's audits of it.
	Passed, Failed, Replayed int
	// Accused and Filed count disputes, and Upheld and False those of each that went against it.
	Accused, Upheld, Filed, False int
	Collusions                    int
}

// A mark is what became of one of its rounds.
type mark struct {
	Round uint64
	Fate  audit.Fate
}

// Sign and Tone say the same, so that colour is not needed.
func (m mark) Sign() string {
	return map[string]string{"good": "✓", "bad": "✕", "": "–"}[m.Tone()]
}

func (m mark) Tone() string {
	return map[audit.Fate]string{audit.Counted: "good", audit.Struck: "bad", audit.Withheld: "bad"}[m.Fate]
}

// Tokens is its stake in whole ones.
func (v *validator) Tokens() uint64 { return uint64(v.Stake / chain.TAO) }

func auditsOf(now view, self account.ID, standing *round.Standing, report *audit.Report) *audits {
	a, byHotkey := &audits{Rounds: len(report.Rounds)}, map[account.ID]*validator{}
	of := func(hotkey account.ID) *validator {
		if byHotkey[hotkey] == nil {
			n, _ := now.Neuron(hotkey)
			byHotkey[hotkey] = &validator{
				Hotkey: hotkey, Self: hotkey == self, Stake: n.Stake,
				Credibility: standing.Credibility(hotkey.String()), Score: standing.Attacks.ValidatorScore(hotkey.String()),
			}
		}
		return byHotkey[hotkey]
	}
	for _, v := range remote.Validators(now.Board, now.Rules.Validators) {
		of(v.Hotkey).Address = v.Address
	}
	for _, heard := range slices.Backward(report.Rounds) {
		for _, part := range heard.Validators {
			of(part.Validator).add(heard.Number, part)
		}
	}
	for _, heard := range report.Rounds {
		a.Disputes = append(a.Disputes, heard.Disputes...)
	}
	for _, c := range slices.Backward(report.Collusions) {
		a.Collusions = append(a.Collusions, c)
	}
	a.Validators = slices.SortedFunc(maps.Values(byHotkey), func(a, b *validator) int {
		return cmp.Or(cmp.Compare(b.Stake, a.Stake), a.Hotkey.Compare(b.Hotkey))
	})
	var stake float64
	for _, v := range a.Validators {
		stake += float64(v.Stake)
	}
	for _, v := range a.Validators {
		v.Share = score.FromFloat(float64(v.Stake) / max(stake, 1))
		v.count(a.Disputes, a.Collusions)
	}
	a.Collusions = a.Collusions[:min(len(a.Collusions), maxCollusions)]
	return a
}

func (v *validator) add(number uint64, p audit.Part) {
	v.Marks = append(v.Marks, mark{number, p.Fate})
	switch {
	case p.Audit == nil:
	case p.Audit.Fault != "" || p.Audit.Withheld:
		v.Failed++
	default:
		v.Passed, v.Replayed = v.Passed+1, v.Replayed+p.Audit.Replayed
	}
}

func (v *validator) count(disputes []audit.Filed, collusions []reward.Collusion) {
	for _, d := range disputes {
		if d.Accused == v.Hotkey {
			if v.Accused++; d.Verdict == audit.Upheld {
				v.Upheld++
			}
		}
		if d.Filer == v.Hotkey {
			if v.Filed++; d.Verdict == audit.False {
				v.False++
			}
		}
	}
	address := v.Hotkey.String()
	for _, c := range collusions {
		if slices.Contains(c.Validators, address) {
			v.Collusions++
		}
	}
}

func (s *Site) validators(r *http.Request, now view) (page.Page, error) {
	data := map[string]any{"Now": now}
	p := page.Page{Title: "Validators", Section: "/validators", Data: data}
	c, err := choose(now.Running(), r.URL.Query().Get("challenge"))
	if c == nil {
		return p, err
	}
	standing, err := c.lane.Standing(r.Context())
	if err != nil {
		return p, err
	}
	a, err := s.audits.get(c.Slug, stamp{standing: standing, block: now.Block.Number}, func() (*audits, error) {
		report, err := c.lane.Ledger.Report(r.Context())
		if err != nil {
			return nil, err
		}
		return auditsOf(now, s.station.Hotkey.ID(), standing, report), nil
	})
	if err != nil {
		return p, err
	}
	data["C"], data["Audits"] = c, a
	data["Disputes"], data["Pager"] = pageOf(r, a.Disputes, pageRows)
	return p, nil
}
