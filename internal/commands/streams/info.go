package streams

import (
	"iter"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

// defaultInfoCount is how many entries of each list XINFO STREAM FULL shows.
const defaultInfoCount = 10

// report writes the named values of XINFO's maps.
type report struct{ *resp.Writer }

func (r report) field(name string) *resp.Writer {
	r.BulkString(name)
	return r.Writer
}

func (r report) id(name string, id stream.ID) { writeID(r.field(name), id) }

func (r report) optional(name string, n int64, known bool) {
	if r.field(name); known {
		r.Int(n)
	} else {
		r.Null()
	}
}

func (r report) entry(name string, it *stream.Iter) {
	if r.field(name); it.Valid() {
		writeEntry(r.Writer, it, 0)
	} else {
		r.Null()
	}
}

func infoStream(c *engine.Call) error {
	_, s, err := existing(c, 2, engine.ForReading)
	if err != nil {
		return err
	}
	p, count := c.Parse(3), defaultInfoCount
	full := p.Word("FULL")
	if full && p.Left() == 2 && p.Word("COUNT") {
		count = int(p.Int())
	}
	r := report{&c.Reply}
	switch {
	case p.More():
		return subcommandSyntax(c, "XINFO")
	case p.Err() != nil:
		return p.Err()
	case !full:
		r.stream(s)
	case count < 0:
		r.fullStream(s, defaultInfoCount)
	case count == 0:
		r.fullStream(s, unlimited)
	default:
		r.fullStream(s, count)
	}
	return nil
}

// head starts a stream's map, which is to have more fields than these.
func (r report) head(s stream.Stream, more int) {
	marks, dedup := s.Marks(), s.Dedup()
	r.Map(13 + more)
	r.field("length").Count(s.Len())
	// There is no radix tree: these count the blocks, and the blocks with the root.
	r.field("radix-tree-keys").Count(s.Blocks())
	r.field("radix-tree-nodes").Count(s.Blocks() + 1)
	r.id("last-generated-id", marks.Last)
	r.id("max-deleted-entry-id", marks.MaxDeleted)
	r.field("entries-added").Int(int64(marks.Added))
	r.id("recorded-first-entry-id", s.First())
	r.field("idmp-duration").Int(int64(dedup.Seconds))
	r.field("idmp-maxsize").Int(int64(dedup.PerProducer))
	r.field("pids-tracked").Count(dedup.Producers)
	r.field("iids-tracked").Count(dedup.Receipts)
	r.field("iids-added").Int(int64(dedup.Added))
	r.field("iids-duplicates").Int(int64(dedup.Duplicates))
}

func (r report) stream(s stream.Stream) {
	r.head(s, 3)
	r.field("groups").Count(s.GroupCount())
	var it stream.Iter
	it.Seek(s, stream.ID{})
	r.entry("first-entry", &it)
	it.SeekBack(s, stream.MaxID())
	r.entry("last-entry", &it)
}

func (r report) fullStream(s stream.Stream, count int) {
	r.head(s, 2)
	writeRange(r.field("entries"), s, stream.ID{}, stream.MaxID(), count)
	r.field("groups").Array(s.GroupCount())
	for name, g := range s.Groups() {
		r.Map(8)
		r.field("name").Bulk(name)
		r.progress(g)
		r.field("pel-count").Count(g.PendingCount())
		r.field("nacked-count").Count(g.ReleasedCount())
		r.pending(g.Pending(stream.ID{}), min(count, g.PendingCount()), func(p stream.Pending) { writePending(r.Writer, g, p, p.Time) })
		r.field("consumers").Array(g.ConsumerCount())
		for consumer := range g.Consumers() {
			r.fullConsumer(g, consumer, count)
		}
	}
}

func (r report) fullConsumer(g stream.Group, consumer stream.Consumer, count int) {
	owned := g.OwnedCount(consumer.Owner)
	r.Map(5)
	r.field("name").Bulk(consumer.Name)
	r.field("seen-time").Int(consumer.Seen)
	r.field("active-time").Int(consumer.Active)
	r.field("pel-count").Count(owned)
	r.pending(g.Owned(consumer.Owner, stream.ID{}), min(count, owned), func(p stream.Pending) {
		r.Array(3)
		writeID(r.Writer, p.ID)
		r.Int(p.Time)
		r.Int(p.Count)
	})
}

// pending writes the first n of some pending entries.
func (r report) pending(entries iter.Seq[stream.Pending], n int, write func(stream.Pending)) {
	r.field("pending").Array(n)
	for p := range entries {
		if n--; n < 0 {
			break
		}
		write(p)
	}
}

func (r report) progress(g stream.Group) {
	r.id("last-delivered-id", g.Last())
	r.optional("entries-read", g.EntriesRead(), g.EntriesRead() != stream.Unknown)
	lag, known := g.Lag()
	r.optional("lag", lag, known)
}

func infoGroups(c *engine.Call) error {
	_, s, err := existing(c, 2, engine.ForReading)
	if err != nil {
		return err
	}
	r := report{&c.Reply}
	r.Array(s.GroupCount())
	for name, g := range s.Groups() {
		r.Map(6)
		r.field("name").Bulk(name)
		r.field("consumers").Count(g.ConsumerCount())
		r.field("pending").Count(g.PendingCount())
		r.progress(g)
	}
	return nil
}

func infoConsumers(c *engine.Call) error {
	_, s, err := existing(c, 2, engine.ForReading)
	if err != nil {
		return err
	}
	g, err := namedGroup(c, s)
	if err != nil {
		return err
	}
	r := report{&c.Reply}
	r.Array(g.ConsumerCount())
	for consumer := range g.Consumers() {
		inactive := int64(stream.Never)
		if consumer.Active != stream.Never {
			inactive = max(c.Now()-consumer.Active, 0)
		}
		r.Map(4)
		r.field("name").Bulk(consumer.Name)
		r.field("pending").Count(g.OwnedCount(consumer.Owner))
		r.field("idle").Int(max(c.Now()-consumer.Seen, 0))
		r.field("inactive").Int(inactive)
	}
	return nil
}
