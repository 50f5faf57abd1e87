package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/need"
)

func TestOpenWhereIsolationIsDenied(t *testing.T) {
	if landlockABI() == 0 {
		need.Skip(t, "the kernel offers no Landlock")
	}
	for _, c := range []struct {
		name, machine string
		opens         bool
		want          []string
	}{
		{Auto, "landlock", true, []string{"landlock [", "weaker", "namespaces are denied"}},
		{Namespaces, "landlock", false, []string{"namespaces are denied", "operation not permitted"}},
		{Auto, "no landlock", false, []string{"no isolation", "namespaces are denied", "no Landlock", "--sandbox none"}},
		{None, "no landlock", true, []string{"none [no sandbox"}},
		{"chroot", "landlock", false, []string{`unknown sandbox "chroot"`}},
	} {
		out, err := actCommand("open where denied", c.name, c.machine).CombinedOutput()
		missing := slices.ContainsFunc(c.want, func(s string) bool { return !strings.Contains(string(out), s) })
		if (err == nil) != c.opens || missing || strings.Count(string(out), "\n") != 1 {
			t.Errorf("%s with %s: %v, %q; want one line with %q", c.name, c.machine, err, out, c.want)
		}
	}
}

// The binary is as a umask of 077 leaves it and, as under sudo, in another user's private folder.
func TestAutoPrefersNamespaces(t *testing.T) {
	namespaces.get(t)
	binary, err := os.ReadFile(self)
	check(t, err)
	private := write(t, t.TempDir(), "private", string(binary))
	check(t, os.Chmod(private, 0o700))
	if uids, _ := rootMaps(); uids != nil {
		check(t, os.Chmod(filepath.Dir(private), 0o700))
		check(t, os.Chown(filepath.Dir(private), 1000, 1000))
	}
	out, err := exec.Command(private, actArg, "open", Auto).CombinedOutput()
	if err != nil || !strings.HasPrefix(string(out), Namespaces) {
		t.Errorf("%v: %s", err, out)
	}
}

func TestGVisorSaysWhatItLacks(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	wantError := func(want string) {
		t.Helper()
		if _, err := Open(t.Context(), GVisor); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %q", err, want)
		}
	}
	wantError("needs runsc on your PATH")
	write(t, bin, "runsc", "#!/bin/sh\nexit 9\n")
	if out, _ := actCommand("open where denied", GVisor, "landlock").CombinedOutput(); !strings.Contains(string(out), "needs namespaces") {
		t.Errorf("with namespaces denied: %s", out)
	}
	namespaces.get(t)
	wantError("runsc exited with 9")
}
