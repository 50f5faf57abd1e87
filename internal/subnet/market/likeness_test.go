package market

import (
	"fmt"
	"strings"
	"testing"

	"skillforest/internal/arena/submission"
)

func TestWhatCountsAsACopy(t *testing.T) {
	prose := func(stem string, words int) (text string) {
		for i := range words {
			text += fmt.Sprintf("%s%d ", stem, i)
		}
		return text
	}
	skill := func(body, file string) *submission.Submission {
		return &submission.Submission{Body: body, Files: map[string][]byte{"more.md": []byte(file)}}
	}
	public, anns, licence := prose("free", 1000), prose("ann", 60), prose("law", 200)
	for _, c := range []struct{ name, seller, body, file, want string }{
		{"a byte changed", "bob", public + strings.Replace(anns, "n30", "x30", 1), "", "ann's 95 true"},
		{"disguised", "bob", strings.NewReplacer("ann", "Á\u200bNｎ", " ", ",\n").Replace(anns), "", "ann's 96 true"},
		{"moved to another file", "bob", "See more.md", anns, "ann's 96 true"},
		{"padded", "bob", anns + prose("bob", 200), "", "ann's 96 false"},
		{"her own next version", "ann", anns + "and more", "", ""},
		{"built on the same public skill", "bob", public + prose("bob", 60), "", "public 100 false"},
		{"with a licence that another listed", "bob", prose("bob", 60), licence, "squatter's 100 false"},
		{"its own work", "bob", prose("bob", 60) + prose("ann", 20), "", ""},
	} {
		met, got := compare(skill(c.body, c.file), c.seller), ""
		met.meet(publicSkills, "public", publicSkills, instructions(skill(public, "")))
		if strings.HasPrefix(c.body, public) {
			met.meet("premium", "ann's", "ann", instructions(skill(public+anns, "")))
		} else {
			met.meet("premium", "ann's", "ann", instructions(skill("Begin so: "+anns, "")))
		}
		met.meet("premium", "squatter's", "eve", instructions(skill(licence, "")))
		if l := met.closest; l != nil {
			got = fmt.Sprint(l.ID, " ", l.Percent, " ", l.Copy)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
