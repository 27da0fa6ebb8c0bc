// Package sketches has the commands of Redis's Bloom module. The server registers its families.
package sketches

import (
	"errors"
	"fmt"
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/sketch"
)

const (
	reads          = engine.ReadOnly
	grows          = engine.Write | engine.DenyOOM
	quick          = engine.ReadOnly | engine.Fast
	errExists      = resp.Error("ERR item exists")
	errNotFound    = resp.Error("ERR not found")
	errMemory      = resp.Error("ERR Insufficient memory to create filter")
	errUnknown     = resp.Error("Unknown argument received")
	errBadCapacity = resp.Error("Bad capacity")
	maxCapacity    = 1 << 30
	maxExpansion   = 32768
	chunkBytes     = 1 << 20
)

// family completes the rows. Unlike in Redis their keys say Access and Update, by which ACL tells
// reading from writing.
func family(typ *record.Type, group string, acl engine.Category, since string, rows ...engine.Command) engine.Family {
	for i := range rows {
		if rows[i].Since = since; rows[i].Flags&engine.Write != 0 {
			rows[i].Keys = append(engine.OneKey(1, engine.RW|engine.Update), rows[i].Keys...)
		} else {
			rows[i].Keys = engine.OneKey(1, engine.RO|engine.Access)
		}
	}
	return engine.Family{Group: group, Module: engine.BuiltIn{Name: "bf", Version: 80800}, ACL: acl, Type: typ, Commands: rows}
}

func row(name string, arity int, flags engine.Flags, run func(*engine.Call) error, syntax, summary string) engine.Command {
	return engine.Command{Name: name, Arity: arity, Flags: flags, Run: run, Syntax: syntax, Summary: summary}
}

func prefetching(cmd engine.Command) engine.Command {
	cmd.Element = 2
	return cmd
}

// on makes a handler that needs its first key to exist.
func on(typ *record.Type, missing error, run func(*engine.Call, *engine.Key) error) func(*engine.Call) error {
	return func(c *engine.Call) error {
		mode := engine.ForReading
		if c.Command().Flags&engine.Write != 0 {
			mode = engine.ForWriting
		}
		k := c.Open(1, mode)
		if !k.Is(typ) {
			return either(k.Exists(), engine.ErrWrongType, missing)
		}
		return run(c, k)
	}
}

func either(first bool, a, b error) error {
	if first {
		return a
	}
	return b
}

// vacant opens the first key, which must not exist.
func vacant(c *engine.Call, typ *record.Type) (*engine.Key, error) {
	k, err := c.Write(1, typ)
	return k, either(err == nil && k.Exists(), errExists, err)
}

func changed(k *engine.Key) { k.Changed(config.EventModule, k.Call().Command().Name) }

func done(k *engine.Key) error {
	changed(k)
	k.Call().Reply.OK()
	return nil
}

func wrongArity(c *engine.Call) error { return engine.WrongArity(c.Command()) }

// requireArity is p.Require, but words the error only if there is one.
func requireArity(c *engine.Call, p *engine.Parser, ok bool) {
	if !ok {
		p.Fail(wrongArity(c))
	}
}

// ranged takes an integer, with one error for a malformed one and another for one out of range.
func ranged(p *engine.Parser, low, high int64, malformed, outside error) int64 {
	n := p.IntOr(math.MinInt64, math.MaxInt64, malformed)
	p.Require(n >= low && n <= high, outside)
	return n
}

// atMost refuses a parameter above one of Sorrel's own limits.
func atMost(p *engine.Parser, name string, n, limit uint64) {
	if n > limit {
		p.Fail(resp.Error(fmt.Sprintf("%s must be at most %d", name, limit)))
	}
}

func field(c *engine.Call, name string, n uint64) {
	c.Reply.Status(name)
	c.Reply.Int(int64(n))
}

// exists answers for one item or several. A key of another type holds none.
func exists(typ *record.Type, has func(*record.Record, []byte) bool) func(*engine.Call) error {
	return func(c *engine.Call) error {
		k := c.Open(1, engine.ForReading)
		if c.Command().Arity < 0 {
			c.Reply.Array(len(c.Args) - 2)
		}
		for _, item := range c.Args[2:] {
			c.Reply.Bool(k.Is(typ) && has(&k.Record, item))
		}
		return nil
	}
}

// insertion is what the commands that add to a filter have in common.
type insertion struct {
	items          [][]byte
	many, noCreate bool
}

// options parses up to ITEMS. own takes one option of the filter's type, if it can.
func (in *insertion) options(c *engine.Call, own func(*engine.Parser) bool) error {
	p := c.Parse(2)
	for p.More() && !p.Word("ITEMS") {
		if p.Word("NOCREATE") {
			in.noCreate = true
		} else if !own(&p) {
			p.Fail(either(p.Left() == 1, wrongArity(c), errUnknown))
		}
	}
	in.many, in.items = true, p.Take(p.Left())
	requireArity(c, &p, len(in.items) > 0)
	return p.Err()
}

func growthError(err error, full resp.Error) resp.Error {
	if errors.Is(err, sketch.ErrFull) {
		return full
	}
	return errMemory
}

// replyChunk answers with the bytes from a position among all the parts, and the position after them plus one.
func replyChunk(c *engine.Call, r *record.Record, pos uint64) bool {
	a, off, ok := locate(r, pos)
	if ok {
		n := min(a.Size-off, chunkBytes)
		c.Scratch = c.Scratch[:0]
		for piece := range a.Pieces(r.Mem, off, off+n) {
			c.Scratch = append(c.Scratch, piece...)
		}
		c.Reply.Int(int64(pos + n + 1))
		c.Reply.Bulk(c.Scratch)
	}
	return ok
}

func locate(r *record.Record, pos uint64) (sketch.Array, uint64, bool) {
	for i := range sketch.Parts(r) {
		a := *sketch.Part[sketch.Array](r, i)
		if pos < a.Size {
			return a, pos, true
		}
		pos -= a.Size
	}
	return sketch.Array{}, 0, false
}

// loadChunk stores what replyChunk gave.
func loadChunk(k *engine.Key, end int64, data []byte, nowhere, tooLong error) error {
	a, off, ok := locate(&k.Record, uint64(end-1)-uint64(len(data)))
	if !ok || uint64(len(data)) > a.Size-off {
		return either(ok, tooLong, nowhere)
	}
	a.Store(k.Mem, off, data)
	return done(k)
}
