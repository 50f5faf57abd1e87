//go:build linux

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// These are the kinds of fault.
const (
	killValidator = "validator killed"
	killSandbox   = "sandbox killed"
	fillDisk      = "disk filled"
	fillAndKill   = "disk filled, and validator killed"
	cutChain      = "chain cut"
	cutModel      = "model cut"
	killTrader    = "buyer or payer killed" // in the shop's own time
)

var kinds = []string{killValidator, killValidator, killValidator, killSandbox, fillDisk, fillDisk, fillAndKill, cutChain, cutModel}

// landingTime bounds the wait for a fault to show.
const landingTime = 3 * time.Second

// A fault is one round's. The zero value is none.
type fault struct {
	kind   string
	victim *node
	// It comes after the close, or else after the deadline, when validators audit.
	inAudit bool
	delay   time.Duration
	// A long one lasts until the round is over.
	long bool
	// spare is what a full disk has left.
	spare int64
}

func (s *subnet) draw(round uint64) fault {
	r := rand.New(rand.NewPCG(s.Seed, round))
	if r.Float64() >= s.Faults {
		return fault{}
	}
	f := fault{
		kind: kinds[r.IntN(len(kinds))], victim: s.nodes[r.IntN(len(s.nodes))], inAudit: r.IntN(3) == 0,
		delay: time.Duration(r.Int64N(int64(blockTime))), long: r.IntN(4) == 0, spare: r.Int64N(2) * r.Int64N(128<<10),
	}
	switch f.kind {
	case killValidator, fillAndKill: // the last one lives through the soak, so that what it leaks adds up
		f.victim = s.nodes[r.IntN(len(s.nodes)-1)]
	case killSandbox:
		f.inAudit, f.long = false, false
	case cutChain:
		f.long = false
	case cutModel:
		f.inAudit, f.delay = false, 0
	}
	return f
}

// strike gives what mends the fault. That has landed if the victim is seen to have met it.
func (s *subnet) strike(ctx context.Context, f fault) (mend func() error, err error) {
	s.note("soak", "%s: %s, in the audit %t, long %t", f.kind, f.victim.name, f.inAudit, f.long)
	n, landed := f.victim, false
	sleep(ctx, f.delay)
	switch f.kind {
	case killValidator:
		if f.delay < blockTime/2 { // half are aimed at the moment that leaves most behind
			soon(ctx, func() bool { return n.busyWith(f.inAudit) })
		}
		landed, err = n.kill()
		mend = n.start
	case killSandbox:
		landed, mend = soon(ctx, n.killSandbox), func() error { return nil }
	case fillDisk, fillAndKill:
		before := n.log.fullDisk.Load()
		if err = n.fill(f.spare); err != nil {
			break
		}
		if landed = soon(ctx, func() bool { return n.log.fullDisk.Load() > before }); f.kind == fillAndKill {
			err = n.restartFull(ctx)
		}
		mend = func() error {
			if err := n.resize(validatorMiB << 20); err != nil || f.kind == fillDisk {
				return err
			}
			if _, err := n.stop(syscall.SIGKILL); err != nil { // it may be about to give up
				return err
			}
			return n.start()
		}
	case cutChain:
		before := n.log.noChain.Load()
		if err = s.renameTable(ctx, "chain", "cut"); err == nil {
			landed = soon(ctx, func() bool { return n.log.noChain.Load() > before })
			sleep(ctx, blockTime)
		}
		mend = func() error { return s.renameTable(ctx, "cut", "chain") }
	case cutModel:
		before := n.model.refused.Load()
		n.model.cut.Store(true)
		landed = soon(ctx, func() bool { return n.model.refused.Load() > before })
		mend = func() error { n.model.cut.Store(false); return nil }
	}
	s.tally.fault(f.kind, landed)
	return mend, err
}

func soon(ctx context.Context, happened func() bool) bool {
	for end := time.Now().Add(landingTime); !happened(); {
		if time.Now().After(end) || !sleep(ctx, 10*time.Millisecond) {
			return false
		}
	}
	return true
}

// busyWith reports whether it has evidence unpacked, or else a sandbox running.
func (n *node) busyWith(audit bool) bool {
	if audit {
		entries, _ := os.ReadDir(n.path("tmp"))
		return len(entries) > 0
	}
	return len(children(n.cmd.Process.Pid)) > 0
}

// kill freezes it first, to note what it leaves.
func (n *node) kill() (landed bool, _ error) {
	tally, pid := n.subnet.tally, n.cmd.Process.Pid
	if n.cmd.Process.Signal(syscall.SIGSTOP) == nil {
		if n.busyWith(false) {
			tally.count("kills with a sandbox running", 1)
		}
		if n.busyWith(true) {
			tally.count("kills with temporary files", 1)
		}
		for _, target := range descriptors(pid) {
			if strings.HasPrefix(target, "/sys/fs/cgroup/") && strings.Contains(target, "/skillforest-") {
				tally.cgroups = append(tally.cgroups, target)
			}
		}
	}
	status, err := n.stop(syscall.SIGKILL)
	if err == nil && !status.Signaled() {
		tally.problem(staysUp, fmt.Errorf("the %s validator exited with %d", n.name, status.ExitStatus()))
	}
	return status.Signaled(), err
}

func (n *node) killSandbox() bool {
	launchers := children(n.cmd.Process.Pid)
	return len(launchers) > 0 && syscall.Kill(launchers[0], syscall.SIGKILL) == nil
}

// restartFull kills it, and starts it on its full disk, where it may refuse to run.
func (n *node) restartFull(ctx context.Context) error {
	if _, err := n.kill(); err != nil {
		return err
	}
	before := n.log.fullDisk.Load()
	if err := errors.Join(n.fill(0), n.start()); err != nil {
		return err
	}
	soon(ctx, func() bool { return !n.running() || n.log.fullDisk.Load() > before })
	return nil
}

// fill shrinks the disk until it has only spare bytes free, which takes no memory.
func (n *node) fill(spare int64) error {
	for {
		used, err := n.usedBytes()
		if err != nil {
			return err
		}
		// It is refused if the validator has just written more.
		if err := n.resize(used + spare); !errors.Is(err, unix.EINVAL) {
			return err
		}
		if spare += 4 << 10; spare > validatorMiB<<20 {
			return errors.New("the disk cannot be made smaller")
		}
	}
}

func (n *node) usedBytes() (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(n.disk, &disk)
	return int64(disk.Blocks-disk.Bfree) * disk.Bsize, err
}

func (n *node) resize(bytes int64) error {
	return unix.Mount("soak", n.disk, "tmpfs", unix.MS_REMOUNT|unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprint("size=", bytes))
}

// renameTable stands in for a node's outage. The embedded chain is a file, so no proxy
// can cut it; without its table of heads, calls to it fail in every process.
func (s *subnet) renameTable(ctx context.Context, from, to string) error {
	db, err := sql.Open("sqlite", "file:"+s.path("chain.db")+"?_pragma=busy_timeout(60000)")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf("ALTER TABLE %s RENAME TO %s", from, to))
	return errors.Join(err, db.Close())
}
