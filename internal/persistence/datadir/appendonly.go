package datadir

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/persistence/aof"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

// ErrUndecided is the cause of the error for a snapshot and append-only files of which either
// may be the right one.
var ErrUndecided = errors.New("hold different data, and it is not clear which is wanted")

// AppendOnly returns where Redis would keep its append-only files.
func (l Layout) AppendOnly() aof.Location {
	return aof.Location{FS: l.FS, Dir: l.Dir, FileName: l.AppendFile, DirName: l.AppendDir}
}

// Imported describes what has been loaded from a directory that Redis left.
type Imported struct {
	Loaded
	Commands aof.Summary
	// FromSnapshot is set if the snapshot was loaded, being at least as new as the append-only files.
	FromSnapshot bool
	// ScriptErrors counts the scripts that failed, as those in a file of Redis 6 or older can have
	// done when they first ran. FirstScriptError is the first one's reply.
	ScriptErrors     int
	FirstScriptError string
}

// LoadNewest loads the append-only files or the snapshot beside them, whichever is newer. It
// changes no file.
func (l Layout) LoadNewest(ctx context.Context, into Target, set *aof.Set) (Imported, error) {
	snapshot, err := l.dated(l.SnapshotPath())
	if errors.Is(err, fs.ErrNotExist) {
		return l.LoadAppendOnly(ctx, into, set)
	} else if err != nil {
		return Imported{}, err
	}
	loadSnapshot := func() (Imported, error) {
		loaded, err := l.LoadFile(ctx, into, snapshot.Path, true)
		return Imported{Loaded: loaded, FromSnapshot: true}, err
	}
	if set.OlderThan(snapshot) {
		// An empty one is what Redis saves when it has been started without appendonly by mistake.
		if imported, err := loadSnapshot(); err != nil || imported.Keys > 0 {
			return imported, err
		}
		into.Clear()
	}
	base, err := l.dated(set.Files[0].Path)
	if err != nil {
		return Imported{}, err
	}
	imported, err := l.LoadAppendOnly(ctx, into, set)
	if err != nil || set.NewerThan(snapshot, base, imported.Commands.Stamp) {
		return imported, err
	}
	now := into.Engine.Clock()
	logged, loggedErr := into.digest(now)
	into.Clear()
	if imported, err = loadSnapshot(); err != nil {
		return imported, err
	}
	saved, savedErr := into.digest(now)
	if err = errors.Join(loggedErr, savedErr); err == nil && saved != logged {
		err = fmt.Errorf("%s and %s %w. Nothing has been changed: move away the first if Redis kept your data with 'appendonly yes', and otherwise the append-only files",
			snapshot.Path, set.Path, ErrUndecided)
	}
	return imported, err
}

// dated reads the times of a file. One that is damaged, or no RDB, has only the file system's.
func (l Layout) dated(path string) (aof.Dated, error) {
	header, info, err := l.header(path)
	if err != nil {
		return aof.Dated{}, err
	}
	return aof.Dated{File: aof.File{Path: path, Size: info.Size(), Modified: info.ModTime()}, Begun: begun(header)}, nil
}

// header returns as much of a file's RDB header as there is.
func (l Layout) header(path string) (rdbfile.Header, fs.FileInfo, error) {
	info, err := l.FS.Stat(path)
	if err != nil {
		return rdbfile.Header{}, nil, err
	}
	file, err := l.FS.Open(path, os.O_RDONLY)
	if err != nil {
		return rdbfile.Header{}, nil, err
	}
	defer file.Close()
	header, _ := rdbfile.ReadHeader(io.NewSectionReader(file, 0, info.Size()))
	return header, info, nil
}

// Clear empties the target.
func (t Target) Clear() {
	t.Engine.Exclusively(func(c *engine.Call) {
		c.FlushAll(true)
		t.Libraries.ClearLibraries()
	})
}

// Snapshot begins a snapshot of a target to which nobody writes, so that nothing has to be
// preserved for it.
func (t Target) Snapshot() (snapshot *engine.Snapshot, libraries [][]byte, err error) {
	snapshot, err = t.Engine.BeginSnapshot(nil, func() { libraries = t.Libraries.Libraries() })
	return snapshot, libraries, err
}

type dataDigest struct {
	keys      codec.Digest
	deadlines int64
	libraries string
}

// digest sums up the data that has not expired at a time.
func (t Target) digest(now time.Time) (dataDigest, error) {
	snapshot, libraries, err := t.Snapshot()
	if err != nil {
		return dataDigest{}, err
	}
	sum, slicer := dataDigest{libraries: string(bytes.Join(libraries, nil))}, t.Engine.Gate().Slicer()
	err = snapshot.Each(&slicer, func(db int, r *record.Record, _ *record.Type) error {
		if deadline := r.Deadline(); deadline == 0 || deadline > now.UnixMilli() {
			sum.keys.AddKey(db, r)
			sum.deadlines += deadline
		}
		return nil
	})
	return sum, err
}

// LoadAppendOnly loads Redis's append-only files, and changes none. With an *aof.Error, the
// engine holds every step that came before the fault.
func (l Layout) LoadAppendOnly(ctx context.Context, into Target, set *aof.Set) (Imported, error) {
	if !into.Engine.Loading() {
		return Imported{}, errNotRefusing
	}
	cfg := into.Engine.Settings().Current()
	im := &importer{loading: &loading{Target: into, layout: l, ctx: ctx, total: set.Size()}, replayer: into.Engine.NewReplayer()}
	defer im.replayer.Close()
	im.replayer.Tolerate(im.tolerates)
	var err error
	im.result.Commands, err = set.Read(ctx, im, aof.Tolerance{Truncated: cfg.LoadTruncated, CorruptBytes: cfg.CorruptTailBytes})
	im.Keys = 0
	into.Engine.Exclusively(func(c *engine.Call) {
		for _, size := range c.Sizes() {
			im.Keys += size.Keys
		}
	})
	im.result.Loaded = im.Loaded
	return im.result, im.explain(err)
}

// importer is the aof.Sink of a load.
type importer struct {
	*loading
	replayer *engine.Replayer
	step     []byte
	result   Imported
}

func (im *importer) Snapshot(r *bufio.Reader) error {
	var told int64
	_, err := im.rdb(r, rdbfile.Options{KeepExpired: true, Progress: func(bytes int64) {
		im.advance(bytes - told)
		told = bytes
	}})
	return err
}

func (im *importer) Step(commands []byte) error {
	im.step = commands
	used, err := im.replayer.Run(commands)
	if err != nil {
		return unrepeatable(err)
	}
	im.ReplayedBytes += int64(used)
	im.advance(int64(used))
	return nil
}

// tolerates lets an error pass if it comes from a script, and does not say that something is
// unknown here. Any other command was logged because it had succeeded.
func (im *importer) tolerates(reply string) bool {
	if strings.HasPrefix(reply, "NOSCRIPT") || strings.Contains(strings.ToLower(reply), "unknown") || !hasScript(im.step) {
		return false
	}
	if im.result.ScriptErrors++; im.result.ScriptErrors == 1 {
		im.result.FirstScriptError = reply
	}
	return true
}

func hasScript(step []byte) (found bool) {
	EachCommand(step, func(args [][]byte) { found = found || engine.Is(args[0], "EVAL") || engine.Is(args[0], "EVALSHA") })
	return found
}

// EachCommand shows the arguments of each of some whole commands, which are good during the visit.
func EachCommand(commands []byte, visit func(args [][]byte)) {
	parser := resp.Parser{MaxBulk: math.MaxInt64 / 2}
	var args [][]byte
	for n := 1; n > 0; commands = commands[n:] {
		if args, n, _ = parser.Next(commands, args[:0]); len(args) > 0 {
			visit(args)
		}
	}
}

// CommitImport makes a draft of imported data the snapshot, and returns the new path of the one
// that was there, if any. The append-only files stay in force until the caller sets them aside.
func (d *Dir) CommitImport(draft *Draft) (aside string, err error) {
	if err = draft.finish(); err != nil {
		return "", err
	}
	found, err := d.exists(d.SnapshotPath())
	if found {
		aside, err = vfs.RenameAside(d.FS, d.SnapshotPath(), aof.AsideSuffix)
	}
	if err != nil {
		return "", err
	}
	return aside, draft.name(d.SnapshotPath())
}
