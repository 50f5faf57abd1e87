package program

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"skillforest/internal/arena/sandbox"
)

func TestFailure(t *testing.T) {
	limits := sandbox.Limits{MemoryBytes: 64 << 20, OutputBytes: 4096, DiskBytes: 1000}
	for want, r := range map[string]sandbox.Result{
		"crashed: exit status 3":                                         {ExitCode: 3},
		"crashed: exit status 1: 100% wrong":                             {ExitCode: 1, Stderr: []byte("100% wrong\n")},
		"crashed: killed by SIGSEGV":                                     {ExitCode: -1, Signal: "SIGSEGV"},
		"out_of_memory: used more than 64 MiB of memory":                 {ExitCode: -1, Signal: "SIGKILL", Stop: sandbox.OutOfMemory},
		"flooded: wrote too much output; standard output may hold 4 KiB": {Stop: sandbox.Flooded},
		"crashed: filled its 1000 bytes of disk":                         {Stop: sandbox.OutOfDisk},
		"crashed: ran more than 256 processes and threads":               {Stop: sandbox.TooManyProcesses},
	} {
		if got := failure(r, limits); got == nil || got.Error() != want {
			t.Errorf("failure(%+v) = %v, want %s", r, got, want)
		}
	}
	if got := failure(sandbox.Result{Stderr: []byte("Error: only a log")}, limits); got != nil {
		t.Errorf("a clean exit is a failure: %v", got)
	}
}

var tellingLines = map[string]string{
	"Traceback (most recent call last):\n  File \"a.py\", line 1\n    import x\nModuleNotFoundError: No module named 'x'\n":                     "ModuleNotFoundError: No module named 'x'",
	"  | ExceptionGroup: errors (1 sub-exception)\n  +-+---- 1 ----\n    | Traceback:\n    |   File \"a.py\"\n    | KeyError: 'k'\n    +----\n": "KeyError: 'k'",
	"  throw err;\n  ^\n\nError: Cannot find module 'x'\nRequire stack:\n- /a.js\n    at f (loader:1:2) {\n  code: 'X'\n}\n\nNode.js v22.1.0\n": "Error: Cannot find module 'x'",
	"panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:4 +0x25\n":                                                              "panic: boom",
	"retrying\r\n\x1b[31mno\tconfig\x1b[0m\a\r\n\r\n":                                                                                           "no config",
	"  only\n  indented\n": "indented",
	"\n \n":                "",
}

func TestTellingLine(t *testing.T) {
	for stderr, want := range tellingLines {
		if got := tellingLine([]byte(stderr)); got != want {
			t.Errorf("tellingLine(%q) = %q, want %q", stderr, got, want)
		}
	}
}

func FuzzTellingLine(f *testing.F) {
	for stderr := range tellingLines {
		f.Add([]byte(stderr))
	}
	f.Add([]byte(strings.Repeat("é\xff", searchedBytes)))
	f.Fuzz(func(t *testing.T, stderr []byte) {
		got := tellingLine(stderr)
		if !utf8.ValidString(got) || utf8.RuneCountInString(got) > maxDetailRunes || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("not fit to print: %q", got)
		}
	})
}
