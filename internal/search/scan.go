package search

import (
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// A scan takes an index through the keys of its database.
type scan struct {
	running bool
	// cursor changes under its shard, or under all.
	cursor      uint64
	seen, total int64
}

func (x *searchIndex) beginScan(keys int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.scan = scan{running: true, total: keys}
}

func (x *searchIndex) progress() scan {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.scan
}

// scanSoon starts a scan under all shards. A small database is done at once, as is any during a load,
// so that no client sees a part of an index after a restart.
func (f *family) scanSoon(c *engine.Call, x *searchIndex) {
	const fewKeys, patience = 64, 2 * time.Millisecond
	keys := c.Size(c.DB()).Keys
	if keys == 0 {
		return
	}
	x.beginScan(keys)
	f.upkeep.nudge()
	for start := time.Now(); x.progress().running && (keys <= fewKeys || time.Since(start) < patience || f.engine.Loading()); {
		f.scanStep(c, x, c.DB())
	}
}

// scanFor takes some steps of an index's scan with no lock held, and reports whether it goes on.
func (f *family) scanFor(x *searchIndex, steps int, slicer *pace.Slicer) bool {
	for dropped := false; !dropped; slicer.Rest() {
		at := x.progress()
		if steps--; !at.running || steps < 0 {
			return at.running
		}
		f.engine.AtCursor(at.cursor, func(c *engine.Call) {
			db, found := f.catalog.Load().databaseOf(x)
			if now := x.progress(); found && now.running && now.cursor == at.cursor {
				f.scanStep(c, x, db)
			}
			dropped = !found
		})
	}
	return false
}

func (f *family) scanStep(c *engine.Call, x *searchIndex, db int) {
	w := f.indexer(c.Config())
	defer f.release(w)
	w.begin(x)
	keys, seen, kind := 32, int64(0), document.KindOf(w.edition.Definition)
	if slices.ContainsFunc(w.edition.Fields, func(f *schema.Field) bool { return f.Kind == schema.Vector }) {
		keys = 1
	}
	next := c.ScanStored(db, x.progress().cursor, keys, func(r *record.Record) {
		if seen++; r.Kind() == kind && w.edition.Covers(r.Key()) {
			w.take(r.Key(), r)
		}
	})
	f.apply(c, w, true)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.scan = scan{next != 0, next, x.scan.seen + seen, x.scan.total}
}
