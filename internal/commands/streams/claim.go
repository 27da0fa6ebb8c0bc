package streams

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errClaimMinIdle = resp.Error("ERR Invalid min-idle-time argument for XCLAIM")
	errClaimIdle    = resp.Error("ERR Invalid IDLE option argument for XCLAIM")
	errClaimTime    = resp.Error("ERR Invalid TIME option argument for XCLAIM")
	errClaimRetries = resp.Error("ERR Invalid RETRYCOUNT option argument for XCLAIM")
	errAutoMinIdle  = resp.Error("ERR Invalid min-idle-time argument for XAUTOCLAIM")
	errAutoCount    = resp.Error("ERR COUNT must be > 0")

	defaultAutoCount = 100
	maxAutoCount     = math.MaxInt64 / 16
	// XAUTOCLAIM looks at this many pending entries for each that it may claim.
	autoAttempts = 10
)

// claiming says how XCLAIM and XAUTOCLAIM hand entries over.
type claiming struct {
	minIdle int64
	at      int64 // the time of delivery
	retries int64 // the count of deliveries, unless it is negative
	justID  bool

	force bool
	last  stream.ID
}

func anyInt(p *engine.Parser, err error) int64 { return p.IntOr(math.MinInt64, math.MaxInt64, err) }

// claim hands the consumer a pending entry, on which the iterator is, and writes it.
func (r *reader) claim(o *claiming, p stream.Pending, it *stream.Iter) {
	if o.justID {
		writeID(&r.c.Reply, p.ID)
	} else {
		writeEntry(&r.c.Reply, it, 0)
		p.Count = oneMore(p.Count)
	}
	if o.retries >= 0 {
		p.Count = o.retries
	}
	r.take(p.ID, o.at, p.Count)
	r.Active = r.c.Now()
	r.c.Changed()
}

func (o *claiming) parseOptions(p *engine.Parser, now int64) {
	for p.More() {
		switch {
		case p.Word("FORCE"):
			o.force = true
		case p.Word("JUSTID"):
			o.justID = true
		case p.Option("IDLE"):
			o.at = now - anyInt(p, errClaimIdle)
		case p.Option("TIME"):
			o.at = anyInt(p, errClaimTime)
		case p.Option("RETRYCOUNT"):
			o.retries = anyInt(p, errClaimRetries)
		case p.Option("LASTID"):
			o.last = takeID(p)
		default:
			p.Fail(resp.Errorf("Unrecognized XCLAIM option '%s'", quotable(p.Bytes())))
		}
	}
	// A time that cannot be right comes from a client's clock, which is no reason to fail.
	if o.at < 0 || o.at > now {
		o.at = now
	}
}

func xclaim(c *engine.Call) error {
	k, g, err := existingGroup(c, engine.ForReading|engine.ForWriting)
	if err != nil {
		return err
	}
	var buf idBuffer
	p, ids := c.Parse(4), buf.parseLeading(c.Args[5:])
	o := claiming{minIdle: anyInt(&p, errClaimMinIdle), at: c.Now(), retries: -1}
	p.Take(len(ids))
	if o.parseOptions(&p, c.Now()); p.Err() != nil {
		return p.Err()
	}
	r := reader{c: c, key: k, groupName: c.Args[2], group: g}
	if r.join(c.Args[3]); g.Last().Less(o.last) {
		g.SetLast(o.last, g.EntriesRead())
		r.journalPosition()
		c.Changed()
	}
	var it stream.Iter
	mark, n := c.Reply.Begin(), 0
	for _, id := range ids {
		pending, found := g.Find(id)
		if !found {
			pending.Count = 1
		}
		if !it.Find(g.Stream(), id) {
			r.drop(id)
		} else if (found || o.force) && isIdle(pending, c.Now(), o.minIdle) && c.CheckReply(int(mark)) == nil {
			r.claim(&o, pending, &it)
			n++
		}
	}
	if c.Reply.EndArray(mark, n); n > 0 {
		k.Wake() // a blocked reader may be able to claim these sooner than its alarm says
	}
	return nil
}

func xautoclaim(c *engine.Call) error {
	p := c.Parse(4)
	o := claiming{minIdle: anyInt(&p, errAutoMinIdle), at: c.Now(), retries: -1}
	start, count := parseStart(&p, p.Bytes()), int64(defaultAutoCount)
	for p.More() {
		if p.Option("COUNT") {
			count = p.IntOr(1, maxAutoCount, errAutoCount)
		} else {
			o.justID = true
			p.Require(p.Word("JUSTID"), engine.ErrSyntax)
		}
	}
	if err := p.Err(); err != nil {
		return err
	}
	k, g, err := existingGroup(c, engine.ForReading|engine.ForWriting)
	if err != nil {
		return err
	}
	r := reader{c: c, key: k, groupName: c.Args[2], group: g}
	r.join(c.Args[3])
	var buf [16]stream.Pending
	var goneBuf idBuffer
	idle, gone, next := scanPending(g, start, count, buf[:0], goneBuf[:0], func(p stream.Pending) bool { return isIdle(p, c.Now(), o.minIdle) })
	c.Reply.Array(3)
	writeID(&c.Reply, next)
	c.Reply.Array(len(idle))
	var it stream.Iter
	for _, p := range idle {
		it.Seek(g.Stream(), p.ID)
		r.claim(&o, p, &it)
	}
	c.Reply.Array(len(gone))
	for _, id := range gone {
		r.drop(id)
		writeID(&c.Reply, id)
	}
	return nil
}

// scanPending appends up to count pending entries that are idle or gone from the stream. It also
// returns the ID at which to go on, or zero at the end.
func scanPending(g stream.Group, start stream.ID, count int64, idle []stream.Pending, gone []stream.ID,
	isIdle func(stream.Pending) bool) (_ []stream.Pending, _ []stream.ID, next stream.ID) {
	attempts := count * autoAttempts
	for p := range g.Pending(start) {
		if attempts--; attempts < 0 || int64(len(idle)+len(gone)) == count {
			next = p.ID
			break
		}
		if !g.Stream().Has(p.ID) {
			gone = append(gone, p.ID)
		} else if isIdle(p) {
			idle = append(idle, p)
		}
	}
	return idle, gone, next
}
