package offline

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
	"github.com/sorrel-db/sorrel/internal/rdb"
)

// Export writes the data into a new directory that Redis loads with either appendonly setting.
// It names all that the version cannot hold, and then fails unless skipMisfits is set.
func (t *Tool) Export(ctx context.Context, newDir string, version rdb.Version, skipMisfits bool) error {
	if !version.Writable() {
		return fmt.Errorf("RDB version %d cannot be written: choose %d, %d or %d", version, rdb.Version9, rdb.Version11, rdb.Latest)
	}
	if err := t.checkFreeDir(newDir); err != nil {
		return err
	}
	d, err := t.open()
	if err != nil {
		return err
	}
	defer d.Close()
	from, loaded, err := t.loadCurrent(ctx, d)
	if err == nil {
		err = t.makeDir(newDir)
	}
	if err != nil {
		return err
	}
	t.noteModules(loaded.Loaded)
	t.noteImport(loaded)
	var misfits int64
	var summary rdbfile.Summary
	header := rdbfile.Header{Version: version, Skipped: func(err error) {
		misfits++
		t.say("Does not fit: %v", err)
	}}
	snapshot := filepath.Join(newDir, t.Name)
	err = t.create(snapshot, func(w io.Writer) (err error) {
		if summary, err = t.writeSnapshot(w, header, t.Target.Engine.Clock()); err == nil && misfits > 0 && !skipMisfits {
			err = fmt.Errorf("nothing has been exported, as RDB version %d cannot hold %s: choose a newer version, or leave them out with --skip-misfits", version, count(misfits, "item"))
		}
		return err
	})
	// An RDB file is also an append-only file of no commands. Redis 5 and 6 read it as it is, and
	// later versions move it into their directory of parts.
	if err == nil {
		err = t.create(filepath.Join(newDir, t.AppendFile), func(w io.Writer) error { return t.copy(w, snapshot) })
	}
	if err == nil {
		t.say("Exported %s from %s to %s, as RDB version %d; %d left out.", count(summary.Keys, "key"), from, newDir, version, misfits)
		for _, name := range slices.Sorted(maps.Keys(summary.ModuleKeys)) {
			t.say("note      a server without the module for the type %s refuses the file, which has %s of it", name, count(summary.ModuleKeys[name], "key"))
		}
	}
	return err
}

func (t *Tool) copy(w io.Writer, path string) error {
	file, err := t.FS.Open(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, io.NewSectionReader(file, 0, math.MaxInt64))
	return err
}
