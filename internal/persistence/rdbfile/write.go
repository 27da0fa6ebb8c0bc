// Package rdbfile writes a snapshot of an engine as an RDB file, and loads such a file into
// an engine. Persistence and replication call it. It opens no file itself.
package rdbfile

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Header is what a file holds besides its keys.
type Header struct {
	// Version is that of the format. Write takes 0 for rdb.Latest.
	Version rdb.Version
	// Aux holds the auxiliary fields, such as redis-ver and ctime. Write adds only the engine's annexes.
	Aux map[string]string
	// Functions holds the source of each function library.
	Functions [][]byte
	// Skipped, if not nil, has Write leave out what the version cannot hold rather than fail.
	// It is told of each such key or library; for a key the error wraps a *codec.MisfitError.
	Skipped func(err error)
}

// Summary describes a file that was written or loaded.
type Summary struct {
	// Bytes is the size of the RDB data, and Checksum that of all but its last eight bytes.
	Bytes    int64
	Checksum uint64
	// Keys counts those that were written or loaded.
	Keys int64
	// ModuleKeys counts, by the type's name, those that Write has stored as a module's.
	ModuleKeys map[string]int64
	// Expired and Empty count the keys that Load has left out: those whose deadline had
	// passed, and collections of no elements.
	Expired, Empty int64
	// Modules names the modules whose own data, which belongs to no key, Load has passed over.
	Modules []string
	// WithMeta counts the keys whose module metadata Load has passed over.
	WithMeta int64
}

type writer struct {
	*rdb.Writer
	header Header
	// unannounced holds the sizes of the databases that have not been selected yet.
	unannounced map[int]engine.DBSize
	db          int
	keys        int64
	moduleKeys  map[string]int64
}

// Write writes a snapshot, and ends it whatever happens. It buffers what it writes to w, and
// rests on the slicer, also within a large value.
func Write(w io.Writer, snapshot *engine.Snapshot, slicer *pace.Slicer, header Header) (Summary, error) {
	out := &writer{
		Writer: rdb.NewWriter(w, cmp.Or(header.Version, rdb.Latest), slicer.Rest),
		header: header, unannounced: map[int]engine.DBSize{}, db: -1, moduleKeys: map[string]int64{},
	}
	for _, size := range snapshot.Sizes {
		out.unannounced[size.DB] = size
	}
	headErr := out.head(snapshot.Annexes)
	err := snapshot.Each(slicer, func(db int, r *record.Record, _ *record.Type) error {
		if headErr != nil {
			return headErr
		}
		return out.key(db, r)
	})
	if err = cmp.Or(headErr, err); err != nil {
		return Summary{}, err
	}
	checksum, err := out.End()
	return Summary{Bytes: out.Offset(), Checksum: checksum, Keys: out.keys, ModuleKeys: out.moduleKeys}, err
}

func (w *writer) head(annexes map[string]func() []byte) error {
	if !w.Version.Writable() {
		return fmt.Errorf("RDB version %d cannot be written: choose %d, %d or %d", w.Version, rdb.Version9, rdb.Version11, rdb.Latest)
	}
	w.Magic()
	for _, name := range slices.Sorted(maps.Keys(w.header.Aux)) {
		w.Aux(name, w.header.Aux[name])
	}
	for _, name := range slices.Sorted(maps.Keys(annexes)) {
		w.Aux(name, string(annexes[name]()))
	}
	for _, source := range w.header.Functions {
		if w.Version.HasFunctions() {
			w.Function(source)
		} else if err := w.misfit(fmt.Errorf("RDB version %d cannot hold the function library %.60q", w.Version, source)); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) misfit(err error) error {
	if w.header.Skipped == nil {
		return err
	}
	w.header.Skipped(err)
	return nil
}

func (w *writer) key(db int, r *record.Record) error {
	rdbType, err := codec.Choose(r, w.Version)
	if err != nil {
		return w.misfit(fmt.Errorf("database %d: %w", db, err))
	}
	if db != w.db {
		w.db = db
		w.Select(db)
		if size, first := w.unannounced[db]; first {
			w.Resize(int(size.Keys), int(size.Volatile))
			delete(w.unannounced, db)
		}
	}
	w.Key(r.Key(), rdbType, r.Deadline())
	codec.Encode(w.Writer, r, rdbType)
	if w.keys++; codec.ModuleType(r) != "" {
		w.moduleKeys[codec.ModuleType(r)]++
	}
	return w.Err()
}

// WriteEmpty writes a file that has no keys.
func WriteEmpty(w io.Writer, header Header) error {
	out := &writer{Writer: rdb.NewWriter(w, cmp.Or(header.Version, rdb.Latest), func() {}), header: header}
	if err := out.head(nil); err != nil {
		return err
	}
	_, err := out.End()
	return err
}
