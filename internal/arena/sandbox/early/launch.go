package early

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"
)

const (
	// Arg makes the binary this package's launcher.
	Arg = "--sandbox-stage"

	ExitCannotExecute = 127
)

// Launch makes this process a launcher. It never returns.
func Launch(life func(harness *os.File) error) {
	dropSlack()
	syscall.CloseOnExec(ControlFD)
	harness := os.NewFile(ControlFD, "control")
	err := life(harness)
	if err != nil && Send(Report{Error: err.Error()}) == nil {
		syscall.Exit(1)
	}
	runtime.KeepAlive(harness)
	Exit(err)
}

// Exit avoids os.Exit, which would sleep for a second under the race detector.
func Exit(err error) {
	if err != nil {
		say(err.Error())
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func say(line string) { _, _ = os.Stderr.WriteString(line + "\n") }

// failed stands in for fmt.Errorf("what: %w").
func failed(what string, cause error) error { return os.NewSyscallError(what, cause) }

// ExecError is a refusal to execute the program. Its author chose the command
// and the bytes, so it is the program's failure and not the harness's.
type ExecError struct{ Cause error }

func (e *ExecError) Error() string { return "execute: " + e.Cause.Error() }

// Blame reports an ExecError as the program's end, and returns any other error.
func Blame(p *Plan, err error) error {
	var refusal *ExecError
	if !errors.As(err, &refusal) {
		return err
	}
	say("sandbox: cannot execute " + p.Argv[0] + ": " + refusal.Cause.Error())
	if p.UID != 0 && errors.Is(refusal.Cause, syscall.EACCES) {
		say("sandbox: it runs as user " + strconv.Itoa(p.UID) + "; run chmod -R a+rX on its installation")
	}
	status := syscall.WaitStatus(ExitCannotExecute << 8)
	return Send(Report{Status: &status})
}

// Reap buries children, adopted ones too, until there are none. It reports the program's end.
func Reap(program int, end func(syscall.WaitStatus) Report) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if pid == program {
			_ = Send(end(status))
		}
	}
}
