package weights

import (
	"math"
	"slices"
	"testing"

	"skillforest/internal/bittensor/vectortest"
)

func TestConvert(t *testing.T) {
	got, err := Convert([]float64{0, 1, 3, 2 * 65535, 0.4})
	if want := []uint16{0, 0, 2, 65535, 0}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, bad := range [][]float64{nil, {0, 0}, {1, -1}, {1, math.NaN()}, {math.Inf(1)}} {
		if got, err := Convert(bad); err == nil {
			t.Errorf("%v became %v", bad, got)
		}
	}
}

func TestConvertMatchesTheSDK(t *testing.T) {
	var vectors struct {
		Cases []struct {
			Weights      []float64
			UIDs, Values []uint16
		} `json:"float_to_u16"`
	}
	if vectortest.Read(t, "weights.json", &vectors); len(vectors.Cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range vectors.Cases {
		got, err := Convert(c.Weights)
		if len(c.UIDs) == 0 && err != nil {
			continue
		}
		want := make([]uint16, len(c.Weights))
		for i, uid := range c.UIDs {
			want[uid] = c.Values[i]
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v: got %v, %v; want %v", c.Weights, got, err, want)
		}
	}
}
