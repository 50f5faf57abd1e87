package bounty

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
)

// pooled has a validator of equal stake for each report.
func pooled(live []reward.Entry, departed []string, reports ...report) challenge.Pooled {
	p := challenge.Pooled{Live: live, Departed: departed, Reports: map[string]challenge.Measured{}}
	var stakes []reward.Report
	for i, r := range reports {
		name := fmt.Sprint("validator ", i)
		p.Reports[name], stakes = challenge.Measured{Detail: world.JSON(r)}, append(stakes, reward.Report{Validator: name, Stake: 1})
	}
	p.Panel = new(reward.State).Panel(stakes)
	return p
}

// Whatever the owner, the miners and one validator of three do, the quotas hold, and
// only what the owner awarded is paid.
func TestTheBookKeepsItsRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var rules challenge.Terms
		rules.Settings = map[string]any{"entries_per_hotkey": 2, "entries_per_coldkey": 3, "entries_per_brief": 4}
		var book reward.Book
		var awards []Award
		frozen := map[string]uint64{}
		for clock := uint64(10); clock <= 80; clock += 10 {
			r := report{Facts: facts{Format: Format, Clock: clock, Briefs: map[string]terms{}}, Claims: map[string]claim{}}
			for _, id := range []string{"a", "b"} {
				status := rapid.SampledFrom([]Status{Active, Active, Active, Active, Active, Active, Paused, Completed, Cancelled}).Draw(t, "status")
				r.Facts.Briefs[id] = terms{status, rapid.Uint64Range(25, 90).Draw(t, "deadline")}
				if deadline := r.Facts.Briefs[id].Deadline; frozen[id] == 0 && deadline <= clock {
					frozen[id] = deadline
				}
			}
			var live []reward.Entry
			var departed []string
			for miner := range byte(4) {
				hotkey, id, brief := account.ID{miner + 1}, commitment.Hash{miner, byte(clock)}, rapid.SampledFrom([]string{"a", "b"}).Draw(t, "brief")
				if rapid.IntRange(0, 5).Draw(t, "leaves") == 5 {
					departed = append(departed, hotkey.String())
					continue
				}
				live = append(live, reward.Entry{ID: id.String(), Hotkey: hotkey.String(), Block: clock - 9 + uint64(miner)})
				r.Claims[id.String()] = claim{Brief: brief, Coldkey: fmt.Sprint(miner / 3)}
				if rapid.Bool().Draw(t, "awarded") {
					awards = append(awards, Award{Brief: brief, Entry: id, Hotkey: hotkey, Weight: score.One / 100, Until: rapid.Uint64Range(0, 100).Draw(t, "until")})
				}
			}
			r.Facts.Awards = awards
			lie := report{facts{Format: Format, Clock: 1000}, map[string]claim{}}
			for id := range r.Claims {
				lie.Claims[id] = claim{Fault: "a lie"}
			}
			next := bounty{}.Settle(rules, book, pooled(live, departed, lie, r, r))
			if honest := (bounty{}).Settle(rules, book, pooled(live, departed, r)); !reflect.DeepEqual(next, honest) {
				t.Fatal("one validator of three changed the book")
			} else if split := (bounty{}).Settle(rules, book, pooled(live, departed, lie, r)); !reflect.DeepEqual(split, book) {
				t.Fatal("half of the stake changed the book")
			}
			book = next

			taken, places := map[quota]int{}, ledgerOf(book).Entries
			for _, l := range book.Lines {
				p := places[l.ID]
				if p.Entered {
					for q, most := range map[quota]int{{p.Brief, l.Hotkey, ""}: 2, {p.Brief, "", p.Coldkey}: 3, {brief: p.Brief}: 4} {
						if taken[q]++; taken[q] > most {
							t.Fatalf("%v is over its quota", q)
						}
					}
				}
				due := p.Entered && l.Block <= frozen[p.Brief] && r.Facts.Briefs[p.Brief].Status != Cancelled && !slices.Contains(departed, l.Hotkey) &&
					slices.ContainsFunc(awards, func(a Award) bool { return a.Entry.String() == l.ID && a.Until > clock })
				if due != (l.Weight > 0) {
					t.Fatalf("at %d, %+v", clock, l)
				}
			}
		}
	})
}
