package desk

import (
	"bytes"
	"hash/maphash"
	"maps"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge/bounty"
)

const (
	// copyShare of either's lines make an entry a copy. For the earlier's to count
	// there must be leastLines, or a near-empty one would claim all that came after.
	copyShare  = score.One * 8 / 10
	leastLines = 20
	// maxLines of an entry are compared, which bounds the memory that a brief takes.
	maxLines = 100_000
)

// A Copy says what an entry has in common with an earlier one of another hotkey.
// It is advice to the owner, and moves no weight.
type Copy struct {
	Of string `json:"of"`
	// Own is the share of this entry's lines that the earlier has, and Theirs the reverse.
	Own    score.Rate `json:"share_of_own"`
	Theirs score.Rate `json:"share_of_earlier"`
}

type original struct {
	bounty.Entry
	lines []uint64
}

// originals are the entries so far, in the order of commitment.
type originals []original

// add names, of the entries of which this is a copy, the first that has most in common with it.
func (list *originals) add(e bounty.Entry, work *submission.Submission) (found *Copy) {
	var most int64
	lines, earlier := linesOf(work), *list
	*list = append(earlier, original{e, lines})
	for _, o := range earlier {
		shared := common(lines, o.lines)
		if shared <= most || o.Hotkey == e.Hotkey {
			continue
		}
		c := Copy{o.ID, score.Ratio(shared, int64(len(lines))), score.Ratio(shared, int64(len(o.lines)))}
		if c.Own >= copyShare || c.Theirs >= copyShare && shared >= leastLines {
			found, most = &c, shared
		}
	}
	return found
}

var seed = maphash.MakeSeed()

// linesOf gives the hashes of a work's distinct lines, in order. File names, the order
// of lines, spacing, case and the cover make no difference.
func linesOf(work *submission.Submission) []uint64 {
	set := map[uint64]bool{}
	for _, name := range slices.Sorted(maps.Keys(work.Files)) {
		for line := range bytes.Lines(work.Files[name]) {
			if name == bounty.CoverFile || len(set) == maxLines {
				break
			} else if line = bytes.ToLower(bytes.Join(bytes.Fields(line), nil)); len(line) > 0 {
				set[maphash.Bytes(seed, line)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(set))
}

func common(a, b []uint64) (n int64) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, n = a[1:], b[1:], n+1
		}
	}
	return n
}
