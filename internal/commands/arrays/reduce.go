package arrays

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/array"
)

const (
	errOperation  = resp.Error("ERR unknown operation")
	errMatchValue = resp.Error("ERR MATCH requires a value argument")
)

type operation uint8

const (
	opSum operation = iota
	opMin
	opMax
	opAnd
	opOr
	opXor
	opMatch
	opUsed
)

func takeOperation(p *engine.Parser) operation {
	for op, name := range [...]string{
		opSum: "SUM", opMin: "MIN", opMax: "MAX", opAnd: "AND", opOr: "OR", opXor: "XOR", opMatch: "MATCH", opUsed: "USED",
	} {
		if p.Word(name) {
			return operation(op)
		}
	}
	p.Fail(errOperation)
	return 0
}

func arop(c *engine.Call) error {
	p := c.Parse(2)
	from, to := takeIndex(&p), takeIndex(&p)
	total := reduction{op: takeOperation(&p)}
	if total.op == opMatch {
		p.Require(p.Left() == 1, errMatchValue)
		total.sought = p.Bytes()
	} else if p.More() {
		p.Fail(engine.WrongArity(c.Command()))
	}
	r, err := read(c, p.Err())
	if err != nil {
		return err
	}
	for _, value := range array.Range(r, min(from, to), max(from, to)) {
		total.take(value)
	}
	total.reply(c)
	return nil
}

// reduction is the result of an operation on the elements so far. Redis does its
// arithmetic in long doubles. Those hold every integer exactly and are slow here, so the
// result stays an integer for as long as it can.
type reduction struct {
	op     operation
	sought []byte

	taken   int64 // the elements that count
	integer int64
	long    number.LongDouble
	isLong  bool
	isNaN   bool
}

func (r *reduction) take(value []byte) {
	if r.op >= opMatch {
		if r.op == opUsed || bytes.Equal(value, r.sought) {
			r.taken++
		}
		return
	}
	if n, ok := number.ParseInt(value); ok && !r.isLong && r.takeInteger(n) {
		return
	}
	x, ok := number.ParseLongDouble(value)
	if !ok {
		return
	}
	if r.op < opAnd {
		r.takeLong(x)
	} else if n, ok := x.Trunc(); ok {
		r.takeInteger(n)
	}
}

// takeInteger returns false if the result would overflow.
func (r *reduction) takeInteger(n int64) bool {
	ok := true
	switch {
	case r.taken == 0:
	case r.op == opSum:
		n, ok = number.AddInt(r.integer, n)
	case r.op == opMin:
		n = min(r.integer, n)
	case r.op == opMax:
		n = max(r.integer, n)
	case r.op == opAnd:
		n &= r.integer
	case r.op == opOr:
		n |= r.integer
	default:
		n ^= r.integer
	}
	if ok {
		r.integer, r.taken = n, r.taken+1
	}
	return ok
}

func (r *reduction) asLong() number.LongDouble {
	if r.isLong {
		return r.long
	}
	return number.LongDoubleOf(r.integer)
}

func (r *reduction) takeLong(x number.LongDouble) {
	switch so := r.asLong(); {
	case r.taken == 0:
	case r.op == opSum:
		r.isNaN = r.isNaN || so.IsInf() && so.Cmp(x.Neg()) == 0
		x = so.Add(x)
	case r.op == opMin && so.Cmp(x) <= 0, r.op == opMax && so.Cmp(x) >= 0:
		x = so
	}
	r.long, r.isLong, r.taken = x, true, r.taken+1
}

func (r *reduction) reply(c *engine.Call) {
	switch {
	case r.op >= opMatch:
		c.Reply.Int(r.taken)
	case r.taken == 0:
		c.Reply.Null()
	case r.op >= opAnd:
		c.Reply.Int(r.integer)
	case r.isNaN:
		c.Reply.BulkString("nan")
	case !r.isLong && math.Abs(float64(r.integer)) < 1e17:
		c.Reply.BulkInt(r.integer)
	default:
		c.Scratch = r.asLong().AppendSignificant(c.Scratch[:0])
		c.Reply.Bulk(c.Scratch)
	}
}
