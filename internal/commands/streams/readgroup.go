package streams

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

// source is one of the streams that XREADGROUP reads.
type source struct {
	key   *engine.Key
	group stream.Group
	after stream.ID // the greatest ID stands for ">"
}

func xreadgroup(c *engine.Call) error {
	var r reading
	if err := r.parse(c, true); err != nil {
		return err
	}
	var buf [4]source
	sources := buf[:0]
	for i := range r.streams {
		src, err := r.openSource(c, i)
		if err != nil {
			return err
		}
		sources = append(sources, src)
	}
	reply := streamsReply{w: &c.Reply, mark: c.Reply.Begin()}
	for _, src := range sources {
		// Whatever is left for a later command is still new, or still pending.
		if c.CheckReply(int(reply.mark)) != nil {
			break
		}
		in := reader{c: c, key: src.key, groupName: r.group, group: src.group}
		in.join(r.consumer)
		reply.begin(src.key.Name)
		mark := c.Reply.Begin()
		var n int
		start, history := src.after.Next()
		if history {
			n = in.readHistory(start, r.count)
		} else {
			n = in.readFresh(&r)
		}
		c.Reply.EndArray(mark, n)
		reply.end(history || n > 0)
	}
	if !r.finish(c, &reply) {
		return nil
	}
	return r.block(c)
}

func (r *reading) openSource(c *engine.Call, i int) (source, error) {
	k, s, err := open(c, r.from+i, engine.ForReading|engine.ForWriting)
	if err != nil {
		return source{}, err
	}
	src, ok := source{key: k, after: stream.MaxID()}, k.Exists()
	if ok {
		src.group, ok = s.Group(r.group)
	}
	switch arg := c.Args[r.from+r.streams+i]; {
	case !ok:
		err = noKeyOrGroup(k.Name, r.group, " in XREADGROUP with GROUP option")
	case isChar(arg, '$') || isChar(arg, '+'):
		err = resp.Errorf("The %s ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer "+
			"by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", arg)
	case !isChar(arg, '>'):
		if src.after, ok = parseID(arg, 0); !ok {
			err = errID
		}
	}
	return src, err
}

// readHistory delivers the consumer's own pending entries again, and returns their number.
func (r *reader) readHistory(start stream.ID, count int) (n int) {
	var it stream.Iter
	w := &r.c.Reply
	for p := range r.group.Owned(r.Owner, start) {
		if it.Find(r.group.Stream(), p.ID) {
			writeEntry(w, &it, 0)
			r.take(p.ID, r.c.Now(), oneMore(p.Count))
		} else {
			w.Array(2)
			writeID(w, p.ID)
			w.NullArray()
		}
		if n++; n == count {
			break
		}
	}
	return n
}

// readFresh delivers what ">" asks for, and returns the number of entries.
func (r *reader) readFresh(o *reading) (n int) {
	if o.claims {
		n = r.readIdle(o)
	}
	if n < o.count {
		n += r.readNew(o, o.count-n)
	}
	if n > 0 {
		r.c.Changed()
	}
	return n
}

// readIdle claims the entries that have been pending the longest. If there are none yet and the
// command may block, it sets an alarm for when the next has waited long enough.
func (r *reader) readIdle(o *reading) int {
	var buf [16]stream.Pending
	var it stream.Iter
	s, now := r.group.Stream(), r.c.Now()
	idle, younger := r.group.Idle(buf[:0], now-o.minIdle, o.count)
	for _, p := range idle {
		it.Seek(s, p.ID)
		writeEntry(&r.c.Reply, &it, 2)
		r.c.Reply.Int(now - p.Time)
		r.c.Reply.Int(p.Count)
		r.take(p.ID, now, oneMore(p.Count))
		r.Active = now
	}
	if len(idle) == 0 && o.blocks && !younger.ID.IsZero() && o.minIdle < math.MaxInt64-younger.Time {
		s.SetAlarm(younger.Time + o.minIdle)
		r.key.Schedule(s.Due())
	}
	return len(idle)
}

// readNew delivers up to count entries that the group has not had.
func (r *reader) readNew(o *reading, count int) (n int) {
	start, ok := r.group.Last().Next()
	if !ok {
		return 0
	}
	var it stream.Iter
	w, now := &r.c.Reply, r.c.Now()
	for it.Seek(r.group.Stream(), start); it.Valid(); it.Next() {
		if o.claims {
			writeEntry(w, &it, 2)
			w.Int(0)
			w.Int(0)
		} else {
			writeEntry(w, &it, 0)
		}
		if r.group.Advance(it.ID()); !o.noAck {
			r.take(it.ID(), now, 1)
			r.Active = now
		}
		if n++; n == count {
			break
		}
	}
	if n > 0 {
		r.journalPosition()
	}
	return n
}
