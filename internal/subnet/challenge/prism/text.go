package prism

import (
	"context"
	"errors"

	"skillforest/internal/arena/world"
)

const (
	// documentBytes is the most that a document has. The byte endOfDocument follows it.
	documentBytes = 4096
	endOfDocument = 0
)

// A text is a round's: the streams' first bytes, then their second bytes, and so on.
type text struct {
	bytes               []byte
	streams, trainSteps int
	// corpusBytes is the size of the file that the training text came from.
	corpusBytes int64
}

func (t *text) steps() int        { return len(t.bytes) / t.streams }
func (t *text) step(n int) []byte { return t.bytes[n*t.streams:][:t.streams] }

// A source gives a new document each time, and nil when it has no more.
type source func() []byte

func draw(ctx context.Context, s settings, key world.Key) (*text, error) {
	key = key.Derive("prism-text-v1")
	t := &text{bytes: make([]byte, s.TrainBytes+s.HeldOutBytes), streams: s.Streams, trainSteps: s.TrainBytes / s.Streams}
	var train, heldOut source
	var err error
	if s.Corpus == "" {
		train = invent(key).document
	} else {
		need := len(t.bytes) + 2*s.Streams*documentBytes // each stream cuts a document in each phase
		train, t.corpusBytes, err = sample(ctx, s.Corpus, key, need)
		if err == nil && s.HeldOutCorpus != "" {
			heldOut, _, err = sample(ctx, s.HeldOutCorpus, key, need)
		}
	}
	if err != nil {
		return nil, err
	} else if heldOut == nil {
		heldOut = train
	}
	if !t.fill(train, 0, t.trainSteps) || !t.fill(heldOut, t.trainSteps, t.steps()) {
		return nil, errors.New("the corpus has too little distinct text for a round; use a larger one, or lower settings.train_bytes, held_out_bytes or streams")
	}
	return t, nil
}

// fill gives each stream documents of its own, and drops what does not fit of the last.
// So no stream shows what another is yet to show.
func (t *text) fill(next source, from, until int) bool {
	for stream := range t.streams {
		for step := from; step < until; {
			document := next()
			if document == nil {
				return false
			}
			for _, b := range append(document, endOfDocument)[:min(len(document)+1, until-step)] {
				t.step(step)[stream] = b
				step++
			}
		}
	}
	return true
}
