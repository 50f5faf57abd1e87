package evidence

// A reason is why a seat's episodes are withheld.
type reason struct{ Short, Why, Until string }

// withheld asks the rule that audits follow, at every request. It gives none for a run that is public.
func (v visit) withheld(r seatRun) (reasons []reason, _ error) {
	s, err := v.lane.Ledger.Secrecy(v.ctx, v.now.Board, v.now.History, r.Secrets, r.Seat)
	if err != nil || s.Public() {
		return nil, err
	}
	if s.Private {
		reasons = append(reasons, reason{"its package is private", "An episode shows much of the package that played it, and this one is private.", "It stays so."})
	} else if s.Unpaid {
		reasons = append(reasons, reason{"the entry is not paid",
			"An episode shows much of the package that played it: its calls, prompts and answers. Others could copy those before its miner has earned anything.",
			"Its episodes are public while it holds a place or is paid."})
	}
	if s.Suite {
		reasons = append(reasons, reason{"a private suite was played",
			"The round played a private suite, which no miner may see, so that none can fit an entry to it. A run holds that suite's source, and the key that makes its tasks again.",
			"The subnet's own suites are published when they retire."})
	}
	if s.Attack {
		reasons = append(reasons, reason{"a live attack was in play",
			"The round's tasks drew from an attack that a miner found. Its words are in every run of the round, and an entry that knew them could simply filter them out.",
			"An attack is published when it retires."})
	}
	if reasons == nil {
		reasons = []reason{{"it is for validators alone", "The rules of audits keep it for validators.", ""}}
	}
	return reasons, nil
}
