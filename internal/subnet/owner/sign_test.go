package owner

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/rules"
)

func read(t *testing.T, text string) *rules.Rules {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rules.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := rules.Read(t.Context(), path, catalogue.Defaults)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func keysOf(t reflect.Type) (keys []string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return keysOf(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); key != "-" {
				keys = append(append(keys, key), keysOf(field.Type)...)
			}
		}
	}
	return keys
}

func TestEveryKeyIsShown(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range keysOf(reflect.TypeFor[rules.Rules]()) {
		if !regexp.MustCompile(`\b` + key + `\b`).MatchString(Starter(2)) {
			t.Errorf("the starter lacks %s", key)
		}
		if !regexp.MustCompile("[`.[]" + key + "[`.\\]]").Match(manual) {
			t.Errorf("docs/rules.md lacks %s", key)
		}
	}
}

func TestStarterShowsTheDefaults(t *testing.T) {
	paragraphs := strings.Split(Starter(7), "\n\n")
	for i, p := range paragraphs {
		if !strings.HasPrefix(p, "# Example") {
			paragraphs[i] = regexp.MustCompile(`(?m)^# (\w+ = )`).ReplaceAllString(p, "$1")
		}
	}
	if plain, spelled := read(t, Starter(7)), read(t, strings.Join(paragraphs, "\n\n")); !reflect.DeepEqual(plain, spelled) || plain.Netuid != 7 {
		t.Errorf("as it stands:\n%+v\nuncommented:\n%+v", plain.Challenges["robustness"], spelled.Challenges["robustness"])
	}
}

func TestReviewFindsAGapInRotation(t *testing.T) {
	const digest = "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
	for from, want := range map[string]string{"20000": "", "30000": "no private suite is in use at block 20000"} {
		warnings, live, err := Review(read(t, `model = "m"
image = "python@`+digest+`"
validators = ["5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY"]
[challenges.robustness]
percent = 100
suites = [{name = "a", version = "1", digest = "`+digest+`", until_block = 20000}, {name = "b", version = "1", digest = "`+digest+`", from_block = `+from+`}]`))
		if got := strings.Join(live, "\n"); err != nil || warnings != nil || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("with the next from %s: %v, %v, %v", from, warnings, live, err)
		}
	}
}

func TestEveryChallengeHasAnExampleThatWorks(t *testing.T) {
	text := regexp.MustCompile(`(?m)^# (\[|\w+ = )`).ReplaceAllString(examples(), "$1")
	r := read(t, "[challenges.robustness]\npercent = 40\n"+text)
	if _, _, err := Review(r); err != nil || !slices.Equal(r.Slugs(), catalogue.Slugs()) {
		t.Fatalf("it has %v (%v)", r.Slugs(), err)
	}
	for slug, c := range r.Challenges {
		plain := read(t, "[challenges."+slug+"]").Challenges[slug]
		if plain.Percent = c.Percent; !reflect.DeepEqual(c, plain) {
			t.Errorf("%s is shown as\n%+v\nand its defaults are\n%+v", slug, c, plain)
		}
	}
}

func TestTermsThatMeanNothingAreNotShown(t *testing.T) {
	for slug, want := range map[string]string{"robustness": "Pay Seats Baselines Attacks Episode Suite", "prism": "Pay Seats Limits Settings", "swe": "Pay Baselines Episode Settings", "elsewhere": "Terms"} {
		var labels []string
		for _, m := range regexp.MustCompile(`(?m)^    (\w+) `).FindAllStringSubmatch(Describe(read(t, "[challenges."+slug+"]")), -1) {
			labels = append(labels, m[1])
		}
		if got := strings.Join(slices.Compact(labels), " "); got != want {
			t.Errorf("%s shows %s", slug, got)
		}
	}
}
