package streams

import (
	"iter"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errNackMode       = resp.Error("ERR mode must be SILENT, FAIL, or FATAL")
	errNackCount      = resp.Error("ERR numids must be a positive integer")
	errNackIDsMissing = resp.Error("ERR number of IDs doesn't match numids")
	errNackNoIDs      = resp.Error("ERR syntax error, expected IDS keyword")
	errNackRetries    = resp.Error("ERR Invalid RETRYCOUNT value, must be >= 0")
)

func xack(c *engine.Call) error {
	_, g, found, err := openGroup(c, engine.ForReading|engine.ForWriting)
	if !found {
		c.Reply.Int(0)
		return err
	}
	var buf idBuffer
	ids, err := buf.parse(c.Args[3:])
	pending := g.PendingCount()
	for _, id := range ids {
		if g.Ack(id) {
			c.Changed()
		}
	}
	c.Reply.Count(pending - g.PendingCount())
	return err
}

// release is a parsed XNACK.
type release struct {
	ids     [][]byte
	force   bool
	refund  int64 // deliveries that no longer count
	retries int64 // the count of deliveries, unless it is negative
}

func (o *release) parse(p engine.Parser) error {
	switch o.retries = -1; {
	case p.Word("SILENT"):
		o.refund = 1
	case p.Word("FATAL"):
		o.retries = math.MaxInt64
	case !p.Word("FAIL"):
		return errNackMode
	}
	for p.More() {
		switch {
		case p.Option("IDS"):
			o.ids = takeCounted(&p, errNackCount, errNackIDsMissing)
		case p.Word("FORCE"):
			o.force = true
		case p.Option("RETRYCOUNT"):
			o.retries = p.Int()
			p.Require(o.retries >= 0, errNackRetries)
		default:
			p.Fail(resp.Errorf("Unrecognized XNACK option '%s'", quotable(p.Bytes())))
		}
	}
	p.Require(o.ids != nil, errNackNoIDs)
	return p.Err()
}

func xnack(c *engine.Call) error {
	k, g, err := existingGroup(c, engine.ForWriting)
	if err != nil {
		return err
	}
	var o release
	if err := o.parse(c.Parse(3)); err != nil {
		return err
	}
	var buf idBuffer
	ids, err := buf.parse(o.ids)
	n := 0
	for _, id := range ids {
		p, found := g.Find(id)
		if !found && (!o.force || !g.Stream().Has(id)) {
			continue
		}
		if p.Delivery = (stream.Delivery{Count: max(p.Count-o.refund, 0)}); o.retries >= 0 {
			p.Count = o.retries
		}
		g.Put(p)
		n++
	}
	if n > 0 {
		c.Changed()
		k.Wake()
	}
	c.Reply.Count(n)
	return err
}

// pendingQuery is XPENDING's long form.
type pendingQuery struct {
	minIdle    int64
	start, end stream.ID
	count      int64
	consumer   [][]byte // one name or none
}

func (q *pendingQuery) parse(p engine.Parser) error {
	p.Require(p.Left() >= 3 && p.Left() <= 6, engine.ErrSyntax)
	if p.Word("IDLE") {
		q.minIdle = p.Int()
	}
	bounds := p.Take(2)
	p.Require(p.More(), engine.ErrSyntax)
	if q.count = p.Int(); p.Err() == nil {
		q.start, q.end = parseStart(&p, bounds[0]), parseEnd(&p, bounds[1])
		q.consumer = p.Take(min(p.Left(), 1))
	}
	return p.Err()
}

func (q *pendingQuery) candidates(g stream.Group) iter.Seq[stream.Pending] {
	if len(q.consumer) == 0 {
		return g.Pending(q.start)
	}
	// No entry is listed under Nobody, which is what an unknown consumer comes to.
	consumer, _ := g.Consumer(q.consumer[0])
	return g.Owned(consumer.Owner, q.start)
}

func xpending(c *engine.Call) error {
	var q pendingQuery
	if len(c.Args) > 3 {
		if err := q.parse(c.Parse(3)); err != nil {
			return err
		}
	}
	_, g, err := existingGroup(c, engine.ForReading)
	if err != nil {
		return err
	}
	w := &c.Reply
	if len(c.Args) == 3 {
		writePendingSummary(w, g)
		return nil
	}
	mark, n := w.Begin(), 0
	for p := range q.candidates(g) {
		if int64(n) >= q.count || q.end.Less(p.ID) {
			break
		}
		if isIdle(p, c.Now(), q.minIdle) {
			idle := max(c.Now()-p.Time, 0)
			if p.Owner == stream.Nobody {
				idle = -1
			}
			writePending(w, g, p, idle)
			n++
		}
	}
	w.EndArray(mark, n)
	return nil
}

// writePending writes a pending entry with its owner's name and a time.
func writePending(w *resp.Writer, g stream.Group, p stream.Pending, ms int64) {
	w.Array(4)
	if writeID(w, p.ID); p.Owner == stream.Nobody {
		w.Bulk(nil)
	} else {
		w.Bulk(g.ConsumerOf(p.Owner).Name)
	}
	w.Int(ms)
	w.Int(p.Count)
}

func writePendingSummary(w *resp.Writer, g stream.Group) {
	w.Array(4)
	if w.Count(g.PendingCount()); g.PendingCount() == 0 {
		w.Null()
		w.Null()
		w.NullArray()
		return
	}
	first, last := g.PendingRange()
	writeID(w, first)
	writeID(w, last)
	mark, n := w.Begin(), 0
	for consumer := range g.Consumers() {
		if owned := g.OwnedCount(consumer.Owner); owned > 0 {
			w.Array(2)
			w.Bulk(consumer.Name)
			w.BulkInt(int64(owned))
			n++
		}
	}
	w.EndArray(mark, n)
}
