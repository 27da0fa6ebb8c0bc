package hashes

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/hash"
)

// Redis words the same faults differently from one command to the next.
const (
	errFieldsMisplaced = resp.Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	errFieldsMissing   = resp.Error("ERR missing FIELDS argument")
	errFieldsTwice     = resp.Error("ERR FIELDS keyword specified multiple times")
	errFieldsBare      = resp.Error("ERR FIELDS requires at least numfields and one field argument")
	errFieldsTooFew    = resp.Error("ERR wrong number of arguments")
	errCountMismatch   = resp.Error("ERR The `numfields` parameter must match the number of arguments")
	errListCount       = resp.Error("ERR Number of fields must be a positive integer")
	errExpireCount     = resp.Error("ERR Parameter `numFields` should be greater than 0")
	errAccessCount     = resp.Error("ERR invalid number of fields")
	errNegativeTime    = resp.Error("ERR invalid expire time, must be >= 0")
	errTimeMissing     = resp.Error("ERR missing expire time")
	errTwoConditions   = resp.Error("ERR Multiple condition flags specified")
	errTwoPresences    = resp.Error("ERR Only one of FXX or FNX arguments can be specified")
)

// takeDeadline takes an amount of a unit and returns it as a deadline, which is never 0.
func takeDeadline(c *engine.Call, p *engine.Parser, unit ttl.Unit) int64 {
	n := p.Int()
	p.Require(n >= 0, errNegativeTime)
	deadline, ok := unit.Deadline(n, c.Now())
	if !ok || deadline > hash.MaxDeadline {
		p.Fail(ttl.Invalid(c))
	}
	return max(deadline, 1)
}

// openWithFields opens the key of a command that has only a list of fields after it,
// and returns their names.
func openWithFields(c *engine.Call, open func(int, *record.Type) (*engine.Key, error)) (*engine.Key, [][]byte, error) {
	k, err := open(1, hash.Type)
	p := c.Parse(2)
	p.Require(err == nil, err)
	p.Require(p.Word("FIELDS"), errFieldsMisplaced)
	n := p.IntOr(1, math.MaxInt64, errListCount)
	p.Require(n == int64(p.Left()), errCountMismatch)
	return k, c.Args[4:], p.Err()
}

// takeFields takes a number of fields and then width arguments for each.
func takeFields(p *engine.Parser, width int, errCount error) [][]byte {
	n := int(p.IntOr(1, math.MaxInt32, errCount))
	p.Require(n <= p.Left()/width, errFieldsTooFew)
	return p.Take(n * width)
}

func failUnknown(p *engine.Parser) {
	name := p.Bytes()
	p.Fail(resp.Errorf("unknown argument: %s", engine.Excerpt(name)))
}

// A condition is a set of the options that make HEXPIRE depend on the old deadline.
type condition uint8

const (
	ifNone condition = 1 << iota
	ifAny
	ifLater
	ifEarlier
)

func (cond condition) allows(old, deadline int64) bool {
	switch cond {
	case ifNone:
		return old == 0
	case ifAny:
		return old != 0
	case ifLater:
		return old != 0 && deadline > old
	case ifEarlier:
		return old == 0 || deadline < old
	}
	return true
}

// options are the arguments of a command that changes deadlines.
type options struct {
	fields    [][]byte // names or, for HSETEX, pairs of names and values
	deadline  int64    // 0 if none is given
	condition condition
	// untimed stands for the option that HGETEX or HSETEX has in place of a time:
	// PERSIST or KEEPTTL.
	untimed  bool
	fnx, fxx bool
}

func (o *options) parseExpire(c *engine.Call, unit ttl.Unit) error {
	p := c.Parse(2)
	o.deadline = takeDeadline(c, &p, unit)
	for p.More() {
		switch {
		case p.Word("FIELDS"):
			p.Require(o.fields == nil, errFieldsTwice)
			p.Require(p.Left() >= 2, errFieldsBare)
			o.fields = takeFields(&p, 1, errExpireCount)
		case p.Word("NX"):
			o.condition |= ifNone
		case p.Word("XX"):
			o.condition |= ifAny
		case p.Word("GT"):
			o.condition |= ifLater
		case p.Word("LT"):
			o.condition |= ifEarlier
		default:
			failUnknown(&p)
		}
	}
	p.Require(o.fields != nil, errFieldsMissing)
	p.Require(o.condition&(o.condition-1) == 0, errTwoConditions)
	return p.Err()
}

// parseAccess parses HSETEX or HGETEX.
func (o *options) parseAccess(c *engine.Call, setting bool) error {
	width, untimed := 1, "PERSIST"
	if setting {
		width, untimed = 2, "KEEPTTL"
	}
	p := c.Parse(2)
	for p.More() {
		switch unit := ttl.Named(c.Args[p.Index()]); {
		case unit != 0 || engine.Is(c.Args[p.Index()], untimed):
			p.Take(1)
			if o.untimed || o.deadline != 0 {
				p.Fail(resp.Errorf("Only one of EX, PX, EXAT, PXAT or %s arguments can be specified", untimed))
			}
			if o.untimed = unit == 0; !o.untimed {
				p.Require(p.More(), errTimeMissing)
				o.deadline = takeDeadline(c, &p, unit)
			}
		case p.Word("FIELDS"):
			if p.Require(o.fields == nil, errFieldsTwice); !p.More() {
				p.Fail(engine.WrongArity(c.Command()))
			}
			o.fields = takeFields(&p, width, errAccessCount)
		case setting && p.Word("FNX"):
			p.Require(!o.fnx && !o.fxx, errTwoPresences)
			o.fnx = true
		case setting && p.Word("FXX"):
			p.Require(!o.fnx && !o.fxx, errTwoPresences)
			o.fxx = true
		default:
			failUnknown(&p)
		}
	}
	p.Require(o.fields != nil, errFieldsMissing)
	return p.Err()
}
