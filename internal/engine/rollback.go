package engine

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/pubsub"
)

// undoLog takes back a part of an atomic step. It restores bytes, not meanings, so it
// needs nothing from the data types but that they announce what they write.
//
// A record that a snapshot captures meanwhile stays captured: it is brought into phase
// before its block is first announced, and so before its bytes are kept here.
type undoLog struct {
	blocks  arena.Undo
	tables  map[*keyspace.Table]keyspace.Table
	classes []reclassification
	dbs     []snapshotDB // each database that has been replaced, in order
	// alerts are the watched or awaited keys that have changed. An alert cannot be
	// taken back, so it waits for the commit.
	alerts map[keyName]struct{}
	order  []keyName
	others []func() // what takes back changes outside the keyspace

	journal          journalMark
	messages         pubsub.BatchMark
	caches, garbage  int
	forwarded        int
	changes, expired int64
	expiredParts     int64
}

func (u *undoLog) begin(c *Call) {
	e := &c.effects
	if u.tables == nil {
		u.tables = map[*keyspace.Table]keyspace.Table{}
	}
	u.journal, u.messages, u.caches, u.garbage = e.mark(), e.outgoing.messages.Mark(), e.outgoing.caches.Len(), len(e.garbage)
	u.changes, u.expired, u.expiredParts = c.stats.Changes, c.stats.Expired, c.stats.ExpiredParts
	u.forwarded = len(e.outgoing.forwarded)
	u.blocks.Begin(c.mem)
	c.undo = u
}

func (u *undoLog) keepTable(t *keyspace.Table) {
	if _, kept := u.tables[t]; !kept {
		u.tables[t] = *t
	}
}

// replaceDB is the keyspace's Replace, in a form that can be taken back.
func (c *Call) replaceDB(index int, db *keyspace.DB) *keyspace.DB {
	c.engine.awaitAllReaders()
	old := c.engine.keyspace.Replace(index, db)
	if c.undo != nil {
		c.undo.dbs = append(c.undo.dbs, snapshotDB{index, old})
	}
	return old
}

func (u *undoLog) deferAlert(key keyName) {
	if _, known := u.alerts[key]; !known {
		if u.alerts == nil {
			u.alerts = map[keyName]struct{}{}
		}
		u.alerts[key], u.order = struct{}{}, append(u.order, key)
	}
}

func (u *undoLog) commit(c *Call) {
	c.undo = nil
	u.blocks.Commit()
	for _, key := range u.order {
		c.alert(c.need(keyspace.ShardOf(c.engine.keyspace.Hash([]byte(key.name)))), key)
	}
	u.reset()
}

func (u *undoLog) rollBack(c *Call) {
	c.undo = nil
	for _, r := range u.classes {
		r.table.Reclassify(r.hash, r.to, r.from)
	}
	for t, kept := range u.tables {
		*t = kept
	}
	for _, db := range slices.Backward(u.dbs) {
		c.engine.keyspace.Replace(db.index, db.DB)
	}
	u.blocks.Rollback()
	for _, undo := range slices.Backward(u.others) {
		undo()
	}
	c.changes.rewind(u.dbs)
	e := &c.effects
	e.rewind(u.journal)
	e.outgoing.messages.Rewind(u.messages)
	e.outgoing.caches.Truncate(u.caches)
	e.garbage, e.outgoing.forwarded = e.garbage[:u.garbage], e.outgoing.forwarded[:u.forwarded]
	// What has been flushed to the totals meanwhile stays counted.
	c.stats.Changes, c.stats.Expired = min(c.stats.Changes, u.changes), min(c.stats.Expired, u.expired)
	c.stats.ExpiredParts = min(c.stats.ExpiredParts, u.expiredParts)
	u.reset()
}

func (u *undoLog) reset() {
	const keptTables = 8
	if len(u.tables) > keptTables {
		u.tables = nil
	}
	clear(u.tables)
	clear(u.classes)
	if u.classes = u.classes[:0]; cap(u.classes) > keptItems {
		u.classes = nil
	}
	u.dbs, u.alerts, u.order, u.others = nil, nil, nil, nil
}

// journalMark is a place between two entries of a step.
type journalMark struct {
	bytes, entries, lastDB int
	commanded              bool
}

func (j *journalBuffer) mark() journalMark {
	j.endEntry()
	return journalMark{j.out.Len(), j.entries, j.lastDB, j.commanded}
}

// rewind drops the entries after a mark.
func (j *journalBuffer) rewind(m journalMark) {
	j.out.Truncate(m.bytes)
	j.current.args, j.entries, j.lastDB, j.commanded = 0, m.entries, m.lastDB, m.commanded
}
