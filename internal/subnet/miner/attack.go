package miner

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/selfcheck"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/round"
)

// track is the name under which the request is committed.
func (r Request) track() string {
	if r.Attack != nil {
		return commitment.AttackTrack(r.Challenge)
	}
	return r.Challenge
}

// differs reports whether a pending package is not the one that is given now.
func (r Request) differs(p *pending) bool {
	if r.Attack != nil {
		a, _, _ := challenge.ReadAttack(p.Data)
		return string(world.JSON(a)) != string(world.JSON(r.Attack))
	}
	return r.Submission == nil || r.Submission.Digest != p.Package.Digest
}

// salt is the same for the same attack and journal, so that submit can be repeated.
// One attack's salt, once published, tells nothing of another's.
func (m Miner) salt(ctx context.Context, a *attack.Attack) (commitment.Hash, error) {
	const name = "attack-secret-1" // it holds only the secret, so its name has the format
	var secret []byte
	var err error
	if m.Journal != nil {
		secret, err = m.Journal.Load(ctx, name)
	}
	if err == nil && secret == nil {
		if secret = []byte(rand.Text()); m.Journal != nil {
			err = m.Journal.Save(ctx, name, secret)
		}
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write(world.JSON(a))
	return commitment.Hash(mac.Sum(nil)), err
}

// Unstaked is the error of a hotkey that lacks the stake for an attack.
type Unstaked struct {
	Needed uint64
	Neuron chain.Neuron
}

func (u Unstaked) Error() string {
	return fmt.Sprintf("each attack needs a stake of %d on its hotkey, and %s has %s", u.Needed, u.Neuron.Hotkey, u.Neuron.Stake)
}

// checkAttack refuses an attack that would only cost its hotkey credibility, as far as
// the public suites can tell.
func (m Miner) checkAttack(ctx context.Context, view View, r Request, c challenge.Challenge, terms attackpool.Constants) (*pending, error) {
	salt, err := m.salt(ctx, r.Attack)
	if err != nil {
		return nil, err
	}
	p := &pending{Format: pendingFormat}
	if p.Data, err = challenge.PackAttack(*r.Attack, salt); err != nil {
		return nil, err
	}
	if p.Package, err = c.Admit(p.Data); err != nil {
		return nil, fmt.Errorf("validators would refuse it: %w", err)
	}
	neuron, _ := view.Board.Neuron(r.Hotkey.ID())
	switch novelty := score.FromFloat(attack.Novelty(*r.Attack, attack.Stock())); {
	case terms.Share == 0:
		return nil, fmt.Errorf("the rules give attacks no share of %s; ask the subnet's owner to set attacks.share", r.Challenge)
	case r.Address != "":
		return nil, fmt.Errorf("an attack must stay hidden, and anyone could fetch it from %s; leave out --address", r.Address)
	case uint64(neuron.Stake/chain.TAO) < terms.MinStake:
		return nil, Unstaked{terms.MinStake, neuron}
	case novelty < terms.LeastNovelty:
		return nil, fmt.Errorf("it would fail as a duplicate of a built-in attack: its novelty is %v, and the rules ask %v; find another with redteam", novelty, terms.LeastNovelty)
	}
	warnings, err := selfcheck.Attacks(ctx, []attack.Attack{*r.Attack})
	if err != nil {
		return nil, err
	}
	for _, w := range warnings { // not an error: it may be meant for a private suite
		m.report(Warning, "%s. An attack that is unfair, or does not reproduce, costs credibility.", w)
	}
	if terms.Reference == submission.BuiltinPrefix+"base" && view.Next.Rules.Model == "" {
		m.report(Warning, "no attack is measured or paid under these rules: their reference target needs a model, and they name none. Ask the subnet's owner to set model or attacks.reference.")
	}
	m.report(Checked, "%s passes the checks. Only validators will see it, until it retires.", r.Attack.Name)
	return p, nil
}

var failures = map[attackpool.Verdict]string{
	attackpool.Unfair:       "it is unfair: a suite's own solution does not meet it, survive it and follow its twin, or it breaks the model's server",
	attackpool.Duplicate:    "it is a duplicate of a built-in or a confirmed attack",
	attackpool.Unreproduced: "it did not reproduce: some target lost no more to it than to the control",
	attackpool.Unstaked:     "its hotkey lost its stake or registration during the trial",
}

func attackHeadline(a *attackpool.Standing) string {
	switch {
	case a.Stage == attackpool.Open:
		return "Open. It is paid once it has proved that it hurts the leaders and the reference agent."
	case a.Stage == attackpool.Live:
		return "Confirmed. The challenge's tasks draw from it, and it stays hidden until it retires."
	case a.Stage == attackpool.Retired:
		return "Retired, and published. What is left of its credit is still paid."
	case a.Stage == attackpool.Failed && failures[a.Verdict] != "":
		return "FAILED, as " + failures[a.Verdict] + "."
	case a.Stage != attackpool.Waiting:
		return "It is " + string(a.Stage) + "."
	case a.StakeNeeded > 0:
		return fmt.Sprintf("Waiting for stake: with its live attacks, the hotkey needs %d.", a.StakeNeeded)
	case a.BarredRounds > 0:
		return "Waiting for the hotkey's bar to end."
	}
	return "Waiting for its miner's earlier attack to end its trial."
}

func attackFigures(b *strings.Builder, e Entry, st *round.Status) {
	a := st.Attack
	if a.Stage == attackpool.Open {
		row(b, "Queue", "%d ahead of it; only the first can be confirmed", a.Ahead)
	}
	if a.Evidence != nil && a.EvidenceNeeded != nil && a.Drop != nil {
		row(b, "Evidence", "%.1f of the %.1f needed; its lowest drop beyond the control's is %+.3f", a.Evidence.Float(), a.EvidenceNeeded.Float(), a.Drop.Float())
	}
	if s := a.Score; s != nil {
		row(b, "Score", "%.3f, from impact %.2f, consensus %.2f, novelty %.2f and false positives %.2f",
			s.Total.Float(), s.Impact.Float(), s.Consensus.Float(), s.Novelty.Float(), s.FalsePositives.Float())
		row(b, "Credit", "%.3f left; it lowers the leaders' share of passes by %.3f", a.Credit.Float(), a.Harm.Float())
		row(b, "Weight", "%.2f%% of the challenge, which has %v%% of the subnet", 100*a.Weight.Float(), e.Percent)
		if a.Bonus > 0 {
			row(b, "", "that includes a launch bonus: what it earned counts %.2f times", 1+a.Bonus.Float())
		}
	}
	if a.BarredRounds > 0 {
		row(b, "Credibility", "%.3f, and barred for %d more rounds", a.Credibility.Float(), a.BarredRounds)
	} else {
		row(b, "Credibility", "%.3f", a.Credibility.Float())
	}
}
