package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

// ErrRedisFile is Open's error for a state file that Redis or Valkey wrote.
var ErrRedisFile = errors.New("the file is that of a Redis Cluster node, and Sorrel cannot be part of a Redis Cluster; " +
	"it is left as it is: move it away or set cluster-config-file, and see `sorrel cluster import`")

// state is what the node's file holds. For a member, Raft's log has the truth, and the layout
// here serves to find the others after a restart.
type state struct {
	Self layout.NodeID
	// Seat is the one for which the node has a log. The layout may not show it yet.
	Seat      string `json:",omitempty"`
	Forgotten bool   `json:",omitempty"`
	Layout    *layout.Layout
}

func (c *Control) load() (err error) {
	if err = c.read(); err != nil {
		return fmt.Errorf("%s: %w", c.options.File, err)
	}
	return nil
}

func (c *Control) read() (err error) {
	if c.fileLock, err = (vfs.OS{}).Lock(c.options.File + ".lock"); err != nil {
		return err
	}
	data, err := os.ReadFile(c.options.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	st := c.alone(layout.NewID[layout.NodeID]())
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); len(data) > 0 {
		if st, err = parseState(data); err != nil {
			return err
		}
	}
	if st.Layout.Group != c.options.Group {
		return fmt.Errorf("the file is that of %s, and the server is set up as %s", describeGroup(st.Layout.Group), describeGroup(c.options.Group))
	}
	if st.Layout.Cluster == "" {
		if st.Layout, err = st.Layout.Apply(layout.Describe{Node: st.Self, Profile: c.profile}); err != nil {
			return err
		}
	}
	c.state.Store(&st)
	return c.save(&st)
}

func describeGroup(group string) string {
	if group == "" {
		return "a cluster's node"
	}
	return fmt.Sprintf("a member of the group %q", group)
}

func parseState(data []byte) (st state, err error) {
	if regexp.MustCompile(`^([0-9a-f]{40}|vars) `).Match(data) {
		return st, ErrRedisFile
	}
	if err := json.Unmarshal(data, &st); err != nil {
		return st, fmt.Errorf("not the state of a Sorrel node: %w", err)
	}
	if st.Layout == nil || st.Layout.Node(st.Self) == nil || !regexp.MustCompile(`^[0-9a-f]*$`).MatchString(st.Seat) {
		return st, errors.New("not the state of a Sorrel node: it does not describe the node itself")
	}
	return st, nil
}

// alone returns the state of a node that has no slots and knows nobody.
func (c *Control) alone(id layout.NodeID) state {
	c.mu.Lock()
	defer c.mu.Unlock()
	return state{Self: id, Layout: layout.Lone(id, layout.NewID[layout.ShardID](), c.profile, c.options.Group)}
}

// Save writes the node's file now. It is otherwise written within moments of each change.
func (c *Control) Save() error {
	c.publishing.Lock()
	defer c.publishing.Unlock()
	return c.save(c.state.Load())
}

func (c *Control) save(st *state) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	data, err := json.MarshalIndent(st, "", "\t")
	if err != nil {
		return err
	}
	disk, temporary := vfs.OS{}, c.options.File+".tmp"
	f, err := disk.Open(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(append(data, '\n'), 0)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := disk.Rename(temporary, c.options.File); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(c.options.File))
}

func (c *Control) raftRoot() string { return c.options.File + ".raft" }

// raftDir has the log of one seat in one generation, so a new log never overwrites the one that
// the file still names.
func (c *Control) raftDir(st state) string {
	return filepath.Join(c.raftRoot(), fmt.Sprintf("%x-%s", st.Layout.Generation, st.Seat))
}

// removeOldLogs removes the logs that the saved state does not name.
func (c *Control) removeOldLogs(st state) {
	names, _ := vfs.OS{}.List(c.raftRoot())
	for _, name := range names {
		if dir := filepath.Join(c.raftRoot(), name); dir != c.raftDir(st) {
			if err := os.RemoveAll(dir); err != nil {
				c.log.Warn("Cannot remove an old Raft log", "error", err)
			}
		}
	}
}
