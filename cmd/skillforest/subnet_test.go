package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/need"
)

// stuckAfter only turns a hang into a failure that shows the output.
const stuckAfter = 8 * time.Minute

func playsRounds(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it plays whole rounds")
	}
	t.Parallel()
}

// A terminal is a command that runs beside the test.
type terminal struct {
	cmd  *exec.Cmd
	done chan struct{}

	mu  sync.Mutex
	out bytes.Buffer
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.out.Write(p)
}

func (term *terminal) String() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.out.String()
}

// openTerminal starts commands with home as the user's home, and its tmp as TMPDIR.
func openTerminal(t *testing.T, home, commands string) *terminal {
	t.Helper()
	if err := os.MkdirAll(filepath.Join(home, "tmp"), 0o700); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), stuckAfter)
	term := &terminal{cmd: exec.CommandContext(ctx, "/bin/sh", "-ec", commands), done: make(chan struct{})}
	term.cmd.Dir, term.cmd.Stdout, term.cmd.Stderr, term.cmd.WaitDelay = home, term, term, time.Minute
	term.cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "HOME="+home, "XDG_DATA_HOME=", "TMPDIR="+filepath.Join(home, "tmp"))
	if err := term.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = term.cmd.Wait() // wait gives the code
		close(term.done)
	}()
	t.Cleanup(func() {
		cancel()
		if <-term.done; t.Failed() {
			t.Logf("%s\n%s", commands, term)
		}
	})
	return term
}

func (term *terminal) wait() outcome {
	<-term.done
	return outcome{stdout: term.String(), code: term.cmd.ProcessState.ExitCode()}
}

func (term *terminal) interrupt(t *testing.T) outcome {
	t.Helper()
	if err := term.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	return term.wait()
}

func (term *terminal) await(t *testing.T, text string) {
	t.Helper()
	for !strings.Contains(term.String(), text) {
		select {
		case <-term.done:
			t.Fatalf("it ended before it said %q", text)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func unusedAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

var (
	daemonBlock  = regexp.MustCompile(`^skillforest validator --config \S+\n$`)
	guideAddress = regexp.MustCompile(`127\.0\.0\.1:809\d`)
)

// followGuide runs a guide's sh blocks as they are written, but for their ports. It
// gives their output, and the validator that the guide leaves running, if any.
func followGuide(t *testing.T, home, name string) (all outcome, daemon *terminal) {
	t.Helper()
	script := ""
	flush := func() {
		all.stdout += openTerminal(t, home, script).wait().exits(t, 0).stdout
		script = ""
	}
	for _, block := range shellBlock.FindAllStringSubmatch(read(t, "../../docs/guides", name), -1) {
		if !daemonBlock.MatchString(block[1]) {
			script += guideAddress.ReplaceAllStringFunc(block[1], func(string) string { return unusedAddress(t) })
			continue
		}
		flush()
		daemon = openTerminal(t, home, "exec "+block[1])
		daemon.await(t, "msg=announced")
	}
	flush()
	return all, daemon
}

// TestFromSubmitToEmission follows the three guides on one stepped chain. Two
// validators, the owner and the miners are all separate processes.
func TestFromSubmitToEmission(t *testing.T) {
	playsRounds(t)
	if reason := lacks("cat"); reason != "" { // with which the guides write their files
		need.Skip(t, reason)
	}
	home := t.TempDir()
	run := func(command string) string { return openTerminal(t, home, command).wait().exits(t, 0).stdout }
	neuron := func(wallet string) chain.Neuron {
		t.Helper()
		var subnet chain.Subnet
		if err := json.Unmarshal([]byte(run("skillforest chain metagraph --netuid 2 --json")), &subnet); err != nil {
			t.Fatal(err)
		}
		hotkey := strings.TrimSpace(run("skillforest wallet address hotkey --wallet-name " + wallet))
		for _, n := range subnet.Neurons {
			if n.Hotkey.String() == hotkey {
				return n
			}
		}
		t.Fatalf("%s is not registered", wallet)
		return chain.Neuron{}
	}
	run("skillforest chain local new --block-time 0")

	said, first := followGuide(t, home, "owner.md")
	said.says(t, "1 of 1 validator took them", "1 of 1 validator took the package")
	openTerminal(t, home, "skillforest status --wallet-name first").wait().exits(t, 2).says(t, "give --netuid 2")
	openTerminal(t, home, "skillforest status --netuid 2").wait().exits(t, 2).says(t, "one of first, owner")
	// A miner buys no stake, so all that it has is emission.
	if n := neuron("first"); n.Stake == 0 || n.Incentive != 65535 {
		t.Fatalf("the only miner has %+v", n)
	}

	said, _ = followGuide(t, home, "miner.md")
	said.says(t, "my-agent has a lead of +0.", " over deaf", "my-agent 1.0.0", "Holding a place")
	if earlier, later := neuron("first"), neuron("mine"); later.Stake == 0 || earlier.Incentive == 0 || later.Incentive == 0 {
		t.Fatalf("both should be paid: %+v and %+v", earlier, later)
	}

	said, second := followGuide(t, home, "validator.md")
	said.says(t, "Wrote monday")
	var set chain.Weights
	if err := json.Unmarshal([]byte(run("skillforest chain weights --netuid 2 --json")), &set); err != nil {
		t.Fatal(err)
	}
	if row := set.Rows[neuron("second").UID]; len(row) == 0 || row[0].UID != neuron("first").UID {
		t.Errorf("the second validator's weights are %v", row)
	}
	second.interrupt(t).exits(t, 0).says(t, "package fetched", "round paid")
	first.interrupt(t).exits(t, 0)
}

var liveCommand = regexp.MustCompile("(?m)^skillforest .*$")

// The steps for a real network cannot be run, but their commands and flags must exist.
func TestGuidesLiveCommandsParse(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```bash\n(.*?)```").FindAllString(read(t, "../../docs/guides/owner.md")+read(t, "../../docs/guides/validator.md"), -1)
	commands := liveCommand.FindAllString(strings.Join(blocks, "\n"), -1)
	if len(commands) < 5 {
		t.Fatalf("found only %q", commands)
	}
	for _, command := range commands {
		words := strings.Fields(strings.ReplaceAll(command, "$N", "7"))
		skillforest(t, t.TempDir(), strings.Join(words[1:], " ")+" --help").exits(t, 0).says(t, "Usage:\n  skillforest "+words[1])
	}
}
