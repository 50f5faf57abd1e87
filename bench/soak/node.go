//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/audit"
)

const (
	firstPort  = 8091 // the network is the soak's own, so it is free
	keepRounds = audit.EvidenceRounds
	// A validator that takes more memory ends the soak.
	maxResidentMiB = 1024
)

// A node is a validator's machine, and its process.
type node struct {
	person
	subnet        *subnet
	address, disk string
	model         *mock
	log           *watcher
	ledgers       map[string]*ledger // by slug

	cmd                  *exec.Cmd
	exited               chan struct{}
	inherit              []*os.File // for a planted leak
	peakMiB, descriptors int
}

const configText = `network = %q
listen = %q
data = %q
keep_rounds = %d
jobs = 2
[wallet]
path = %q
name = %q
[model]
url = %q
[api]
free_credits = 0
[market]
operate = %t
`

func (s *subnet) addNode(ctx context.Context, name string, stake chain.Rao) error {
	p, err := s.join(ctx, name, stake)
	if err != nil {
		return err
	}
	listen := fmt.Sprint("127.0.0.1:", firstPort+len(s.nodes))
	n := &node{
		person: p, subnet: s, address: "http://" + listen, disk: s.path(name),
		model: startMock(), log: &watcher{name: name, subnet: s}, ledgers: map[string]*ledger{},
	}
	config := fmt.Appendf(nil, configText, s.network(), listen, n.path("data"), keepRounds, s.path("wallets"), name, n.model.URL+"/v1", len(s.nodes) == 0)
	s.nodes = append(s.nodes, n)
	return errors.Join(mountDisk(n.disk, validatorMiB), os.Mkdir(n.path("tmp"), 0o755), os.WriteFile(n.config(), config, 0o600))
}

func (n *node) path(name string) string { return filepath.Join(n.disk, name) }

func (n *node) config() string { return n.subnet.path(n.name + ".toml") }

func (n *node) start() error {
	cmd, exited := exec.Command(n.subnet.Binary, "validator", "--config", n.config()), make(chan struct{})
	cmd.Env, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = environment(n.disk), n.log, n.inherit, time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	n.cmd, n.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // ProcessState has it
		close(exited)
	}()
	return nil
}

func environment(home string) []string {
	return []string{"PATH=/usr/bin:/bin", "HOME=" + home, "TMPDIR=" + filepath.Join(home, "tmp")}
}

func (n *node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return true
	}
}

// stop signals the process, and gives how it ended.
func (n *node) stop(signal syscall.Signal) (syscall.WaitStatus, error) {
	n.weigh()
	_ = n.cmd.Process.Signal(signal) // it may have ended
	select {
	case <-n.exited:
		return n.cmd.ProcessState.Sys().(syscall.WaitStatus), nil
	case <-time.After(patience):
		return 0, fmt.Errorf("the %s validator outlasts the signal %q", n.name, signal)
	}
}

func (n *node) weigh() { n.peakMiB = max(n.peakMiB, peakMiB(n.cmd.Process.Pid)) }

func (n *node) ask(ctx context.Context, path string, answer any) error {
	data, err := n.subnet.client.Get(ctx, n.address+path, maxAnswerBytes)
	if err == nil {
		err = json.Unmarshal(data, answer)
	}
	if err != nil {
		return fmt.Errorf("ask the %s validator for %s: %w", n.name, path, err)
	}
	return nil
}
