package submission

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABundleHasOneDigestHoweverItComes(t *testing.T) {
	const kind Kind = "tasks"
	for name, files := range map[string]tree{
		"a file beside a folder": {"README.md": "two tasks\n", "a/task.toml": "x = 1\n"},
		"two folders":            {"a/task.toml": "x = 1\n", "b/task.toml": "x = 2\n"},
		"one folder":             {"a/b/task.toml": "x = 1\n"},
		"one file":               {"train.py": "pass\n"},
	} {
		want := NewBundle(kind, files.bytes())
		dir := t.TempDir()
		paths := []string{files.with(tree{".git/config": "", ".DS_Store": "litter"}).write(t, filepath.Join(dir, "plain"))}
		files.write(t, filepath.Join(dir, "outer", "inner"))
		paths = append(paths, filepath.Join(dir, "outer"))
		packed, err := want.Pack()
		must(t, err)
		for file, data := range map[string][]byte{
			"packed.zip": packed, "flat.zip": zipped(t, files.under("")...), "top.zip": zipped(t, files.under("v1/mine/")...),
			"top.tar.gz": gzipped(t, tarred(t, files.under("./mine/")...)),
		} {
			paths = append(paths, filepath.Join(dir, file))
			must(t, os.WriteFile(filepath.Join(dir, file), data, 0o644))
			if s, err := BundleFromArchive(kind, data); err != nil || s.Digest != want.Digest {
				t.Errorf("%s, as the bytes of %s: %+v, %v", name, file, s, err)
			}
		}
		if name == "one file" {
			paths = append(paths, filepath.Join(dir, "plain", "train.py"))
		}
		for _, path := range paths {
			if s, err := LoadBundle(kind, path); err != nil || s.Digest != want.Digest {
				t.Errorf("%s, from %s: %+v, %v", name, filepath.Base(path), s, err)
			}
		}
		if NewBundle("harness", files.bytes()).Digest == want.Digest || NewBundle(kind, files.with(tree{"more": ""}).bytes()).Digest == want.Digest {
			t.Errorf("%s: the digest binds neither kind nor files", name)
		}
	}
}

func TestWhatIsNoBundleIsRefused(t *testing.T) {
	dir := tree{"litter/.DS_Store": "", "cut.zip": "PK\x03\x04", "out.zip": string(zipped(t, item{name: "../x"}))}.write(t, t.TempDir())
	for file, want := range map[string]string{"litter": "holds no files", "gone": "gone", "cut.zip": "cut.zip: ", "out.zip": "leads out"} {
		if _, err := LoadBundle("tasks", filepath.Join(dir, file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}
