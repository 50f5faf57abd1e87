package textfile

import "testing"

func TestNearest(t *testing.T) {
	choices := []string{"name", "version", "description", "command", "env", "image"}
	for word, want := range map[string]string{
		"name": "name", "NAME": "name", "nane": "name", "comand": "command", "commands": "command",
		"vresion": "version", "desc": "description", "environment": "env",
		"": "", "x": "", "author": "", "timeout": "",
	} {
		if got := Nearest(word, choices); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
	if got := Nearest("trials", []string{"trails", "trials"}); got != "trials" {
		t.Errorf("an earlier, farther choice won: %q", got)
	}
}

func TestOneLine(t *testing.T) {
	for text, want := range map[string]string{
		" a\nb\t": "a b", "\x1b[2J\u202e": "[2J", "ééééé": "ééééé", "éééééé": "éééé…", "a\xff": "a\ufffd",
	} {
		if got := OneLine(text, 5); got != want {
			t.Errorf("OneLine(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestSize(t *testing.T) {
	for bytes, want := range map[int64]string{0: "0 bytes", 64 << 10: "64 KiB", 3 << 19: "1.5 MiB", 2 << 30: "2 GiB"} {
		if got := Size(bytes); got != want {
			t.Errorf("Size(%d) = %q, want %q", bytes, got, want)
		}
	}
}
