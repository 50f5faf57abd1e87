//go:build linux

package main

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"skillforest/internal/arena/run"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/demo"
)

// plantForgery changes the first validator's newest traces, before they are replayed.
func (s *subnet) plantForgery() {
	dir := s.nodes[0].path(fmt.Sprintf("data/challenges/%s/rounds/%d", demo.Agents, s.round.Load()))
	packed, _ := filepath.Glob(filepath.Join(dir, "*.zip")) // which would be served in their place
	paths, err := filepath.Glob(filepath.Join(dir, "*", run.TracesFile))
	for _, path := range packed {
		err = errors.Join(err, os.Remove(path))
	}
	for _, path := range paths {
		traces, unread := os.ReadFile(path)
		err = errors.Join(err, unread, os.WriteFile(path, bytes.Replace(traces, []byte("true"), []byte("false"), 1), 0o644))
	}
	warn(err)
}

// plant leaves a defect for each of the other checks.
func (s *subnet) plant(ctx context.Context) {
	n := s.nodes[1]
	_, theft := chain.Send(ctx, s.chain, s.shop.treasury.coldkey, chain.Transfer{To: n.coldkey.ID(), Amount: feeFloat / 2})
	held, err := os.Create(n.path("tmp/planted"))
	warn(errors.Join(err, theft, exec.Command("sleep", "3600").Start(), mountDisk(s.path("planted"), 1)))

	// A validator crashes. It comes back with a stray descriptor, another standing, and no room.
	n.inherit = []*os.File{held}
	_, err = n.stop(syscall.SIGABRT)
	warn(errors.Join(err, n.changeStanding(ctx), s.lookAfter()))
	warn(await(ctx, patience, func() error { return s.answering(ctx) }))
	warn(n.fill(0))
}

func (n *node) changeStanding(ctx context.Context) error {
	db, err := sql.Open("sqlite", n.path("data/challenges/"+demo.Agents+"/challenge.sqlite3"))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `UPDATE standing SET number = number + 1`)
	return errors.Join(err, db.Close())
}

func warn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak: a defect could not be planted:", err)
	}
}
