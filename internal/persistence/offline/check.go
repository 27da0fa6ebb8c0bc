package offline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

// ErrFaults is the error of a check that has reported some.
var ErrFaults = errors.New("the check has found faults; 'sorrel check --salvage NEWDIR PATH' saves what it can")

// checker is the state of one check.
type checker struct {
	*Tool
	faults []string
}

// fault reports an error, unless it is nil or has been reported, and returns whether it is nil.
func (c *checker) fault(err error) (ok bool) {
	if err == nil {
		return true
	}
	if text := datadir.Cause(err).Error(); !slices.Contains(c.faults, text) {
		c.faults = append(c.faults, text)
		c.say("FAULT     %s", text)
	}
	return false
}

func (c *checker) verdict() error {
	if len(c.faults) > 0 {
		return ErrFaults
	}
	c.say("No faults found.")
	return nil
}

// CheckFile loads an RDB file and describes it. It takes no lock.
func (t *Tool) CheckFile(ctx context.Context, path string) error {
	c := &checker{Tool: t}
	c.file(ctx, "snapshot", path)
	return c.verdict()
}

func (c *checker) file(ctx context.Context, role, path string) {
	loaded, err := c.LoadFile(ctx, c.empty(), path, true)
	if !c.fault(err) {
		return
	}
	origin := ""
	if !loaded.Begun.IsZero() {
		origin = ", written " + loaded.Begun.UTC().Format("2006-01-02T15:04:05Z")
	}
	c.say("%-9s %s: RDB version %d, %s%s; %s", role, path, loaded.Version, count(loaded.Bytes, "byte"), origin, c.contents())
	c.noteModules(loaded)
}

func (t *Tool) noteModules(loaded datadir.Loaded) {
	if len(loaded.Modules) > 0 || loaded.WithMeta > 0 {
		t.say("note      Sorrel leaves out the data of the modules %q, and module data attached to %s", loaded.Modules, count(loaded.WithMeta, "key"))
	}
}

// Check verifies every file of the data set, and describes what a server would load and what the
// history covers. It lists the commands there that mention a word, or for "" the flushes.
func (t *Tool) Check(ctx context.Context, word string) error {
	c := &checker{Tool: t}
	d, err := t.open()
	if errors.Is(err, vfs.ErrLocked) {
		return err
	} else if !c.fault(err) {
		return c.verdict()
	}
	defer d.Close()
	found, err := d.Survey()
	if c.fault(err) && found == (datadir.Findings{}) {
		return t.nothingThere()
	}
	if found.Snapshot {
		c.file(ctx, "snapshot", t.SnapshotPath())
	}
	if set := found.AppendOnly; set != nil {
		c.say("redis aof %s: %s, %s", set.Path, count(int64(len(set.Files)), "file"), count(set.Size(), "byte"))
	}
	if m := d.Manifest(); m.HasJournal() {
		c.journal(ctx, m, word)
	}
	from, loaded, err := t.loadCurrent(ctx, d)
	if c.fault(err) {
		c.say("serves    %s, from %s", c.contents(), from)
		c.noteImport(loaded)
	}
	return c.verdict()
}

func (t *Tool) noteImport(loaded datadir.Imported) {
	if dropped := loaded.Commands.DroppedBytes; dropped > 0 {
		t.say("note      the append-only files end in an unfinished write of %s, which is left out", count(dropped, "byte"))
	}
	if loaded.ScriptErrors > 0 {
		t.say("note      %s failed, as may have happened in Redis; the first with %q", count(int64(loaded.ScriptErrors), "script"), loaded.FirstScriptError)
	}
}

func (c *checker) journal(ctx context.Context, m datadir.Manifest, word string) {
	for _, base := range m.Bases {
		if base.Number != 0 {
			c.file(ctx, "base", c.BasePath(m.ID, base))
		}
	}
	h, err := c.readHistory(ctx, m, word)
	c.fault(err)
	c.say("history   %s to %s, %s of commands", stamp(h.from), stamp(h.to), count(h.end.Position-m.Bases[0].Cursor.Position, "byte"))
	if err == nil && h.end.TornBytes > 0 {
		c.say("note      %s, offset %d: a write that a crash cut short, which a start drops", c.Journal(m.ID).Path(h.end.Segment), h.end.Offset)
	}
	if word != "" || h.matches > int64(len(h.latest)) {
		shown := ""
		if h.matches > int64(len(h.latest)) {
			shown = fmt.Sprintf("; the last %d follow", len(h.latest))
		}
		c.say("found     %s%s", count(h.matches, "command"), shown)
	}
	for _, line := range h.latest {
		c.say("          %s", line)
	}
}
