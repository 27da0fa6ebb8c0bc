package streams

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const unlimited = math.MaxInt

func xlen(c *engine.Call) error {
	k, s, err := open(c, 1, engine.ForReading)
	if err != nil || !k.Exists() {
		c.Reply.Int(0)
		return err
	}
	c.Reply.Count(s.Len())
	return nil
}

// prefetchRange starts loading the entries at the bound with which a range begins.
func prefetchRange(r *record.Record, bound []byte) {
	if id, ok := parseLimit(bytes.TrimPrefix(bound, []byte("(")), 0); ok && r.Kind() == stream.Type.Kind {
		stream.Open(r).Prefetch(id)
	}
}

func xrange(reverse bool) func(c *engine.Call) error {
	startAt, endAt, write := 2, 3, writeRange
	if reverse {
		startAt, endAt, write = 3, 2, writeRangeBackwards
	}
	return func(c *engine.Call) error {
		p := c.Parse(4)
		start, end, count := parseStart(&p, c.Args[startAt]), parseEnd(&p, c.Args[endAt]), unlimited
		for p.Option("COUNT") {
			count = int(p.Int())
		}
		if err := p.End(); err != nil {
			return err
		}
		k, s, err := open(c, 1, engine.ForReading)
		switch {
		case err != nil || !k.Exists():
			c.Reply.Array(0)
		case count <= 0:
			c.Reply.NullArray()
		default:
			write(&c.Reply, s, start, end, count)
		}
		return err
	}
}

// writeRange writes up to count entries from start to end as an array, and returns their number.
func writeRange(w *resp.Writer, s stream.Stream, start, end stream.ID, count int) (n int) {
	var it stream.Iter
	mark := w.Begin()
	for it.Seek(s, start); it.Valid() && !end.Less(it.ID()); it.Next() {
		writeEntry(w, &it, 0)
		if n++; n == count {
			break
		}
	}
	w.EndArray(mark, n)
	return n
}

func writeRangeBackwards(w *resp.Writer, s stream.Stream, start, end stream.ID, count int) (n int) {
	var it stream.Iter
	mark := w.Begin()
	for it.SeekBack(s, end); it.Valid() && !it.ID().Less(start); it.Prev() {
		writeEntry(w, &it, 0)
		if n++; n == count {
			break
		}
	}
	w.EndArray(mark, n)
	return n
}

// writeEntry writes an array of an entry's ID and fields, to which the caller adds extra replies.
func writeEntry(w *resp.Writer, it *stream.Iter, extra int) {
	w.Array(2 + extra)
	writeID(w, it.ID())
	fields := it.Fields()
	for w.Array(2 * fields.Left); fields.Left > 0; {
		name, value := fields.Next()
		w.Bulk(name)
		w.Bulk(value)
	}
}
