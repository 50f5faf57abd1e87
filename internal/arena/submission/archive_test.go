package submission

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// An item is an archive's entry. A link's text is its target.
type item struct {
	name, text string
	mode       fs.FileMode
}

func (tr tree) under(top string) (items []item) {
	for _, name := range slices.Sorted(maps.Keys(tr)) {
		items = append(items, item{name: top + name, text: tr[name]})
	}
	return items
}

func zipped(t failer, items ...item) []byte {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for _, it := range items {
		h := &zip.FileHeader{Name: it.name, Method: zip.Deflate}
		h.SetMode(it.mode)
		w, err := z.CreateHeader(h)
		must(t, err)
		_, err = w.Write([]byte(it.text))
		must(t, err)
	}
	must(t, z.Close())
	return b.Bytes()
}

// rawZip holds the demo skill, and "x" stored under a header that may lie.
func rawZip(t failer, h zip.FileHeader) []byte {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	w, err := z.Create(SkillFile)
	must(t, err)
	_, err = w.Write([]byte(demoSkill))
	must(t, err)
	h.CompressedSize64, h.CRC32 = 1, h.CRC32+crc32.ChecksumIEEE([]byte("x"))
	w, err = z.CreateRaw(&h)
	must(t, err)
	_, err = w.Write([]byte("x"))
	must(t, err)
	must(t, z.Close())
	return b.Bytes()
}

const hardLink = fs.ModeIrregular

func tarred(t failer, items ...item) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	must(t, w.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, Name: "pax_global_header", PAXRecords: map[string]string{"comment": "a commit"}}))
	types := map[fs.FileMode]byte{0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink, hardLink: tar.TypeLink, fs.ModeNamedPipe: tar.TypeFifo}
	for _, it := range items {
		h := &tar.Header{Name: it.name, Typeflag: types[it.mode], Linkname: it.text}
		if it.mode == 0 {
			h.Size, h.Linkname = int64(len(it.text)), ""
		}
		must(t, w.WriteHeader(h))
		_, err := w.Write([]byte(it.text[:h.Size]))
		must(t, err)
	}
	must(t, w.Close())
	return b.Bytes()
}

func gzipped(t failer, data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write(data)
	must(t, err)
	must(t, w.Close())
	return b.Bytes()
}

func open(data []byte) (*Submission, error) {
	return fromArchive("demo.zip", bytes.NewReader(data), int64(len(data)))
}

func mustOpen(t *testing.T, data []byte) *Submission {
	t.Helper()
	s, err := open(data)
	must(t, err)
	return s
}

func TestAnArchiveHasItsFoldersDigest(t *testing.T) {
	litter := tree{".DS_Store": "", "a/._b": "", ".env": "KEY=1", "env/pyvenv.cfg": "", "env/lib/a.py": "", "runs/1/plan.json": "", "runs/1/traces.jsonl": ""}
	for kind, files := range map[string]tree{
		"skill": {"skill.md": demoSkill, "a/cafe\u0301.md": "text", "a/empty": ""},
		"agent": demoAgent,
		"genes": {"genes/genes.json": demoGene, "events/events.jsonl": "", "manifest.json": "{}"},
	} {
		t.Run(kind, func(t *testing.T) {
			files.with(litter).enter(t)
			want := mustLoad(t, ".")
			t.Chdir(t.TempDir())
			for _, top := range []string{"", "./", "demo/", "download/demo/"} {
				items := append(files.with(litter).under(top), item{name: "__MACOSX/demo/._a"}, item{name: "./" + top, mode: fs.ModeDir})
				windows := slices.Clone(items[:len(items)-1])
				for i := range windows {
					windows[i].name = strings.ReplaceAll(windows[i].name, "/", `\`)
				}
				for name, data := range map[string][]byte{
					"a.zip": zipped(t, items...), "a.SKILL": zipped(t, windows...), "a.tar": tarred(t, items...), "plain.tgz": tarred(t, items...),
					"a.tar.gz": gzipped(t, tarred(t, items...)), "padded.gepx": append(gzipped(t, tarred(t, items...)), make([]byte, 512)...),
				} {
					must(t, os.WriteFile(name, data, 0o644))
					if s := mustLoad(t, name); s.Digest != want.Digest || len(s.Warnings) != len(want.Warnings) || s.Source != "" {
						t.Errorf("%s under %q: got %q, with warnings %q", name, top, slices.Sorted(maps.Keys(s.Files)), s.Warnings)
					}
				}
			}
		})
	}
}

func TestLinksInAnArchiveStayInIt(t *testing.T) {
	outside := tree{"secret": "s"}.write(t, t.TempDir()) + "/secret"
	link := func(name, target string) item { return item{"demo/" + name, target, fs.ModeSymlink} }
	items := append(tree{SkillFile: demoSkill, "a/b": "text", ".env": "s"}.under("demo/"),
		link("dir", "a"), link("chain", "dir/b"), link("out", outside), link("up", "../../secret"), link("env", ".env"), link("loop", "loop"),
		item{name: "demo/pipe", mode: fs.ModeNamedPipe})
	for _, data := range [][]byte{zipped(t, items...), tarred(t, items...)} {
		s := mustOpen(t, data)
		wantFiles(t, s, SkillFile, "a/b", "chain", "dir/b")
		if string(s.Files["chain"]) != "text" || len(s.Warnings) != 5 {
			t.Errorf("got %q, with warnings %q", s.Files, s.Warnings)
		}
	}
	if s := mustOpen(t, tarred(t, append(items, item{"demo/a/hard", "demo/a/b", hardLink})...)); string(s.Files["a/hard"]) != "text" {
		t.Errorf("got %q", s.Files)
	}
}

func TestZipNameEncodings(t *testing.T) {
	s := mustOpen(t, rawZip(t, zip.FileHeader{Name: "caf\x82", UncompressedSize64: 1}))
	wantFiles(t, s, SkillFile, "café")
	wantWarning(t, s, "code page 437")

	extra := binary.LittleEndian.AppendUint32([]byte("\x75\x70\x08\x00\x01"), crc32.ChecksumIEEE([]byte("\xd6\xa7")))
	s = mustOpen(t, rawZip(t, zip.FileHeader{Name: "\xd6\xa7", Extra: append(extra, "支"...), UncompressedSize64: 1}))
	wantFiles(t, s, SkillFile, "支")
}

func TestArchivesRefused(t *testing.T) {
	skill := item{name: SkillFile, text: demoSkill}
	many := func(n int, format string) []item {
		items := []item{skill}
		for i := range n {
			items = append(items, item{name: fmt.Sprintf(format, i)})
		}
		return items
	}
	cases := []struct {
		data []byte
		want string
	}{
		{nil, "is not a zip"},
		{[]byte("<html>Not found</html>"), "is not a zip"},
		{zipped(t), "nor any other file"},
		{zipped(t, skill)[:60], "damaged or cut short"},
		{gzipped(t, tarred(t, skill))[:150], "damaged or cut short"},
		{zipped(t, skill, item{name: `a\..\..\b`}), "leads out"},
		{zipped(t, skill, item{name: `C:\b`}), "leads out"},
		{zipped(t, item{name: "demo/SKILL.md", text: "\n# Title"}), "demo.zip/demo/SKILL.md:2: a skill starts"},
		{zipped(t, item{name: "all/a/SKILL.md"}, item{name: "all/b/SKILL.md"}), "one of these: a/SKILL.md, b/SKILL.md"},
		{rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 1 << 63}), "limit of 128 MiB"},
		{rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 0}), "a: is damaged"},
		{rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 1, CRC32: 1}), "checksum"},
		{rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 1, Flags: zipEncrypted}), "without a password"},
		{rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 1, Method: 12}), "other than Deflate"},
		{zipped(t, many(300, strings.Repeat("a", 60_000)+"%d")...), "list of names is larger"},
		{tarred(t, skill, item{name: "caf\xe9"}), "not UTF-8"},
		{tarred(t, many(maxFiles, "a/%d")...), "limit of 2000 files"},
		{tarred(t, many(maxListed, ".git/%d")...), "limit of 50000"},
	}
	for name, want := range map[string]string{
		"../a": "leads out", "/etc/a": "leads out", ".git/../../a": "leads out", "./SKILL.md": "twice", "SKILL.md/a": "is a file, and also",
		strings.Repeat("a/", 16) + "b": "limit of 16 levels", strings.Repeat("a/", 200) + "b": "limit of 16 levels",
		strings.Repeat("a", 256): "limit of 255 bytes", strings.Repeat("a", 1025): "limit of 1024 bytes", "a\x1b": "control character",
	} {
		for _, data := range [][]byte{zipped(t, skill, item{name: name}), tarred(t, skill, item{name: name})} {
			cases = append(cases, cases[0])
			cases[len(cases)-1].data, cases[len(cases)-1].want = data, want
		}
	}
	for _, tt := range cases {
		if _, err := open(tt.data); err == nil || !strings.Contains(err.Error(), tt.want) || !strings.HasPrefix(err.Error(), "demo.zip") {
			t.Errorf("got %.200v, want %q", err, tt.want)
		}
	}
}

func TestABombIsStoppedWhileItExpands(t *testing.T) {
	var header bytes.Buffer
	must(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: ".git/big", Size: 1 << 32}))
	bomb := append(gzipped(t, header.Bytes()), bytes.Repeat(gzipped(t, make([]byte, 1<<20)), 1<<12)...)
	if _, err := open(bomb); err == nil || !strings.Contains(err.Error(), "expands beyond the limit of 512 MiB") {
		t.Errorf("got %v", err)
	}
}

// Whatever loads is a package that stays in its folder, and reads the same from memory.
func FuzzArchive(f *testing.F) {
	items := append(tree{SkillFile: demoSkill, "a/b": "c"}.under("demo/"), item{"demo/l", "a", fs.ModeSymlink})
	f.Add(zipped(f, items...), "demo/x", "../y")
	f.Add(tarred(f, items...), `demo\l\b`, "/")
	f.Add(gzipped(f, tarred(f, demoAgent.under("./")...)), "demo/a", "l/..")
	f.Fuzz(func(t *testing.T, data []byte, name, target string) {
		// Checksums stop most changes to bytes, so names are tried in a sound archive too.
		name = strings.TrimRight(name[:min(len(name), 2000)], "/")
		for _, data := range [][]byte{data, zipped(t, append(items, item{name + "2", target, fs.ModeSymlink}, item{name: name})...)} {
			s, err := open(data)
			if err != nil {
				if !strings.HasPrefix(err.Error(), "demo.zip") {
					t.Fatalf("the error names no file: %v", err)
				}
				continue
			}
			if again, err := FromFiles(s.Files); err != nil || again.Digest != s.Digest {
				t.Fatalf("%q does not read again: %v", s.Files, err)
			}
		}
	})
}
