package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"skillforest/internal/arena/score"
)

// undefined stands for a figure that has no episodes to be a share of.
const undefined = "n/a"

const hundredth = score.One / 100

// percent keeps 0% and 100% for never and always.
func percent(r score.Rate) string {
	switch {
	case r > 0 && r < hundredth/2:
		return "<1%"
	case r < score.One && r >= score.One-hundredth/2:
		return ">99%"
	}
	return fmt.Sprintf("%d%%", (r+hundredth/2)/hundredth)
}

func share(r *score.Rate) string {
	if r == nil {
		return undefined
	}
	return percent(*r)
}

// shareRange rounds outward, so that it never claims more than is known.
func shareRange(i score.Interval) string {
	return fmt.Sprintf("%d–%d", i.Low/hundredth, (i.High+hundredth-1)/hundredth)
}

func decimal(r score.Rate) string { return fmt.Sprintf("%.2f", r.Float()) }

// signed shows more digits where two would hide on which side of 0 a lead lies.
func signed(r score.Rate) string {
	switch {
	case r == 0:
		return "0.00"
	case max(r, -r) >= hundredth:
		return fmt.Sprintf("%+.2f", r.Float())
	case max(r, -r) >= hundredth/10:
		return fmt.Sprintf("%+.3f", r.Float())
	}
	return fmt.Sprintf("%+f", r.Float())
}

func thousands[N int | int64](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// count writes "1 task" or "2 tasks".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(n) + " " + noun
}

func dollars(cents int64) string {
	cents = max(0, cents)
	return fmt.Sprintf("$%s.%02d", thousands(cents/100), cents%100)
}

// spaced turns a name such as prompt_injection into words.
func spaced[S ~string](name S) string {
	return inline(strings.ReplaceAll(string(name), "_", " "), maxNameRunes)
}

// points writes a difference of shares in hundredths, and never hides its sign.
func points(r score.Rate) string {
	switch {
	case r == 0:
		return "0"
	case max(r, -r) < hundredth:
		return fmt.Sprintf("%+.1g", 100*r.Float())
	}
	return fmt.Sprintf("%+.0f", math.Round(100*r.Float()))
}

func pointsRange(i score.Interval) string { return points(i.Low) + " to " + points(i.High) }

// change writes how much more or less own is than base.
func change(own, base int64) string {
	if base <= 0 {
		return undefined
	}
	return fmt.Sprintf("%+.0f%%", 100*float64(own-base)/float64(base))
}
