package fleet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Workers hold the token that follows from a coordinator's key, so it never changes.
func TestAStoredKeyGivesItsToken(t *testing.T) {
	const token = "skillforest-join-1.4da2182accd62f39b7d03b69f5224ac7616dfcb246893fcac49528e72ce08d51.324be2dea8bc44461b0233e51fa48902ed6b1cc671e7739af2551e0bfe68f54e"
	file := filepath.Join(t.TempDir(), "token")
	for format, want := range map[string]string{"1": "", "2": "upgrade"} {
		if err := writeSecret(file+keySuffix, "skillforest-fleet-key-"+format+"."+strings.Repeat("07", 32)); err != nil {
			t.Fatal(err)
		}
		if _, _, err := identity(file); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("format %s gives %v", format, err)
		}
	}
	if got, err := os.ReadFile(file); string(got) != token+"\n" {
		t.Errorf("the token is %s (%v)", got, err)
	}
	if _, _, err := readToken(token); err != nil {
		t.Error(err)
	}
}
