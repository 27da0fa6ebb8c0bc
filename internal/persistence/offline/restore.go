package offline

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
)

// RestoreUntil writes the data as of a moment to a new file, which for "" it names itself. It
// changes nothing in the data set.
func (t *Tool) RestoreUntil(ctx context.Context, until time.Time, path string) error {
	if path == "" {
		path = filepath.Join(t.Dir, "restored-"+until.UTC().Format("20060102T150405.000Z")+".rdb")
	}
	if err := t.checkFree(path); err != nil {
		return err
	}
	if until.After(t.Target.Engine.Clock()) {
		return fmt.Errorf("%s is in the future: check the zone", stamp(until.UnixMilli()))
	}
	d, err := t.open()
	if err != nil {
		return err
	}
	defer d.Close()
	m := d.Manifest()
	if !m.HasJournal() {
		return fmt.Errorf("there is no journal at %s: name the data with --dir and --dbfilename, or with --config", t.JournalDir())
	}
	if until.UnixMilli() < m.Bases[0].Time {
		return fmt.Errorf("%w: it begins at %s", datadir.ErrNotCovered, stamp(m.Bases[0].Time))
	}
	if err := t.checkClock(m, until.UnixMilli()); err != nil {
		return err
	}
	loaded, err := d.LoadJournal(ctx, t.empty(), until)
	if err == nil {
		err = t.saveAs(path, until)
	}
	if err != nil {
		return err
	}
	t.say("Wrote %s: %s, as of %s. The last change in it was made by %s.", path, t.contents(), stamp(until.UnixMilli()), stamp(loaded.Time))
	t.say("To serve it: %s", t.RestoreCommand(path))
	return nil
}

// checkClock refuses a moment that the journal passes twice, because the clock was set back.
func (t *Tool) checkClock(m datadir.Manifest, until int64) error {
	var passed int64
	var ambiguity error
	// Damage matters only if it comes before the moment, where the load meets it too.
	_, _ = t.Journal(m.ID).Read(m.Bases[0].Cursor, func(f journal.Frame) error {
		if passed > until && f.Time <= until {
			ambiguity = fmt.Errorf("%s names two places in the journal, as the clock went back from %s to %s: choose a time outside that span",
				stamp(until), stamp(passed), stamp(f.Time))
		}
		passed = max(passed, f.Time)
		return ambiguity
	})
	return ambiguity
}

// RestoreFrom verifies an RDB file and makes it the data set. What was there is kept under other names.
func (t *Tool) RestoreFrom(ctx context.Context, path string) error {
	loaded, err := t.LoadFile(ctx, t.empty(), path, true)
	if err != nil {
		return fmt.Errorf("%w. Nothing has been changed", datadir.Cause(err))
	}
	t.noteModules(loaded)
	aside, err := datadir.Install(ctx, t.Layout, path, t.Target.Engine.Clock())
	for _, name := range aside {
		t.say("Set aside %s", name)
	}
	if err == nil {
		t.say("%s now holds %s, which the next start serves.", t.SnapshotPath(), t.contents())
	} else {
		err = t.explainLock(err)
	}
	return err
}
