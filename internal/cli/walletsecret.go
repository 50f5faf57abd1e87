package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"skillforest/internal/textfile"
)

const maxSecretBytes = 4 << 10

// readSecret reads the file that a flag names, which may be a pipe. No error
// quotes the path, for users give the secret itself there by mistake.
func readSecret(flag, path string) (string, error) {
	data, err := interruptibly(func() (string, error) {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		if term.IsTerminal(int(file.Fd())) {
			return "", errors.New("it is a terminal, which would show the secret")
		}
		data, err := io.ReadAll(io.LimitReader(file, maxSecretBytes+1))
		return string(data), err
	})
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("--%s: %w; give the path of a file that holds the secret", flag, err)
	case len(data) > maxSecretBytes:
		return "", fmt.Errorf("--%s: the file is larger than %s; keep only the secret in it", flag, textfile.Size(maxSecretBytes))
	}
	text, err := textfile.Decode([]byte(data))
	if err != nil {
		return "", fmt.Errorf("--%s: the file %w", flag, err)
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", fmt.Errorf("--%s: the file is empty; write the secret in it", flag)
	}
	return text, nil
}

// readPassword drops the space around a password, as btcli does.
func readPassword(path string) (string, error) {
	password, err := readSecret(passwordFlag, path)
	if strings.Contains(password, "\n") {
		return "", fmt.Errorf("--%s: the file has several lines; keep only the password in it", passwordFlag)
	}
	return password, err
}

func canAsk() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// askSecret reads a line from the terminal, without echo.
func (a *app) askSecret(prompt string) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", fmt.Errorf("turn off the terminal's echo: %w", err)
	}
	defer func() { _ = term.Restore(fd, state) }()
	fmt.Fprint(a.stderr, textfile.OneLine(prompt, maxMessage), " ")
	defer fmt.Fprint(a.stderr, "\r\n")
	return interruptibly(func() (string, error) {
		line, err := term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{os.Stdin, io.Discard}, "").ReadPassword("")
		if errors.Is(err, io.EOF) { // Ctrl-C or Ctrl-D
			return "", exitError{exitUnfinished, errInterrupted}
		}
		return line, err
	})
}

// interruptibly leaves a read that is still blocked when a signal comes.
func interruptibly(read func() (string, error)) (string, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", exitError{exitUnfinished, errInterrupted}
	}
}
