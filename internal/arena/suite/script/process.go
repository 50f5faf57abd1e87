package script

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/suite/script/lang"
	"skillforest/internal/textfile"
)

const (
	maxLastWordsBytes = 4 << 10 // of a child's standard error
	exitGoCrash       = 2
)

// A process is a child as its parent sees it. One goroutine uses it at a time.
type process struct {
	cmd    *exec.Cmd
	in     *json.Encoder
	out    *json.Decoder
	stderr lastWords
	// cpu is the processor time that it was given for a request.
	cpu time.Duration
	// line is where a traced child last said that it was.
	line int
}

type lastWords struct{ text []byte }

func (w *lastWords) Write(p []byte) (int, error) {
	w.text = append(w.text, p[:min(len(p), maxLastWordsBytes-len(w.text))]...)
	return len(p), nil
}

// A death is the end of a child in the middle of a request.
type death struct {
	cause string
	// scripts is false if something outside killed or stalled it.
	scripts bool
	line    int
}

func (d *death) Error() string { return "the script's process died: " + d.cause }

func startProcess(cpu time.Duration) (*process, error) {
	if !initCalled {
		return nil, errors.New("script.Init was not called at the start of main or TestMain")
	}
	path, err := executable()
	if err != nil {
		return nil, err
	}
	p := &process{cpu: cpu}
	p.cmd = &exec.Cmd{
		Path: path, Args: []string{os.Args[0], childArg}, Env: []string{}, Dir: "/", Stderr: &p.stderr,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true}, // Ctrl-C is for the parent to handle
	}
	in, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	p.in, p.out = json.NewEncoder(in), json.NewDecoder(out)
	p.in.SetEscapeHTML(false)
	return p, p.cmd.Start()
}

func (p *process) kill() { _ = p.cmd.Process.Kill() } // it may have died already

func (p *process) stop() {
	p.kill()
	_ = p.cmd.Wait() // it was killed
}

// A listener takes what a child reports before its reply.
type listener struct {
	print func(line int, text string)
	call  kit.Caller
}

// ask sends a message and waits for the reply. After an error the process is gone.
func (p *process) ask(ctx context.Context, message any, patience time.Duration, l listener) (*lang.Reply, error) {
	timer, unwatch := time.AfterFunc(patience, p.kill), context.AfterFunc(ctx, p.kill)
	err := p.in.Encode(message)
	for err == nil {
		var r report
		switch err = p.out.Decode(&r); {
		case err != nil:
		case r.Reply != nil:
			// If either has fired, the next request finds the child dead, and starts another.
			timer.Stop()
			unwatch()
			return r.Reply, nil
		case r.Print != nil:
			l.print(r.Line, *r.Print)
		case r.Call != nil:
			timer.Stop()
			result, failure := l.call(r.Call.Tool, r.Call.Args)
			if failure != nil {
				unwatch()
				p.stop()
				return nil, failure
			}
			timer.Reset(patience)
			err = p.in.Encode(result)
		default:
			p.line = r.Line
		}
	}
	late := !timer.Stop()
	unwatch()
	p.stop()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, p.autopsy(late, patience)
}

func (p *process) autopsy(late bool, patience time.Duration) *death {
	d, code := &death{scripts: true, line: p.line}, p.cmd.ProcessState.ExitCode()
	said := func(words string) bool { return bytes.Contains(p.stderr.text, []byte(words)) }
	first, _, _ := strings.Cut(string(p.stderr.text), "\n")
	switch {
	case said("stack overflow"):
		d.cause = "a value or an expression nests too deeply; flatten it"
	case code == exitOutOfMemory || said("out of memory") || said("allocate memory") || said("failed to allocate 0x") || said("address space collisions"):
		d.cause = fmt.Sprintf("it needs more than %s of memory; build less", textfile.Size(maxMemoryBytes))
	case code == exitOutOfTime:
		d.cause = fmt.Sprintf("it computes for more than %s; do less", p.cpu)
	case late: // a script cannot wait, so it was not given the processor
		d.cause, d.scripts = fmt.Sprintf("no reply within %s; lower --jobs, or the machine's load", patience), false
	case code == exitGoCrash:
		d.cause = "it crashes the interpreter: " + first
	default:
		d.cause, d.scripts = strings.TrimSpace(p.cmd.ProcessState.String()+" "+first), false
	}
	return d
}
