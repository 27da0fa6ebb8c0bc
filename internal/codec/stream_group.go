package codec

import (
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

func encodeGroup(w *rdb.Writer, g stream.Group, rdbType byte) {
	if writeID(w, g.Last()); rdbType >= typeStreamWithMarks {
		w.Length(uint64(g.EntriesRead()))
	}
	w.Count(g.PendingCount())
	for p := range g.Pending(stream.ID{}) {
		writeRawID(w, p.ID)
		w.Int64(p.Time)
		w.Length(uint64(p.Count))
	}
	w.Count(g.ConsumerCount())
	for consumer := range g.Consumers() {
		w.Text(consumer.Name)
		if w.Int64(consumer.Seen); rdbType >= typeStreamWithActive {
			w.Int64(consumer.Active)
		}
		w.Count(g.OwnedCount(consumer.Owner))
		for id := range g.OwnedIDs(consumer.Owner, stream.ID{}) {
			writeRawID(w, id)
		}
	}
	if rdbType >= typeStreamWithRelease {
		w.Count(g.ReleasedCount())
		for id := range g.Released() {
			writeRawID(w, id)
		}
	}
}

// unclaimed holds a group's pending entries until their owners, which come later, are read.
type unclaimed map[stream.ID]stream.Delivery

// claim reads a list of IDs, and makes them pending for an owner.
func (u unclaimed) claim(in *rdb.Reader, g stream.Group, owner stream.Owner) {
	in.Repeat(func() {
		id := readRawID(in)
		delivery, found := u[id]
		if !in.Require(found, "an entry that is not pending has an owner, or one has two") {
			return
		}
		if delivery.Owner = owner; owner == stream.Nobody {
			delivery.Time = 0
		}
		g.Put(stream.Pending{ID: id, Delivery: delivery})
		delete(u, id)
	})
}

func decodeGroup(in *rdb.Reader, s stream.Stream, rdbType byte) {
	g, created := s.CreateGroup(in.Text())
	last := readID(in)
	entriesRead := s.EstimateRead(last) // the oldest type does not store it
	if rdbType >= typeStreamWithMarks {
		entriesRead = int64(in.Length())
	}
	in.Require(created, "a stream has a group twice")
	if !in.Require(entriesRead >= stream.Unknown, "a group has read a negative number of entries") {
		return
	}
	g.SetLast(last, entriesRead)
	pending := unclaimed{}
	in.Repeat(func() {
		id, before := readRawID(in), len(pending)
		pending[id] = stream.Delivery{Time: max(in.Int64(), 0), Count: int64(in.Length())}
		in.Require(len(pending) > before && !id.IsZero(), "an entry is pending twice, or has the zero ID")
	})
	in.Repeat(func() {
		name, seen := in.Text(), in.Int64()
		consumer, created := g.EnsureConsumer(name, seen)
		if consumer.Active = seen; rdbType >= typeStreamWithActive {
			consumer.Active = in.Int64()
		}
		in.Require(created, "a group has a consumer twice")
		pending.claim(in, g, consumer.Owner)
	})
	if rdbType >= typeStreamWithRelease {
		pending.claim(in, g, stream.Nobody)
	}
	in.Require(len(pending) == 0, "a pending entry has no owner")
}

func skipGroup(in *rdb.Reader, rdbType byte) {
	skipIDs := func() { in.Skip(in.Count() * rawIDSize) }
	in.SkipText()
	if readID(in); rdbType >= typeStreamWithMarks {
		in.Length()
	}
	in.Repeat(func() {
		in.Skip(rawIDSize + 8)
		in.Length()
	})
	in.Repeat(func() {
		in.SkipText()
		if in.Int64(); rdbType >= typeStreamWithActive {
			in.Int64()
		}
		skipIDs()
	})
	if rdbType >= typeStreamWithRelease {
		skipIDs()
	}
}

func digestGroup(d *digester, g stream.Group) {
	d.id(g.Last())
	d.mix(uint64(g.EntriesRead()), uint64(g.ConsumerCount()))
	for p := range g.Pending(stream.ID{}) {
		d.id(p.ID)
		d.number(uint64(p.Count))
	}
	for consumer := range g.Consumers() {
		d.text(consumer.Name)
		for p := range g.Owned(consumer.Owner, stream.ID{}) {
			d.id(p.ID)
		}
	}
	for id := range g.Released() {
		d.id(id)
	}
}
