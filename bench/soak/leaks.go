//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// SQLite keeps a descriptor for each connection that was ever open at once.
	maxPerDatabase = 32
	// The others are its streams, lock, poller and listener, and idle connections.
	maxOthers = 32
)

// checkDescriptors is for a validator at rest.
func (n *node) checkDescriptors() error {
	databases, others := map[string]int{}, []string{}
	open := descriptors(n.cmd.Process.Pid)
	for _, target := range open {
		switch {
		case strings.HasSuffix(target, " (deleted)"), strings.HasPrefix(target, n.path("tmp")), strings.Contains(target, "/rounds/"):
			return fmt.Errorf("the %s validator holds %s", n.name, target)
		case strings.Contains(target, ".sqlite3"), strings.Contains(target, "/chain.db"):
			if databases[target]++; databases[target] > maxPerDatabase {
				return fmt.Errorf("the %s validator holds %s over %d times", n.name, target, maxPerDatabase)
			}
		default:
			others = append(others, target)
		}
	}
	if len(open) == 0 || len(others) > maxOthers {
		return fmt.Errorf("the %s validator holds %d descriptors beside its databases': %v", n.name, len(others), others)
	}
	n.descriptors = len(open)
	return nil
}

// checkChildren is for a validator at rest. A zombie counts.
func (n *node) checkChildren() error {
	for _, p := range processes() {
		if p.parent == n.cmd.Process.Pid {
			return fmt.Errorf("the %s validator still has the child %s", n.name, p.name)
		}
	}
	return nil
}

func checkProcesses() (err error) {
	reapOrphans()
	for _, p := range processes() {
		err = errors.Join(err, fmt.Errorf("%s still runs", p.name))
	}
	return err
}

func (s *subnet) checkMounts() error {
	now, err := mounts()
	for _, point := range now {
		if !slices.Contains(s.mounts, point) {
			err = errors.Join(err, fmt.Errorf("%s is mounted", point))
		}
	}
	return err
}

// checkFiles looks for temporary files, half-written ones, evidence that was not pruned,
// and the cgroups that killed validators held.
func (s *subnet) checkFiles() error {
	var left []string
	err := filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		parent := filepath.Dir(path)
		temporary := filepath.Base(parent) == "tmp" && strings.HasPrefix(parent, s.Dir)
		if temporary || strings.Contains(entry.Name(), ".partial") {
			left = append(left, path)
		} else if entry.Name() == "rounds" {
			if kept, _ := os.ReadDir(path); len(kept) > keepRounds {
				left = append(left, filepath.Join(path, kept[0].Name()))
			}
			return fs.SkipDir // what a kill left in a round goes when that is pruned
		}
		return nil
	})
	for _, path := range s.tally.cgroups {
		if _, err := os.Stat(path); err == nil {
			left = append(left, path)
		}
	}
	for _, path := range left {
		err = errors.Join(err, fmt.Errorf("%s is left", strings.TrimPrefix(path, s.Dir+"/")))
	}
	return err
}
