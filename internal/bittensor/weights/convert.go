// Package weights sets a validator's weights safely, on any chain.
package weights

import (
	"errors"
	"fmt"
	"math"
)

// Convert gives the values that go on the chain, by the official SDK's rule:
// the largest becomes 65535, and halves round to even. Zeros stay in place.
func Convert(values []float64) ([]uint16, error) {
	var largest float64
	for _, v := range values {
		if !(v >= 0) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("a weight is %v; each must be a finite number, zero or more", v)
		}
		largest = max(largest, v)
	}
	if largest == 0 {
		return nil, errors.New("every weight is zero; give some to a miner, or burn it")
	}
	converted := make([]uint16, len(values))
	for i, v := range values {
		converted[i] = uint16(math.RoundToEven(v / largest * math.MaxUint16))
	}
	return converted, nil
}
