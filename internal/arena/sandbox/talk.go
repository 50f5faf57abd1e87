package sandbox

import (
	"os"
	"sync"
	"time"
)

// talk starts Spec.Talk, and gives the program's ends of its pipes. They stay open
// here until the stage closes, so a program's own exit is seen before Talk cancels it.
func (st *stage) talk(cancel func()) (stdin, stdout *os.File, err error) {
	stdin, to, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	from, stdout, err := os.Pipe()
	if err != nil {
		closeAll([]*os.File{stdin, to})
		return nil, nil, err
	}
	var talking sync.WaitGroup
	talking.Go(func() {
		defer cancel()
		st.spec.Talk(to, from)
	})
	st.onClose(func() {
		closeAll([]*os.File{stdin, stdout})
		// Only with no sandbox can a process outlive the launcher and hold a pipe.
		_ = to.SetDeadline(time.Now())
		_ = from.SetDeadline(time.Now().Add(killTimeout))
		talking.Wait()
		closeAll([]*os.File{to, from})
	})
	return stdin, stdout, nil
}
