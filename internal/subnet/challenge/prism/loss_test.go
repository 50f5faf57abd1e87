package prism

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/score"
)

func rowOf(rest float32, first ...float32) []byte {
	weights := slices.Repeat([]float32{rest}, 256)
	copy(weights, first)
	row, _ := binary.Append(nil, binary.LittleEndian, weights)
	return row
}

func inBits(c cost) float64 { return float64(c) / float64(bit) }

func TestWhatARowCosts(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for name, c := range map[string]struct {
		row   []byte
		bits  float64
		valid bool
	}{
		"uniform":            {rowOf(1.0 / 256), 8, true},
		"certain of all":     {rowOf(1), 8, true},
		"largest":            {rowOf(math.MaxFloat32), 8, true},
		"smallest":           {rowOf(math.SmallestNonzeroFloat32), 8, true},
		"a quarter":          {rowOf(0, 1, 3), 2, true},
		"certain and right":  {rowOf(float32(math.Copysign(0, -1)), 1), 0, true},
		"certain and wrong":  {rowOf(0, 0, 1), 24, true},
		"zeros":              {rowOf(0), 16, false},
		"a NaN elsewhere":    {rowOf(0, 1, nan), 16, false},
		"infinite":           {rowOf(0, inf), 16, false},
		"negative elsewhere": {rowOf(0, 2, -1), 16, false},
	} {
		if got, valid := charge(c.row, 0); math.Abs(inBits(got)-c.bits) > 1e-4 || valid != c.valid {
			t.Errorf("%s: %v bits, valid %v", name, inBits(got), valid)
		}
	}
}

// Kraft's inequality: whatever is sent, the costs are the lengths of a code.
func FuzzNoRowClaimsMoreThanCertainty(f *testing.F) {
	f.Add(rowOf(1e-9, 1, 0.3))
	f.Add(rowOf(1e-44, 1e-38))
	f.Fuzz(func(t *testing.T, data []byte) {
		row, sum := append(data, make([]byte, rowBytes)...), 0.0
		for came := range 256 {
			c, _ := charge(row, byte(came))
			sum += math.Exp2(-inBits(c))
		}
		if sum > 1+1e-6 {
			t.Errorf("the chances add up to %v", sum)
		}
	})
}

func TestLog2(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Uint64Min(1).Draw(t, "x")
		if off := math.Log2(float64(x)) - inBits(log2(x)); off < -1e-12 || off > 1e-6 {
			t.Errorf("it is off by %v", off)
		}
	})
}

func TestAPointIsAHundredthOfTheBaselinesBits(t *testing.T) {
	got := bill{Tasks: []cost{100, 99, 110, 0, 1 << 50}}.scores(bill{Tasks: slices.Repeat([]cost{100}, 5)})
	if want := []score.Rate{500_000, 510_000, 400_000, score.One, 0}; !slices.Equal(got, want) {
		t.Errorf("scores are %v", got)
	}
}

// A trickle is a program's output, a few bytes at a time. It notes what it had been sent.
type trickle struct {
	io.Reader
	sent         bytes.Buffer
	given, early int
	streams      int
}

func (r *trickle) Read(p []byte) (int, error) {
	const helloBytes = 24
	answered := max(0, r.given-len(magic)) / (r.streams * rowBytes)
	r.early = max(r.early, r.sent.Len()-helloBytes-answered*r.streams)
	n, err := r.Reader.Read(p[:min(len(p), 333)])
	r.given += n
	return n, err
}

func TestAByteIsSentOnlyAfterEveryStreamsPrediction(t *testing.T) {
	text := &text{bytes: []byte("aAbBcCdD"), streams: 2, trainSteps: 3}
	output := slices.Concat([]byte(magic), rowOf(1), rowOf(0), rowOf(1), rowOf(1), rowOf(1), rowOf(1)[:rowBytes-1])
	program, p := &trickle{Reader: bytes.NewReader(output), streams: 2}, pass{bill: bill{Tasks: make([]cost, 2)}}
	p.referee(text, 64, &program.sent, program)
	p.forfeitRest(text)
	const want = "PRSM\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00\x01\x00\x00\x00\x40\x00\x00\x00aAbB"
	if program.sent.String() != want || program.early > 0 {
		t.Errorf("it sent %q, and %d bytes early", &program.sent, program.early)
	}
	if !slices.Equal(p.Tasks, []cost{48 * bit, 56 * bit}) || p.HeldOut != 32*bit || p.Answered != 2 || p.Invalid != 1 {
		t.Errorf("the pass is %+v", p)
	}
}
