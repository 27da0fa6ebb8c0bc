package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPU returns the time that the child's threads have spent running.
func (c *Child) CPU() (time.Duration, error) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", c.pid))
	if len(paths) == 0 {
		return 0, fmt.Errorf("no schedstat for process %d", c.pid)
	}
	var total time.Duration
	for _, path := range paths {
		if ns, err := numberAfter(path, ""); err == nil { // A thread may have just ended.
			total += time.Duration(ns)
		}
	}
	return total, nil
}

// RSS returns the child's resident size in bytes.
func (c *Child) RSS() (float64, error) { return rollup(strconv.Itoa(c.pid), "Rss") }

// PSS returns the memory of the child and its own children in bytes, counting
// the pages that they share once.
func (c *Child) PSS() (float64, error) {
	self := strconv.Itoa(c.pid)
	for {
		before := c.group()
		total, err := rollup(self, "Pss")
		for _, pid := range before {
			if pid != self {
				size, _ := rollup(pid, "Pss") // It may have just ended.
				total += size
			}
		}
		// A fork or an exit between two readings counts shared pages wrongly.
		if err != nil || len(c.group()) == len(before) {
			return total, err
		}
	}
}

// group lists the processes of the child's process group.
func (c *Child) group() []string {
	var pids []string
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if group, err := unix.Getpgid(pid); err == nil && group == c.pid {
				pids = append(pids, entry.Name())
			}
		}
	}
	return pids
}

func rollup(pid, field string) (float64, error) {
	kb, err := numberAfter("/proc/"+pid+"/smaps_rollup", "\n"+field+":")
	return float64(kb << 10), err
}

func numberAfter(path, label string) (int64, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(content), label)
	var n int64
	if _, err := fmt.Sscan(rest, &n); err != nil {
		return 0, fmt.Errorf("%s: %q: %w", path, label, err)
	}
	return n, nil
}

// Cores lists the cores that this process may use.
func Cores() ([]int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, err
	}
	var cores []int
	for core := 0; len(cores) < set.Count(); core++ {
		if set.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores, nil
}

// PinSelf confines every thread of this process to one core. Later threads inherit it.
func PinSelf(core int) error {
	var set unix.CPUSet
	set.Set(core)
	threads, err := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if err := unix.SchedSetaffinity(id, &set); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return err
}
