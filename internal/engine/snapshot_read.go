package engine

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/preserve"
	"github.com/sorrel-db/sorrel/internal/record"
)

// A RecordVisitor is shown one key of a snapshot, for reading and only during the call.
type RecordVisitor func(db int, r *record.Record, typ *record.Type) error

// snapshotReader is the state of Each.
type snapshotReader struct {
	*Snapshot
	visit  RecordVisitor
	view   *preserve.View
	record record.Record
	image  []byte
	live   record.Record
	images bytes.Buffer
	slicer *pace.Slicer
	err    error
}

// Each shows every key of the snapshot once, in no particular order and with no lock held,
// and ends the snapshot. After an error it shows no more. It rests on the slicer between
// keys, as visit should within a large value.
func (s *Snapshot) Each(slicer *pace.Slicer, visit RecordVisitor) error {
	r := &snapshotReader{Snapshot: s, visit: visit, view: s.blocks.View(), slicer: slicer}
	r.record.Mem = s.engine.arena.NewMem()
	r.record.Mem.View = r.view
	w := s.engine.Worker()
	// The walk goes on after an error, since the next snapshot needs all records in phase.
	for _, db := range s.dbs {
		r.walk(&w.call, db)
	}
	w.Release()
	size, err := s.captured.Size()
	r.fail(err)
	r.show(bufio.NewReaderSize(io.NewSectionReader(s.captured, 0, size), 64<<10))
	s.end()
	return r.err
}

func (r *snapshotReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// walk captures and shows the records that no writer has captured, a segment at a time.
func (r *snapshotReader) walk(c *Call, db snapshotDB) {
	for cursor, more := keyspace.Cursor(0), r.only == nil; more; more = cursor != 0 {
		r.step(c, db, cursor.Shard(), func(t *keyspace.Table) {
			c.addresses, cursor = t.Scan(c.mem, cursor, math.MaxInt, c.addresses[:0])
		})
	}
	for _, slot := range r.only {
		for cursor, more := keyspace.SlotCursor(slot), true; more; {
			r.step(c, db, cursor.Shard(), func(t *keyspace.Table) {
				c.addresses, cursor, more = t.ScanSlot(c.mem, cursor, math.MaxInt, c.addresses[:0])
			})
		}
	}
}

// step captures and shows the records whose addresses scan leaves in the call.
func (r *snapshotReader) step(c *Call, db snapshotDB, i uint8, scan func(t *keyspace.Table)) {
	e, live := r.engine, &r.live
	live.Mem = c.mem
	e.shards[i].Lock()
	scan(&db.DB[i])
	phases := e.phases[i]
	for _, address := range c.addresses {
		live.Open(address)
		phase := phases != 0
		if phase && ^phases != 0 { // the shard's slots differ
			phase = e.phases.has(e.keyspace.Hash(live.Key()))
		}
		if live.Phase() != phase {
			header := r.capture(c, db.index, live)
			r.images.Write(header[:])
			r.images.Write(live.Image())
		}
	}
	e.shards[i].Unlock()
	r.show(&r.images)
	r.slicer.Rest()
	r.images.Reset()
}

// show visits a sequence of captured records.
func (r *snapshotReader) show(images io.Reader) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case preserve.Lost:
			r.fail(cause.Err)
		default:
			panic(cause)
		}
	}()
	header := new(imageHeader)
	for n := 1; r.err == nil; n++ {
		if _, err := io.ReadFull(images, header[:]); err != nil {
			if !errors.Is(err, io.EOF) {
				r.fail(err)
			}
			return
		}
		r.image = slices.Grow(r.image[:0], header.length())[:header.length()]
		if _, r.err = io.ReadFull(images, r.image); r.err == nil {
			r.record.OpenImage(r.image)
			r.err = r.visit(header.db(), &r.record, r.engine.types[r.record.Kind()])
		}
		if header.watched() && r.err == nil {
			r.watch(r.engine.keyspace.Hash(r.record.Key())).Add(-1)
			r.view.Forget()
		}
		if header.watched() || n%64 == 0 {
			r.slicer.Rest()
		}
	}
}

func (s *Snapshot) end() {
	s.engine.Exclusively(func(*Call) { s.engine.snapshot = nil })
	close(s.over)
	s.captured.Close()
	s.blocks.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.engine.reclaimer.add(s.held, 0)
	for _, g := range s.held {
		s.engine.memory.pardon(-g.bytes)
	}
}
