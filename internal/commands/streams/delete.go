package streams

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	errIDCount    = resp.Error("ERR Number of IDs must be a positive integer")
	errIDsMissing = resp.Error("ERR The `numids` parameter must match the number of arguments")
	errNoIDs      = resp.Error("ERR IDS option is required")

	// What XDELEX and XACKDEL answer for each ID.
	notFound   = -1
	deleted    = 1
	referenced = 2
)

func xdel(c *engine.Call) error {
	k, s, err := open(c, 1, engine.ForWriting)
	if err != nil || !k.Exists() {
		c.Reply.Int(0)
		return err
	}
	var buf idBuffer
	ids, err := buf.parse(c.Args[2:])
	length := s.Len()
	for _, id := range ids {
		s.Delete(id)
	}
	noteDeletions(k, s, length)
	c.Reply.Count(length - s.Len())
	return err
}

// noteDeletions says what changed if the stream has fewer entries than it had.
func noteDeletions(k *engine.Key, s stream.Stream, had int) {
	if s.Len() < had {
		k.Changed(config.EventStream, "xdel")
	}
}

// parseDeletion reads the options of XDELEX and XACKDEL.
func parseDeletion(p engine.Parser) (policy stream.Policy, ids [][]byte, err error) {
	var o policyOption
	for p.More() {
		if p.Option("IDS") {
			ids = takeCounted(&p, errIDCount, errIDsMissing)
		} else {
			p.Require(o.option(&p), engine.ErrSyntax)
		}
	}
	p.Require(ids != nil, errNoIDs)
	return o.policy, ids, p.Err()
}

// takeCounted takes a positive number and then as many arguments.
func takeCounted(p *engine.Parser, errCount, errMissing error) [][]byte {
	n := int(p.IntOr(1, math.MaxInt, errCount))
	p.Require(n <= p.Left(), errMissing)
	return p.Take(n)
}

func writeNotFound(w *resp.Writer, n int) {
	for w.Array(n); n > 0; n-- {
		w.Int(notFound)
	}
}

func xdelex(c *engine.Call) error {
	k, s, err := open(c, 1, engine.ForWriting)
	if err != nil {
		return err
	}
	policy, args, err := parseDeletion(c.Parse(2))
	if err != nil || !k.Exists() {
		writeNotFound(&c.Reply, len(args))
		return err
	}
	var buf idBuffer
	ids, err := buf.parse(args)
	if err != nil {
		return err
	}
	length, pending := s.Len(), pendingUnder(s, policy)
	c.Reply.Array(len(ids))
	for _, id := range ids {
		switch {
		case !s.Release(id, policy):
			c.Reply.Int(referenced)
		case s.Delete(id):
			c.Reply.Int(deleted)
		default:
			c.Reply.Int(notFound)
		}
	}
	if noteDeletions(k, s, length); pendingUnder(s, policy) < pending {
		c.Changed()
	}
	return nil
}

// pendingUnder counts the pending entries of all groups, if the policy can remove any.
func pendingUnder(s stream.Stream, policy stream.Policy) (n int) {
	if policy == stream.DeleteRefs {
		for _, g := range s.Groups() {
			n += g.PendingCount()
		}
	}
	return n
}

func xackdel(c *engine.Call) error {
	k, g, found, err := openGroup(c, engine.ForReading|engine.ForWriting)
	if err != nil {
		return err
	}
	policy, args, err := parseDeletion(c.Parse(3))
	if err != nil || !found {
		writeNotFound(&c.Reply, len(args))
		return err
	}
	var buf idBuffer
	ids, err := buf.parse(args)
	if err != nil {
		return err
	}
	s := g.Stream()
	length, pending := s.Len(), g.PendingCount()
	c.Reply.Array(len(ids))
	for _, id := range ids {
		switch {
		case !g.Ack(id):
			c.Reply.Int(notFound)
		case !s.Release(id, policy):
			c.Reply.Int(referenced)
		default:
			s.Delete(id)
			c.Reply.Int(deleted)
		}
	}
	if noteDeletions(k, s, length); g.PendingCount() < pending {
		c.Changed()
	}
	return nil
}
