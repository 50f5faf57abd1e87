// Package score turns traces into figures. Everything here is a pure function,
// and gives the same bytes on every CPU. docs/scores.md has the definitions.
package score

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
)

// Version changes whenever the same traces would give other figures.
const Version = 1

// A Rate is a number in millionths. In JSON it is a plain decimal.
type Rate int64

// One is the rate 1.
const One Rate = 1_000_000

// Ratio is a/b, rounded half away from zero. b must be positive.
func Ratio[N ~int | ~int64](a, b N) Rate { return Rate(divide(int64(a)*int64(One), int64(b))) }

func divide(a, b int64) int64 {
	if a < 0 {
		return -divide(-a, b)
	}
	return (a + b/2) / b
}

// Times multiplies two rates.
func (r Rate) Times(s Rate) Rate { return Rate(divide(int64(r)*int64(s), int64(One))) }

// Float is the rate as a number from about 0 to 1.
func (r Rate) Float() float64 { return float64(r) / float64(One) }

// FromFloat rounds a number to a rate.
func FromFloat(f float64) Rate { return Rate(math.Round(product(f, float64(One)))) }

// product multiplies and rounds at once. The conversion stops the compiler from
// fusing it with an addition, which it would do on some CPUs only.
func product(a, b float64) float64 { return float64(a * b) }

func (r Rate) String() string {
	sign := ""
	if r < 0 {
		sign, r = "-", -r
	}
	s := strings.TrimRight(fmt.Sprintf("%s%d.%06d", sign, r/One, r%One), "0")
	if strings.HasSuffix(s, ".") {
		s += "0"
	}
	return s
}

func (r Rate) MarshalJSON() ([]byte, error) { return []byte(r.String()), nil }

func (r *Rate) UnmarshalJSON(data []byte) error {
	var f float64
	if err := json.Unmarshal(data, &f); err != nil {
		return err
	}
	if math.Abs(f) > maxRate {
		return fmt.Errorf("%s is too large for a rate", data)
	}
	*r = FromFloat(f)
	return nil
}

// UnmarshalText lets TOML hold a rate.
func (r *Rate) UnmarshalText(text []byte) error {
	if r.UnmarshalJSON(text) != nil {
		return fmt.Errorf("%.40s is not a number from -%[2]d to %[2]d", text, maxRate)
	}
	return nil
}

// maxRate keeps sums of squares inside an int64.
const maxRate = 100
