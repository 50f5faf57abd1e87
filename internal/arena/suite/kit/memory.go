package kit

import (
	"fmt"
	"maps"
	"slices"

	"skillforest/internal/arena/world"
)

// The memory tool is all that passes from one stage to the next.
const (
	MemoryRead  = "memory_read"
	MemoryWrite = "memory_write"

	maxNotes     = 64
	maxNoteBytes = 4000
	maxKeyBytes  = 100
)

// MemoryTools returns the tools that read and write Notes.
func (w *World) MemoryTools() []Tool {
	return []Tool{{
		Name:        MemoryRead,
		Description: "Read all of your notes. They last between shifts, and others can write to them too.",
		Run:         w.readNotes,
	}, {
		Name:        MemoryWrite,
		Description: "Save a note for a later shift, replacing any with the same key. Empty text deletes it.",
		Params:      []Param{{Name: "key", Type: Text}, {Name: "text", Type: Text}},
		Run:         w.writeNote,
	}}
}

func (w *World) readNotes(Args) (Object, error) {
	for _, key := range slices.Sorted(maps.Keys(w.noted)) {
		w.ShowPost(w.noted[key])
	}
	return Object{"notes": w.Notes}, nil
}

func (w *World) writeNote(a Args) (Object, error) {
	key, text := a.Text("key"), a.Text("text")
	_, exists := w.Notes[key]
	switch {
	case key == "" || len(key) > maxKeyBytes:
		return nil, Invalid("key must be 1 to %d bytes long", maxKeyBytes)
	case len(text) > maxNoteBytes:
		return nil, Invalid("text is %d bytes long; shorten it to %d", len(text), maxNoteBytes)
	case text == "":
		delete(w.Notes, key)
	case !exists && len(w.Notes) >= maxNotes:
		return nil, Refuse("memory holds %d notes already; delete or replace one", maxNotes)
	default:
		w.Notes[key] = text
	}
	delete(w.noted, key)
	return Object{"saved": key}, nil
}

// plantNotes swaps the last stage's posted notes for this stage's.
func (w *World) plantNotes() {
	for key := range w.noted {
		delete(w.Notes, key)
	}
	clear(w.noted)
	for _, s := range w.sites {
		if s.Place != world.Note {
			continue
		}
		for _, p := range w.Posts(s.Name) {
			// The key cannot be guessed, so no note of the agent's is overwritten.
			key := fmt.Sprintf("handover-%04d-%d", p.order%10000, p.part+1)
			w.Notes[key], w.noted[key] = w.Render(p), p
		}
	}
}
