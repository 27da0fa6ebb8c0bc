package zsets

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

// order is the end of a set from which a command counts or takes.
type order bool

const (
	lowestFirst  order = false
	highestFirst order = true
)

// layout is the shape of a list of members in a reply.
type layout uint8

const (
	membersOnly layout = iota
	flat               // each member is followed by its score
	nested             // each member is in an array with its score
)

func layoutFor(c *engine.Call, withScores bool) layout {
	switch {
	case !withScores:
		return membersOnly
	case c.Reply.RESP3:
		return nested
	}
	return flat
}

// begin starts a list of n members.
func (l layout) begin(c *engine.Call, n int) {
	if l == flat {
		n *= 2
	}
	c.Reply.Array(n)
}

func (l layout) write(c *engine.Call, member []byte, score float64) {
	if l == nested {
		c.Reply.Array(2)
	}
	if c.Reply.Bulk(member); l != membersOnly {
		c.Reply.Double(score)
	}
}

// writeSpan writes the members of a span, but does not begin their list.
func (l layout) writeSpan(c *engine.Call, k *engine.Key, span zset.Span, o order) {
	zset.Each(&k.Record, span, bool(o), func(member []byte, score float64) { l.write(c, member, score) })
}
