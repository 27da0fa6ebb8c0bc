// Package scan holds the options and the reply that SCAN, HSCAN, SSCAN and ZSCAN share.
package scan

import (
	"math"
	"slices"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errCursor   = resp.Error("ERR invalid cursor")
	errNoValues = resp.Error("ERR NOVALUES option can only be used in HSCAN")
)

// Cursor reads a cursor. Redis does that before it opens the key, and reads the options after.
func Cursor(arg []byte) (uint64, error) {
	cursor, err := strconv.ParseUint(string(arg), 10, 64)
	if err != nil {
		return 0, errCursor
	}
	return cursor, nil
}

// Extra is an option that only one of the commands has.
type Extra uint8

// The extra options.
const (
	None Extra = iota
	Type
	NoValues
)

// Options are what a scan is asked for.
type Options struct {
	Count    int
	Type     []byte // nil for any
	NoValues bool
	pattern  []byte // nil for all
}

// Parse reads the options from an index of the arguments on.
func Parse(c *engine.Call, from int, extra Extra) (Options, error) {
	o, p := Options{Count: 10}, c.Parse(from)
	for p.More() {
		switch {
		case p.Option("COUNT"):
			o.Count = int(min(p.Int(), math.MaxInt32))
			p.Require(o.Count > 0, engine.ErrSyntax)
		case p.Option("MATCH"):
			o.pattern = p.Bytes()
		case extra == Type && p.Option("TYPE"):
			o.Type = p.Bytes()
		case p.Word("NOVALUES"):
			o.NoValues = true
			p.Require(extra == NoValues, errNoValues)
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	return o, p.Err()
}

// Matches reports whether a name fits the MATCH pattern.
func (o *Options) Matches(name []byte) bool { return o.pattern == nil || glob.Match(o.pattern, name) }

// Begin starts a reply, whose items the caller then writes.
func Begin(c *engine.Call) resp.Mark {
	c.Reply.Array(2)
	return c.Reply.Begin()
}

// End completes a reply of n items.
func End(c *engine.Call, mark resp.Mark, n int, next uint64) {
	c.Reply.EndArray(mark, n)
	var buf [number.MaxIntLen + 8]byte
	cursor := resp.Writer{Buf: buf[:0]}
	cursor.BulkInt(int64(next))
	c.Reply.Buf = slices.Insert(c.Reply.Buf, int(mark), cursor.Buf...)
}
