package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"skillforest/internal/need"
)

// onTerminal runs the binary on a pseudo-terminal, and types an answer at each
// prompt. The outcome's stdout is all that the screen showed.
func onTerminal(t *testing.T, dir, line string, answers ...string) outcome {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		need.Skip(t, err.Error())
	}
	defer keyboard.Close()
	fd := int(keyboard.Fd())
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err != nil || unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0) != nil {
		t.Fatal("the terminal stays locked", err)
	}
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		need.Skip(t, err.Error())
	}
	cmd := exec.CommandContext(t.Context(), binary, strings.Fields(line)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, tty, tty, tty
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	tty.Close()

	var shown string
	for screen := bufio.NewReader(keyboard); err == nil; {
		var text string
		text, err = screen.ReadString(':')
		if shown += text; err == nil && len(answers) > 0 {
			fmt.Fprint(keyboard, answers[0], "\r")
			answers = answers[1:]
		}
	}
	_ = cmd.Wait()
	if state, err := unix.IoctlGetTermios(fd, unix.TCGETS); err != nil || state.Lflag&unix.ECHO == 0 {
		t.Error("the terminal is left without echo", err)
	}
	return outcome{stdout: shown, code: cmd.ProcessState.ExitCode()}
}

var shownMnemonic = regexp.MustCompile(`(?m)^  ((?:[a-z]+ ){11}[a-z]+)\r$`)

func TestWalletPrompts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	onTerminal(t, dir, "wallet new --wallet-path w", "one", "other").exits(t, 2).says(t, "the passwords differ")
	onTerminal(t, dir, "wallet new --wallet-path w", "").exits(t, 2).says(t, "the password is empty")
	onTerminal(t, dir, "wallet new --wallet-path w", "half\x03").exits(t, 3).says(t, "interrupted")
	if _, err := os.Stat(filepath.Join(dir, "w")); err == nil {
		t.Fatal("something was written")
	}

	// The mnemonic on the screen restores the key.
	words := shownMnemonic.FindStringSubmatch(onTerminal(t, dir, "wallet new hotkey --wallet-path w").exits(t, 0).stdout)
	if words == nil {
		t.Fatal("it shows no mnemonic")
	}
	address := strings.TrimSpace(skillforest(t, dir, "wallet address --wallet-path w").exits(t, 0).stdout)
	o := onTerminal(t, dir, "wallet import hotkey --wallet-path restored", words[1]).exits(t, 0)
	if o.says(t, address); strings.Contains(o.stdout, words[1]) {
		t.Error("the mnemonic was echoed")
	}
}

func TestWalletPassword(t *testing.T) {
	if testing.Short() {
		t.Skip("Argon2 takes seconds")
	}
	t.Parallel()
	const password = "correct hörse"
	dir := t.TempDir()
	write(t, "\ufeff"+password+" \r\n", dir, "password.txt")
	skillforest(t, dir, "wallet new --wallet-path w --wallet-password-file password.txt").exits(t, 0).says(t, "encrypted", "plain")
	address := strings.TrimSpace(skillforest(t, dir, "wallet address coldkey --wallet-path w").exits(t, 0).stdout)
	o := onTerminal(t, dir, "wallet address coldkey --wallet-path w --unlock", password).exits(t, 0)
	if o.says(t, "Password of", address); strings.Contains(o.stdout, "correct") {
		t.Error("the password was echoed")
	}
}
