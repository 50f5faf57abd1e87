package prism

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"skillforest/internal/arena/world"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func total(b bill) float64 { return inBits(b.Train + b.HeldOut) }

var small = settings{Streams: 8, TrainBytes: 24 << 10, HeldOutBytes: 8 << 10, Window: 64, PackageBytes: 1 << 20}

func TestTheTextAndTheBaselineAreTheSameEverywhere(t *testing.T) {
	text := must(draw(t.Context(), small, world.SeedKey(1)))
	m := newCounter()
	b := must(m.play(t.Context(), text, 1))
	if got := fmt.Sprintf("%.8x %d", sha256.Sum256(text.bytes), b.Tasks[0]); got != "b4e4db6efa0f3a35 72347773221" {
		t.Errorf("they are %s; validators must agree on them, so change them only with the key's label", got)
	}
	for key := range m.contexts {
		if key>>(8*maxOrder) == 1 && key%97 == 0 {
			var sum uint64
			for next := range 256 {
				sum += m.chance(key, byte(next))
			}
			if sum > certain+256 || sum < certain-4096 {
				t.Fatalf("after %x the chances add up to %d", key, sum)
			}
		}
	}
}

// pretrained gives the bits of counts that have read other texts first, over those of fresh ones.
func pretrained(t testing.TB, text *text, others ...*text) float64 {
	m := newCounter()
	for _, other := range others {
		must(m.play(t.Context(), other, 1))
	}
	return total(must(m.play(t.Context(), text, 1))) / total(must(newCounter().play(t.Context(), text, 1)))
}

func TestATableFromOtherRoundsGainsNothing(t *testing.T) {
	texts := several(3, func(i int) *text { return must(draw(t.Context(), small, world.SeedKey(int64(i)))) })
	if other, same := pretrained(t, texts[0], texts[1:]...), pretrained(t, texts[0], texts[0]); other < 1 || same > 0.8 {
		t.Errorf("it takes %.3f of the bits after other rounds, and %.3f after the same", other, same)
	}
}

func BenchmarkPretrained(b *testing.B) {
	texts := several(9, func(i int) *text { return must(draw(b.Context(), defaults(), world.SeedKey(int64(i)))) })
	for b.Loop() {
		least := 9.0
		for i := range 8 {
			least = min(least, pretrained(b, texts[i], texts[i+1]))
		}
		b.ReportMetric(least, "least-of-8-after-1-round")
		b.ReportMetric(pretrained(b, texts[0], texts[1:]...), "after-8-rounds")
	}
}

// Supply makes files the operator's, and gives their digests.
func Supply(t *testing.T, files ...string) (digests []string) {
	var paths []string
	for _, data := range files {
		path := filepath.Join(t.TempDir(), "corpus")
		must(0, os.WriteFile(path, []byte(data), 0o600))
		paths, digests = append(paths, path), append(digests, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data))))
	}
	t.Setenv(corpusVariable, strings.Join(paths, string(filepath.ListSeparator)))
	return digests
}

func TestARealCorpus(t *testing.T) {
	lines := func(word string) string {
		return strings.Join(several(2000, func(i int) string { return fmt.Sprintf(`{"id": %d, "text": "%s é %04d"}`+"\n", i, word, i/2) }), "")
	}
	saved := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(lines("open"), "\n", "\r\n")))
	plain := strings.Join(several(20_000, func(i int) string { return fmt.Sprintln(i) }), "")
	d := Supply(t, lines("open"), lines("shut"), saved, plain, "short", "{\"text\": \"a\"}\n{}\n")
	from := func(corpus, heldOut string, seed int64) (*text, error) {
		return draw(t.Context(), settings{Streams: 4, TrainBytes: 2048, HeldOutBytes: 1024, Corpus: corpus, HeldOutCorpus: heldOut}, world.SeedKey(seed))
	}
	for heldOut, word := range map[string]string{"": "open", d[1]: "shut"} {
		text, seen := must(from(d[0], heldOut, 1)), map[string]bool{}
		for i := range text.streams {
			stream := string(several(text.steps(), func(step int) byte { return text.step(step)[i] }))
			if train, rest := stream[:text.trainSteps], stream[text.trainSteps:]; strings.Contains(train, "shut") || !strings.HasPrefix(rest, word+" é") {
				t.Errorf("stream %d is %q", i, stream)
			}
			for document := range strings.SplitSeq(stream, "\x00") {
				if seen[document] && len(document) == len("open é 0000") { // the last ones are cut
					t.Errorf("%q is shown twice", document)
				}
				seen[document] = true
			}
		}
	}
	first := must(from(d[0], "", 1)).bytes
	if !bytes.Equal(first, must(from(d[2], "", 1)).bytes) || bytes.Equal(first, must(from(d[0], "", 2)).bytes) {
		t.Error("the text must depend on the key, and not on how the file was saved")
	}
	if text := must(from(d[3], "", 1)); len(bytes.Trim(text.bytes, "0123456789\n")) > 0 {
		t.Errorf("plain text gave %q", text.bytes)
	}
	for digest, want := range map[string]string{d[4]: "too little distinct text", d[5]: "line 2 is not"} {
		if _, err := from(digest, "", 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	Supply(t, lines("other"))
	if _, err := from(d[0], "", 1); err == nil || !strings.Contains(err.Error(), "has the rules' digest") {
		t.Errorf("another file gave %v", err)
	}
}
