package run

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTokensSpentIsReadByItsFormat(t *testing.T) {
	path := filepath.Join(t.TempDir(), spentFile)
	f, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for stored, want := range map[string]string{`{"format":1,"prompt":7}`: "7 <nil>", `{"format":2}`: "upgrade"} {
		if err := os.WriteFile(path, []byte(stored), 0o600); err != nil {
			t.Fatal(err)
		}
		if spent, err := (&Run{spent: f}).TokensSpent(); !strings.Contains(fmt.Sprint(spent.Prompt, err), want) {
			t.Errorf("%s gives %v, %v", stored, spent, err)
		}
	}
}
