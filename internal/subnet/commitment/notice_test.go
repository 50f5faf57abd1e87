package commitment

import (
	"encoding/hex"
	"strings"
	"testing"
)

func TestNoticesAreKeptByChallenge(t *testing.T) {
	digits := "07" + strings.Repeat("00", 31)
	var c Commitment
	for _, digest := range []string{Hash{1}.String(), digits} {
		if err := c.SetNotice("ab", "sha256:"+digest); err != nil {
			t.Fatal(err)
		}
	}
	data, err := c.Encode()
	if got := hex.EncodeToString(data); err != nil || got != "534b4601"+"060022"+digits+"6162" {
		t.Fatalf("it encodes as %s, %v", got, err)
	}
	if back, err := Decode(data); err != nil || back.Notice("ab") != "sha256:"+digits || back.Notice("cd") != "" {
		t.Errorf("it reads back as %+v, %v", back, err)
	}
}
