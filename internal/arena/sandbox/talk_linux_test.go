package sandbox

import (
	"bytes"
	"io"
	"testing"
)

func TestTalkTakesTurnsAndEndsWithEitherSide(t *testing.T) {
	over(t, eachKind, func(t *testing.T, s *Sandbox) {
		files := t.TempDir()
		spec, echoed := act(files, "echo"), 0
		spec.Limits.OutputBytes = 1 << 10
		spec.Talk = func(stdin io.Writer, stdout io.Reader) {
			for heard := make([]byte, 1<<10); echoed < 20; echoed++ {
				said := bytes.Repeat([]byte{byte(echoed)}, len(heard))
				_, _ = stdin.Write(said)
				if _, err := io.ReadFull(stdout, heard); err != nil || !bytes.Equal(heard, said) {
					return
				}
			}
		}
		if r := run(t, s, spec); echoed != 20 || r.Stop != Cancelled {
			t.Errorf("%d turns were echoed: %s", echoed, describe(r))
		}

		var wrote, read error
		spec = act(files, "nothing")
		spec.Talk = func(stdin io.Writer, stdout io.Reader) {
			_, wrote = stdin.Write(make([]byte, 4<<20))
			_, read = stdout.Read(make([]byte, 1))
		}
		if r := run(t, s, spec); wrote == nil || read == nil || r.Stop != "" || r.ExitCode != 0 {
			t.Errorf("after an exit, a write gave %v and a read %v: %s", wrote, read, describe(r))
		}
	})
}
