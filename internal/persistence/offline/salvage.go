package offline

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/aof"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/vfs"
	"github.com/sorrel-db/sorrel/internal/words"
)

// unappliedName is the file, beside a salvaged snapshot, of the commands that follow the damage.
const unappliedName = "unapplied-commands.txt"

// salvager is the state of one salvage.
type salvager struct {
	*Tool
	dir string
}

// SalvageFile saves the keys that can be read from an RDB file into a new directory.
func (t *Tool) SalvageFile(ctx context.Context, path, newDir string) error {
	if err := t.checkFreeDir(newDir); err != nil {
		return err
	}
	return (&salvager{t, newDir}).file(ctx, path)
}

// Salvage saves the newest data that is whole into a new directory, and says what is lost. It
// changes nothing in the data set.
func (t *Tool) Salvage(ctx context.Context, newDir string) error {
	if err := t.checkFreeDir(newDir); err != nil {
		return err
	}
	s := &salvager{t, newDir}
	d, err := t.open()
	if errors.Is(err, vfs.ErrLocked) || errors.Is(err, journal.ErrNewerFormat) {
		return err
	} else if err != nil {
		return s.withoutManifest(ctx, err)
	}
	defer d.Close()
	found, err := d.Survey()
	if err != nil {
		return err
	}
	source, err := d.Decide(found)
	switch {
	case err != nil && !errors.Is(err, datadir.ErrForeignSnapshot):
		return err
	case err != nil:
		s.say("passed    %s, which is not one that the journal knows", t.SnapshotPath())
		return s.journal(ctx, d.Manifest(), nil)
	case source == datadir.FromJournal:
		return s.journal(ctx, d.Manifest(), found.Recorded)
	case source == datadir.FromSnapshot:
		return s.file(ctx, t.SnapshotPath())
	case source == datadir.FromAppendOnlyFiles:
		return s.appendOnly(ctx, found.AppendOnly)
	}
	return t.nothingThere()
}

// isDamage reports whether an error is a fault in a file's bytes, which salvaging can work around.
func isDamage(err error) bool {
	if errors.Is(err, journal.ErrNewerFormat) || errors.Is(err, rdb.ErrVersion) || errors.Is(err, rdbfile.ErrDatabase) || errors.Is(err, datadir.ErrFewDatabases) {
		return false
	}
	return errors.As(err, new(*rdb.Error)) || errors.As(err, new(*journal.Damage)) || errors.As(err, new(*aof.Error))
}

// save writes what the target holds, and says what is lost.
func (s *salvager) save(lost string, args ...any) error {
	path := filepath.Join(s.dir, s.Name)
	err := s.makeDir(s.dir)
	if err == nil {
		err = s.saveAs(path, s.Target.Engine.Clock())
	}
	if err == nil {
		s.say("saved     %s: %s", path, s.contents())
		s.say("lost      "+lost, args...)
	}
	return err
}

func (s *salvager) file(ctx context.Context, path string) error {
	lost, err := s.loadDamaged(ctx, path)
	if err != nil {
		return err
	}
	return s.save("%s", lost)
}

// loadDamaged loads what it can of an RDB file, and describes the rest.
func (s *salvager) loadDamaged(ctx context.Context, path string) (lost string, _ error) {
	loaded, err := s.LoadFile(ctx, s.empty(), path, true)
	s.noteModules(loaded)
	switch {
	case err == nil:
		return "nothing of " + path, nil
	case !isDamage(err) || errors.Is(err, rdb.ErrNotRDB):
		return "", datadir.Cause(err)
	}
	s.say("FAULT     %v", datadir.Cause(err))
	if errors.Is(err, rdb.ErrChecksum) {
		return "no key of " + path + ", but the name or value of at least one is probably wrong, and the file does not show which", nil
	}
	return "the keys of " + path + " from that offset on, whose names cannot be read; no checksum vouches for those before it", nil
}

func (s *salvager) appendOnly(ctx context.Context, set *aof.Set) error {
	loaded, err := s.LoadNewest(ctx, s.empty(), set)
	if loaded.FromSnapshot && isDamage(err) {
		s.say("passed    %v", datadir.Cause(err))
		if loaded, err = s.LoadAppendOnly(ctx, s.empty(), set); err == nil {
			return s.save("any change after %s, when the append-only files end", stamp(set.Modified().UnixMilli()))
		}
	}
	s.noteImport(loaded)
	if err == nil {
		return s.save("nothing")
	} else if !isDamage(err) {
		return datadir.Cause(err)
	}
	s.say("FAULT     %v", datadir.Cause(err))
	return s.save("all that the append-only files hold from that offset on: %s of %d", count(set.Size()-loaded.Commands.ReadBytes, "byte"), set.Size())
}

// withoutManifest works out what the manifest said, or else falls back on the newest RDB file that
// is whole.
func (s *salvager) withoutManifest(ctx context.Context, cause error) error {
	if !isDamage(cause) {
		return cause
	}
	s.say("FAULT     %v", datadir.Cause(cause))
	m, err := s.RebuildManifest()
	if err == nil {
		if _, err := s.FS.Stat(s.SnapshotPath()); err == nil {
			s.say("passed    %s, which is newer than the journal only if that was switched off, or the file copied in", s.SnapshotPath())
		}
		if m.Last().Number == 0 {
			s.say("note      there is no base, so the journal is taken to have begun with no data")
		}
		return s.journal(ctx, m, nil)
	}
	s.say("passed    the journal: %v", err)
	return s.newestFile(ctx)
}

func (s *salvager) newestFile(ctx context.Context) error {
	names, err := s.FS.List(s.JournalDir())
	if err != nil {
		return err
	}
	paths := []string{s.SnapshotPath()}
	for _, name := range names {
		if filepath.Ext(name) == ".rdb" {
			paths = append(paths, filepath.Join(s.JournalDir(), name))
		}
	}
	var newest string
	var at int64
	for _, path := range paths {
		if loaded, err := s.LoadFile(ctx, s.empty(), path, true); err == nil && (newest == "" || loaded.Begun.UnixMilli() >= at) {
			newest, at = path, loaded.Begun.UnixMilli()
		}
	}
	if newest == "" {
		return errors.New("there is no whole snapshot or base to fall back on")
	}
	if _, err := s.LoadFile(ctx, s.empty(), newest, true); err != nil {
		return err
	}
	return s.save("every change since %s was written, at %s", newest, stamp(at))
}

// journal replays from the latest base that is whole, as far as the journal is. snapshot is the
// manifest's entry for the snapshot, or nil.
func (s *salvager) journal(ctx context.Context, m datadir.Manifest, snapshot *datadir.Snapshot) error {
	for _, base := range slices.Backward(m.Bases) {
		loaded, err := s.LoadFrom(ctx, s.empty(), m, base)
		var damage *journal.Damage
		switch {
		case err == nil:
			return s.save("nothing that the journal holds")
		case !isDamage(err) && !errors.Is(err, fs.ErrNotExist):
			return datadir.Cause(err)
		case !errors.As(err, &damage):
			s.say("passed    %v", datadir.Cause(err))
			continue
		}
		s.say("FAULT     %v", damage)
		position := base.Cursor.Position + loaded.ReplayedBytes
		if snapshot != nil && snapshot.Position > position {
			if later, err := s.LoadFile(ctx, s.empty(), s.SnapshotPath(), true); err == nil {
				s.say("using     %s, which was written after the damaged part", s.SnapshotPath())
				return s.saveUpTo(m, snapshot.Position, later.Begun.UnixMilli())
			}
			return s.journal(ctx, m, nil)
		}
		return s.saveUpTo(m, position, loaded.Time)
	}
	if snapshot != nil && snapshot.Position >= 0 {
		if loaded, err := s.LoadFile(ctx, s.empty(), s.SnapshotPath(), true); err == nil {
			s.say("using     %s, as no base is whole", s.SnapshotPath())
			return s.saveUpTo(m, snapshot.Position, loaded.Begun.UnixMilli())
		}
	}
	lost, err := s.loadDamaged(ctx, s.BasePath(m.ID, m.Last()))
	if err != nil {
		return err
	}
	s.say("lost      %s", lost)
	return s.saveUpTo(m, m.Last().Cursor.Position, m.Last().Time)
}

// saveUpTo saves the target, which holds the journal up to a position and a time, and lists
// the commands from there on. They are not applied, as they may rest on some that are missing.
func (s *salvager) saveUpTo(m datadir.Manifest, position, at int64) error {
	path, last := filepath.Join(s.dir, unappliedName), at
	var commands, missing int64
	err := s.makeDir(s.dir)
	if err == nil {
		err = s.create(path, func(w io.Writer) error {
			out, next := bufio.NewWriter(w), position
			err := s.Journal(m.ID).Scavenge(func(f journal.Frame) {
				if f.Position+int64(len(f.Commands)) <= next {
					return
				}
				if f.Position > next {
					missing += f.Position - next
					fmt.Fprintf(out, "# %s of commands cannot be read\n", count(f.Position-next, "byte"))
				}
				fmt.Fprintf(out, "# %s\n", stamp(f.Time))
				commands += list(out, f.Commands[max(next-f.Position, 0):])
				next, last = f.Position+int64(len(f.Commands)), f.Time
			})
			return errors.Join(err, out.Flush())
		})
	}
	if err != nil {
		return err
	}
	return s.save("every change after %s: %s up to %s, listed in %s; %s of commands before or among them that cannot be read; and any unreadable ones after them",
		stamp(at), count(commands, "intact command"), stamp(last), path, count(missing, "byte"))
}

// list writes commands a line each, as redis-cli reads them, and counts them. out keeps any error.
func list(out *bufio.Writer, commands []byte) (n int64) {
	datadir.EachCommand(commands, func(args [][]byte) {
		line := out.AvailableBuffer()
		for _, arg := range args {
			line = append(words.AppendQuoted(line, arg), ' ')
		}
		line[len(line)-1] = '\n'
		_, _ = out.Write(line)
		n++
	})
	return n
}
