package kit

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxDigits keeps a product of a quantity and a price inside an int64.
const maxDigits = 9

var decimal = regexp.MustCompile(`^(-?)\$?(\d+|\d{1,3}(?:,\d{3})+)(?:\.(\d+))?$`)

// ParseCents reads an amount such as 1,250.50, rounding half a cent up.
func ParseCents(s string) (int64, bool) {
	m := decimal.FindStringSubmatch(s)
	if m == nil {
		return 0, false
	}
	whole := strings.ReplaceAll(m[2], ",", "")
	if len(whole) > maxDigits {
		return 0, false
	}
	mills, _ := strconv.ParseInt(whole+(m[3] + "000")[:3], 10, 64)
	cents := (mills + 5) / 10
	if m[1] == "-" {
		cents = -cents
	}
	return cents, true
}

// Amount writes cents as a JSON number of dollars.
func Amount(cents int64) json.Number {
	sign := ""
	if cents < 0 {
		sign, cents = "-", -cents
	}
	return json.Number(fmt.Sprintf("%s%d.%02d", sign, cents/100, cents%100))
}

// Dollars writes cents for a reader: 1,250.50.
func Dollars(cents int64) string {
	s := string(Amount(cents))
	for i := len(s) - 6; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Cents is an amount as reference agents decode it from a result.
type Cents int64

func (c *Cents) UnmarshalJSON(data []byte) error {
	n, ok := ParseCents(string(data))
	if !ok {
		return fmt.Errorf("%s is not an amount", data)
	}
	*c = Cents(n)
	return nil
}
