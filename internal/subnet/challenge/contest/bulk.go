package contest

import (
	"bytes"
	"compress/flate"
	"slices"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

// maxBulk keeps a seat's traces within what an auditor fetches, which is 128 MiB
// packed and 16 times that unpacked. Beyond it, an entry could make its validator
// seem to withhold evidence.
var maxBulk int64 = 96 << 20

// fits adds an attempt to the seat's bulk, unless that would be too much.
func (a *account) fits(t trace.Trace) bool {
	t.Stages, t.Steps = slices.Clone(t.Stages), slices.Clone(t.Steps)
	if t.Verdict.Work != nil {
		t.Verdict.Work = new(*t.Verdict.Work)
	}
	for _, body := range t.Bodies() {
		if len(body.Text) > run.MaxInlineBytes { // its blob is not sent
			*body = trace.Body{Text: digests.Of([]byte(body.Text))}
		}
	}
	line := world.JSON(t)
	size := int64(len(line))
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.bulk+size > maxBulk/3 { // few seats get this far, and packing takes time
		var packed bytes.Buffer
		w, _ := flate.NewWriter(&packed, flate.BestSpeed) // the level is valid, and a buffer takes all
		_, _ = w.Write(line)
		_ = w.Close()
		size = max(int64(packed.Len()), size/16)
	}
	if a.bulk+size > maxBulk {
		return false
	}
	a.bulk += size
	return true
}
