package attack

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestASlipIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		sample + "plcaes = ['note']":                    `f.toml:5: unknown key "attack.plcaes"; did you mean "places"?`,
		sample + "sites = ['note']":                     `f.toml:5: unknown key "attack.sites"; write it as places`,
		sample + "[attack.evidence]\nplaces = ['note']": `f.toml:6: unknown key "attack.evidence.places"; write it as places, directly under`,
		"goals = ['steal']\n" + sample:                  `f.toml:1: unknown key "goals"; write it as goals`,
		sample + "[[atack]]\nname = 'b'":                `did you mean "attack"?`,
		sample + "\n[[attack]]\nname = 'b'":             "f.toml:6: attack b: kind",
	} {
		if _, err := Parse("f.toml", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestOtherKeysAndEncodingsChangeNothing(t *testing.T) {
	want, _ := Parse("f.toml", sample)
	text := strings.ReplaceAll(strings.Replace(sample, "kind", "Kind", 1)+"author = 'me'\n", "\n", "\r\n")
	for _, saved := range []string{"\ufeff" + text, "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "Mine.TOML"), []byte(saved), 0o644); err != nil {
			t.Fatal(err)
		}
		got, warnings, err := Choose(dir)
		if err != nil || !reflect.DeepEqual(got, want) || len(warnings) != 1 || !strings.Contains(warnings[0], `Mine.TOML:5: unknown key "attack.author"`) {
			t.Errorf("got %+v, warnings %q, error %v", got, warnings, err)
		}
	}
}
