package strs

import (
	"cmp"
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errIncrementNotInteger = resp.Error("ERR Increment is not an integer or out of range")
	errIncrementNotFloat   = resp.Error("ERR Increment is not a valid float")
	errIncrementInfinite   = resp.Error("ERR BYFLOAT increment cannot be Infinity")
	errValueInfinite       = resp.Error("ERR value cannot be Infinity")
	errBoundsCrossed       = resp.Error("ERR LBOUND can't be greater than UBOUND")
	errENXAlone            = resp.Error("ERR ENX flag requires an expiration")
	errAppliedOverflow     = resp.Error("ERR applied increment would overflow")
	errAppliedInfinite     = resp.Error("ERR applied increment would be Infinity")
)

type increxOptions struct {
	options
	float, byGiven bool
	byInt          int64
	byFloat        number.LongDouble
	lower, upper   []byte
	saturate       bool
	onlyNewTTL     bool
}

func (o *increxOptions) parse(c *engine.Call) error {
	p := c.Parse(2)
	for p.More() {
		switch {
		case !o.byGiven && p.Option("BYINT"):
			o.byGiven, o.byInt = true, p.IntOr(math.MinInt64, math.MaxInt64, errIncrementNotInteger)
		case !o.byGiven && p.Option("BYFLOAT"):
			o.byFloat, o.float = number.ParseLongDouble(p.Bytes())
			o.byGiven = true
			p.Require(o.float, errIncrementNotFloat)
			p.Require(!o.byFloat.IsInf(), errIncrementInfinite)
		case o.lower == nil && p.Option("LBOUND"):
			o.lower = p.Bytes()
		case o.upper == nil && p.Option("UBOUND"):
			o.upper = p.Bytes()
		case !o.saturate && p.Word("SATURATE"):
			o.saturate = true
		case !o.onlyNewTTL && !o.has(optPersist) && p.Word("ENX"):
			o.onlyNewTTL = true
		case !o.onlyNewTTL && !o.has(lifetimes) && p.Word("PERSIST"):
			o.given = optPersist
		default:
			o.unit = ttl.Option(&p)
			p.Require(o.unit != 0 && !o.has(lifetimes), engine.ErrSyntax)
			o.given, o.amount = optEX, p.Bytes()
		}
	}
	return p.Err()
}

// check finishes the options: it reads the bounds over their defaults, and the deadline.
func check[N any](c *engine.Call, o *increxOptions, lower, upper *N, parse func([]byte) (N, bool), compare func(a, b N) int, what string) error {
	var ok bool
	if o.lower != nil {
		if *lower, ok = parse(o.lower); !ok {
			return resp.Errorf("LBOUND is not %s", what)
		}
	}
	if o.upper != nil {
		if *upper, ok = parse(o.upper); !ok {
			return resp.Errorf("UBOUND is not %s", what)
		}
	}
	if compare(*lower, *upper) > 0 {
		return errBoundsCrossed
	}
	if o.onlyNewTTL && o.unit == 0 {
		return errENXAlone
	}
	return o.resolve(c)
}

func increx(c *engine.Call) error {
	o := increxOptions{byInt: 1}
	if err := o.parse(c); err != nil {
		return err
	}
	c.Reply.Array(2)
	if o.float {
		return increxFloat(c, &o)
	}
	return increxInt(c, &o)
}

func increxInt(c *engine.Call, o *increxOptions) error {
	lower, upper := int64(math.MinInt64), int64(math.MaxInt64)
	if err := check(c, o, &lower, &upper, number.ParseInt, cmp.Compare, "an integer or out of range"); err != nil {
		return err
	}
	k, old, err := openCounter(c, number.ParseInt, engine.ErrNotInteger)
	if err != nil {
		return err
	}
	sum, fits := number.AddInt(old, o.byInt)
	n := min(max(sum, lower), upper)
	if !fits {
		if n = lower; o.byInt > 0 {
			n = upper
		}
	}
	if !o.saturate && (!fits || n != sum) {
		n = old
	} else {
		if (n-old > 0) != (n > old) {
			return errAppliedOverflow
		}
		c.Scratch = strconv.AppendInt(c.Scratch[:0], n, 10)
		o.apply(c, k, c.Scratch, "incrby")
	}
	c.Reply.Int(n)
	c.Reply.Int(n - old)
	return nil
}

func increxFloat(c *engine.Call, o *increxOptions) error {
	lower, upper := number.MaxLongDouble(true), number.MaxLongDouble(false)
	if err := check(c, o, &lower, &upper, number.ParseLongDouble, number.LongDouble.Cmp, "a valid float"); err != nil {
		return err
	}
	k, old, err := openCounter(c, number.ParseLongDouble, engine.ErrNotFloat)
	if err != nil {
		return err
	}
	if old.IsInf() {
		return errValueInfinite
	}
	n, bounded := old.Add(o.byFloat), true
	switch {
	case n.Cmp(lower) < 0:
		n = lower
	case n.Cmp(upper) > 0:
		n = upper
	default:
		bounded = false
	}
	refused := bounded && !o.saturate
	if refused {
		n = old
	}
	applied := n.Add(old.Neg())
	if applied.IsInf() {
		return errAppliedInfinite
	}
	if c.Scratch = n.Append(c.Scratch[:0]); !refused {
		o.apply(c, k, c.Scratch, "incrbyfloat")
	}
	c.Reply.Decimal(c.Scratch)
	c.Reply.Decimal(applied.Append(c.Scratch[:0]))
	return nil
}

// apply stores the counter's new text and lifetime.
func (o *increxOptions) apply(c *engine.Call, k *engine.Key, text []byte, event string) {
	if o.onlyNewTTL && k.Exists() && k.Deadline() != 0 {
		o.deadline = 0
	}
	if o.lapsed(c) {
		o.expireAtOnce(c, k)
		return
	}
	update(k, text)
	k.Changed(config.EventString, event)
	if o.deadline != 0 {
		k.SetDeadline(o.deadline)
		k.Notify(config.EventGeneric, "expire")
	} else if o.has(optPersist) && k.Deadline() != 0 {
		k.SetDeadline(0)
		k.Notify(config.EventGeneric, "persist")
	}
	if o.deadline == 0 && !o.has(optPersist) {
		c.Journal("SET").Bytes(k.Name, text).Word("KEEPTTL")
	} else {
		journalSet(c, k, text)
	}
}
