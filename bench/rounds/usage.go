//go:build linux

package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
)

// figures are by a name that ends in their unit.
type figures map[string]float64

const kib = 1024

// add runs work, and adds what the process spent on it, divided among so many.
func (f figures) add(name string, among int, work func() error) error {
	before := spent()
	err := work()
	for key, after := range spent() {
		f[name+"_"+key] += (after - before[key]) / float64(among)
	}
	return err
}

func spent() figures {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad pointer
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return figures{
		"cpu_ms":        float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6,
		"allocated_kib": float64(memory.TotalAlloc) / kib,
		"read_kib":      own("io", "rchar") / kib,
		"written_kib":   own("io", "wchar") / kib,
	}
}

// yardstick is work that never changes. A shared machine's speed drifts by a fifth
// within minutes, and this tells that from growth.
func yardstick() error {
	document := []byte("[" + strings.Repeat(`{"id": "7c0bc1b09c15f119", "tasks": [1, 0.5, 0.25]}, `, 1000) + "null]")
	for range 200 {
		if err := json.Unmarshal(document, new(any)); err != nil {
			return err
		}
	}
	return nil
}

// residentKiB is what is left after a collection.
func residentKiB() float64 {
	debug.FreeOSMemory()
	return own("status", "RssAnon")
}

// own gives a number from a file of /proc/self, or 0 if the kernel keeps none.
func own(file, key string) float64 {
	data, _ := os.ReadFile("/proc/self/" + file)
	_, rest, _ := strings.Cut(string(data), key+":")
	digits, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
	n, _ := strconv.ParseFloat(strings.TrimSuffix(digits, " kB"), 64)
	return n
}

func folderKiB(dir string) (total float64, _ error) {
	err := filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		info, err := d.Info()
		if err == nil {
			total += float64(info.Size()) / kib
		}
		return err
	})
	return total, err
}
