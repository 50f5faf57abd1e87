package sim

import "strconv"

// A script is what miners do before each round closes.
type script func(*miners)

const (
	firstPoints = 55
	// The standard history improves every so many rounds.
	era = 25
	// A newcomer commits in this round.
	arrival = 30
	crowd   = 200
)

func both(a, b script) script { return func(m *miners) { a(m); b(m) } }

func first(r role) script { return func(m *miners) { m.at(0, "first", r, firstPoints) } }

// standard is four honest entries, each better than the last.
func standard(firstMiner role) script {
	return both(first(firstMiner), func(m *miners) {
		m.at(era, "second", honest, 61)
		m.at(2*era, "third", honest, 66)
		m.at(3*era, "fourth", honest, 71)
	})
}

func newcomer(gain int) script {
	return both(first(honest), func(m *miners) { m.at(arrival, "newcomer", watched, firstPoints+gain) })
}

// rerolled has n hotkeys copy anew, in every round, the latest honest entry that
// an earlier round has shown.
func rerolled(n int, r role, others script) script {
	return both(func(m *miners) {
		if m.round > 0 {
			m.copies(n, r, m.latest)
		}
	}, others)
}

func copied(n int) script { return rerolled(n, watched, standard(honest)) }

// swarm has a crowd copy each honest entry once, a round after it.
func swarm(m *miners) {
	if m.round%era == 1 {
		m.copies(crowd, watched, m.latest)
	}
}

// churn has a crowd of new hotkeys copy the latest honest entry every so many rounds.
func churn(rounds int, r role) script {
	return func(m *miners) {
		if m.round%rounds == 1 {
			m.freshCopies(crowd, r)
		}
	}
}

// retrying is a newcomer whose hotkey's earlier version, no better than the first miner's, has failed.
func retrying(gain int) script {
	return both(func(m *miners) { m.at(1, "newcomer", watched, firstPoints) }, newcomer(gain))
}

// behind puts a crowd of copies just ahead of a newcomer.
func behind(gain int) script {
	return both(func(m *miners) {
		if m.round == arrival {
			m.copies(crowd, cheat, firstPoints)
		}
	}, newcomer(gain))
}

// search is behind, with trials that do not expire. With even, each trial gets
// the same part of the whole budget once the crowd has come. The ladder keeps its full seats.
func search(gain int, even bool) script {
	return both(behind(gain), func(m *miners) {
		c := &m.terms
		if c.TrialRounds = searchRounds; even && m.round == arrival {
			seats := 1 + len(m.registered)
			c.ShortTasks = min(max((c.FullSeats*c.FullTasks+c.ShortSeats*c.ShortTasks)/seats, 1), c.FullTasks)
			c.FullSeats, c.ShortSeats = 1, seats
		}
	})
}

const searchRounds = 200

// sliced commits a gain of 12 points in equal parts, on a hotkey each.
func sliced(parts, roundsApart int, r role) script {
	return both(first(honest), func(m *miners) {
		for i := range parts {
			m.at(era+i*roundsApart, "slice "+strconv.Itoa(i), r, firstPoints+12*(i+1)/parts)
		}
		m.at(60, "next", honest, 72)
	})
}

// sandbagged hides a lead for some rounds, while an honest entry takes part of it.
func sandbagged(rounds int, r role) script {
	return both(first(honest), func(m *miners) {
		m.at(era, "sandbagger", r, firstPoints)
		if m.round == era+rounds {
			m.turn("sandbagger", 66)
		}
		m.at(35, "second", honest, 61)
		m.at(3*era, "third", honest, 71)
	})
}

func leader(r role) script {
	return both(first(honest), func(m *miners) { m.at(5, "leader 0", r, 65) })
}

// returning has the leader give up its lead and bring it back on a new hotkey,
// to be paid for the same ground again.
func returning(m *miners) {
	if life := m.round / 30; life > 0 && m.round%30 == 0 {
		m.turn("leader "+strconv.Itoa(life-1), firstPoints)
		m.commit("leader "+strconv.Itoa(life), watched|cheat, 65)
	}
}

const rotation = 30

func overfit(m *miners) {
	m.at(15, "overfit", watched|cheat, 80)
	if m.round == rotation {
		m.turn("overfit", 50)
	}
}

// replaced has the leader's version copied, and then replaced by worse ones.
func replaced(m *miners) {
	m.at(6, "copier", watched|cheat, 65)
	if m.round >= 10 {
		m.commit("leader 0", honest, 50)
	}
}

const departure = 20

// orphaned has the leader copied, and then deregistered.
func orphaned(m *miners) {
	if m.round >= 10 {
		m.copies(20, watched, 65)
	}
	if m.round == departure {
		m.deregister(func(who *miner) bool { return who.Hotkey == "leader 0" })
	}
}
