package streams

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errNoGroupOption = resp.Error("ERR Missing GROUP option for XREADGROUP")
	errNewOutside    = resp.Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	errIdleInteger   = resp.Error("ERR min-idle-time is not an integer or out of range")
	errIdleNegative  = resp.Error("ERR min-idle-time must be a positive integer")
)

// findStreams locates the keys of XREAD and XREADGROUP. It steps over the options' values, as a
// group or consumer may be called STREAMS.
func findStreams(args [][]byte, places []engine.KeyPlace) []engine.KeyPlace {
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case engine.Is(arg, "STREAMS"):
			for j := range (len(args) - i - 1) / 2 {
				places = append(places, engine.KeyPlace{Index: int32(i + 1 + j), Flags: engine.RO | engine.Access})
			}
			return places
		case engine.Is(arg, "GROUP"):
			i += 2
		case !engine.Is(arg, "NOACK"):
			i++
		}
	}
	return places
}

// reading is a parsed XREAD or XREADGROUP.
type reading struct {
	from, streams int // the run of arguments that are keys, which as many IDs follow
	count         int
	blocks        bool
	timeoutMs     int64

	group, consumer []byte
	hasGroup        bool
	noAck, claims   bool
	minIdle         int64
}

func (r *reading) parse(c *engine.Call, grouped bool) error {
	p := c.Parse(1)
	for r.from == 0 && p.Err() == nil {
		switch {
		case p.Option("STREAMS"):
			r.from, r.streams = p.Index(), p.Left()/2
		case p.Option("COUNT"):
			r.count = int(p.Int())
		case p.Option("BLOCK"):
			r.blocks, r.timeoutMs = true, p.TimeoutMillis(c.Now())
		default:
			if option := r.groupOption(&p); !grouped && option != "" {
				return resp.Errorf("The %s option is only supported by XREADGROUP. You called XREAD instead.", option)
			}
		}
	}
	if r.count <= 0 {
		r.count = unlimited
	}
	if p.Left()%2 != 0 {
		choices := "an ID, '+', or '$'"
		if grouped {
			choices = "an ID or '>'"
		}
		return resp.Errorf("Unbalanced '%s' list of streams: for each stream key %s must be specified.", c.Command().Name, choices)
	}
	p.Require(r.hasGroup == grouped, errNoGroupOption)
	return p.Err()
}

// groupOption takes an option of XREADGROUP and returns its name.
func (r *reading) groupOption(p *engine.Parser) string {
	switch {
	case p.Left() > 2 && p.Word("GROUP"):
		r.hasGroup, r.group, r.consumer = true, p.Bytes(), p.Bytes()
		return "GROUP"
	case p.Word("NOACK"):
		r.noAck = true
		return "NOACK"
	case p.Option("CLAIM"):
		r.claims, r.minIdle = true, p.IntOr(math.MinInt64, math.MaxInt64, errIdleInteger)
		p.Require(r.minIdle >= 0, errIdleNegative)
		return "CLAIM"
	}
	p.Fail(engine.ErrSyntax)
	return ""
}

// streamsReply is the reply to a read: the streams that have something, each with its entries.
type streamsReply struct {
	w       *resp.Writer
	mark    resp.Mark
	streams int
	start   int // of the stream that is being written
}

func (r *streamsReply) begin(name []byte) {
	if r.start = r.w.Len(); !r.w.RESP3 {
		r.w.Array(2)
	}
	r.w.Bulk(name)
}

func (r *streamsReply) end(keep bool) {
	if keep {
		r.streams++
	} else {
		r.w.Truncate(r.start)
	}
}

// finish completes the reply, or reports that the command is to block instead.
func (r *reading) finish(c *engine.Call, reply *streamsReply) (block bool) {
	switch {
	case reply.streams == 0:
		c.Reply.Truncate(int(reply.mark))
		c.Reply.NullArray()
		return r.blocks && c.CanBlock()
	case c.Reply.RESP3:
		c.Reply.EndMap(reply.mark, reply.streams)
	default:
		c.Reply.EndArray(reply.mark, reply.streams)
	}
	return false
}

func (r *reading) block(c *engine.Call) error {
	return c.Block(engine.Wait{From: r.from, Count: r.streams, Type: stream.Type, OnLoss: r.hasGroup, TimeoutMs: r.timeoutMs})
}

func xread(c *engine.Call) error {
	var r reading
	if err := r.parse(c, false); err != nil {
		return err
	}
	ids := c.Args[r.from+r.streams:]
	reply := streamsReply{w: &c.Reply, mark: c.Reply.Begin()}
	var buf idBuffer
	positions := buf[:0]
	for i, arg := range ids {
		k, s, err := open(c, r.from+i, engine.ForReading)
		if err != nil {
			return err
		}
		after, err := readPosition(k, s, arg)
		if err == nil {
			err = c.CheckReply(int(reply.mark))
		}
		if err != nil {
			return err
		}
		if start, ok := after.Next(); ok && k.Exists() {
			reply.begin(k.Name)
			reply.end(writeRange(&c.Reply, s, start, stream.MaxID(), r.count) > 0)
		}
		positions = append(positions, after)
		k.Close()
	}
	if !r.finish(c, &reply) {
		return nil
	}
	for i, after := range positions {
		if isChar(ids[i], '$') {
			ids[i] = after.Append(nil)
		}
	}
	return r.block(c)
}

// readPosition returns the ID after which XREAD reads.
func readPosition(k *engine.Key, s stream.Stream, arg []byte) (after stream.ID, err error) {
	switch {
	case isChar(arg, '>'):
		return after, errNewOutside
	case !isChar(arg, '$') && !isChar(arg, '+'):
		var ok bool
		if after, ok = parseID(arg, 0); !ok {
			return after, errID
		}
	case k.Exists() && isChar(arg, '$'):
		after = s.Marks().Last
	case k.Exists() && s.Len() > 0:
		after, _ = newest(s).Prev()
	}
	return after, nil
}
