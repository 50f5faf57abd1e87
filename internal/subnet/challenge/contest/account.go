package contest

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
)

// A seat's allowances grow with the episodes that it has played.
const (
	spareTimeouts      = 8 // of time, and a timeout more for every episodesPerTimeout
	episodesPerTimeout = 2
	spareFaults        = 3 // that it provokes, and one more for every episodesPerFault
	episodesPerFault   = 50
)

// These are the details of the episodes that a seat fails by a rule of the round.
// They are published too, so they are fixed text.
const (
	provoked = "it made the model server, the sandbox or the suite fail, when they worked for others"

	cannotStart   = "it could not be started: its interpreter or a file is missing or unusable, or it exited with status 78; try it with eval --challenge"
	tooSlow       = "it was stopped for taking over half the timeout on average, and forfeited its other episodes"
	tooManyFaults = "it was stopped for making the model server, the sandbox or the suite fail again and again, and forfeited its other episodes"
	overShare     = "it was stopped for using up its share of the round's tokens, and forfeited its other episodes"
	tooBulky      = "it was stopped for leaving more evidence than validators can pass on, and forfeited its other episodes"
	notAdmitted   = "its package is no longer admitted; try it with eval --challenge"
)

// stops are the reasons for which a seat forfeits its other episodes.
var stops = []string{cannotStart, tooSlow, tooManyFaults, overShare, tooBulky}

// An account adds up a seat's scored episodes. It follows from their traces, so a
// resumed round has the same.
type account struct {
	timeoutMS int64

	mu                 sync.Mutex
	episodes, provoked int64
	timeMS, bulk       int64
	tokens             trace.Tokens
	endings            map[trace.Ending]int64
	stopped            string // why it forfeits, if it does
}

func newAccount(l plan.Limits) *account {
	return &account{timeoutMS: l.TimeoutMS, endings: map[trace.Ending]int64{}}
}

func (a *account) add(t *trace.Trace) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.episodes++
	a.timeMS += t.Usage.TimeMS - t.Usage.WaitMS
	for _, step := range t.Steps {
		if !step.Cached {
			a.tokens = plus(a.tokens, step.Tokens)
		}
	}
	switch {
	case t.Detail == provoked:
		a.provoked++
	case slices.Contains(stops, t.Detail):
		a.stopped = cmp.Or(a.stopped, t.Detail)
	default:
		a.endings[t.Ending]++
	}
}

func (a *account) stop(why string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopped = cmp.Or(a.stopped, why)
}

// forfeit says why the seat may play no more, or is empty.
func (a *account) forfeit() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.stopped != "":
	case a.provoked > spareFaults+a.episodes/episodesPerFault:
		a.stopped = tooManyFaults
	case a.timeMS/a.timeoutMS >= spareTimeouts+a.episodes/episodesPerTimeout:
		a.stopped = tooSlow
	}
	return a.stopped
}

// fault is a finished seat's Result.Fault.
func (a *account) fault() string {
	if a.stopped != "" {
		return a.stopped
	}
	how, most, failed := "made the model server, the sandbox or the suite fail", a.provoked, a.provoked
	for _, e := range []struct {
		ending trace.Ending
		how    string
	}{
		{trace.Crashed, "crashed"},
		{trace.TimedOut, "timed out"},
		{trace.OutOfCalls, "ran out of calls"},
		{trace.OutOfTokens, "ran out of tokens"},
		{trace.OutOfMemory, "ran out of memory"},
		{trace.Flooded, "wrote too much output"},
		{trace.BadRequest, "sent a request that the model refused"},
	} {
		n := a.endings[e.ending]
		if failed += n; n > most {
			how, most = e.how, n
		}
	}
	if 2*failed <= a.episodes {
		return ""
	}
	return fmt.Sprintf("it %s in %d of %d episodes; try it with eval --challenge", how, most, a.episodes)
}

func plus(a, b trace.Tokens) trace.Tokens {
	return trace.Tokens{Prompt: a.Prompt + b.Prompt, Completion: a.Completion + b.Completion}
}

func minus(a, b trace.Tokens) trace.Tokens {
	return trace.Tokens{Prompt: a.Prompt - b.Prompt, Completion: a.Completion - b.Completion}
}

// share gives a seat with some of a round's tasks its part of the caps, less
// whatever of that others have spent. Only outages and kills can have, since all
// the parts together fit; short reports it.
func share(caps model.Caps, tasks, of int, others trace.Tokens) (part model.Caps, short bool) {
	cut := func(limit, gone int64) int64 {
		if limit == 0 {
			return 0
		}
		due := limit/int64(of)*int64(tasks) + limit%int64(of)*int64(tasks)/int64(of)
		short = short || limit-gone < due
		return max(1, min(due, limit-gone)) // 0 would be no cap
	}
	caps.Tokens = cut(caps.Tokens, others.Prompt+others.Completion)
	caps.Cost = model.USD(cut(int64(caps.Cost), int64(caps.Prices.Cost(others))))
	return caps, short
}
