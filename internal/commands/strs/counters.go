package strs

import (
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	errDecrement = resp.Error("ERR decrement would overflow")
	errNotFinite = resp.Error("ERR increment would produce NaN or Infinity")
)

// openCounter opens the command's key and reads its number, which is zero if it has none.
func openCounter[N any](c *engine.Call, parse func([]byte) (N, bool), invalid error) (k *engine.Key, n N, err error) {
	if k, err = c.Write(1, str.Type); err == nil && k.Exists() {
		var ok bool
		if n, ok = parse(k.Value()); !ok {
			err = invalid
		}
	}
	return k, n, err
}

// update changes a key's string and keeps its deadline.
func update(k *engine.Key, text []byte) {
	if k.Exists() {
		str.Set(&k.Record, text)
	} else {
		copy(k.Put(str.Type, 0, len(text)), text)
	}
}

func add(c *engine.Call, delta int64) error {
	k, n, err := openCounter(c, number.ParseInt, engine.ErrNotInteger)
	if err != nil {
		return err
	}
	n, ok := number.AddInt(n, delta)
	if !ok {
		return engine.ErrOverflow
	}
	var buf [number.MaxIntLen]byte
	update(k, strconv.AppendInt(buf[:0], n, 10))
	k.Changed(config.EventString, "incrby")
	c.Reply.Int(n)
	return nil
}

func incr(c *engine.Call) error { return add(c, 1) }
func decr(c *engine.Call) error { return add(c, -1) }

func incrby(c *engine.Call) error {
	delta, ok := number.ParseInt(c.Args[2])
	if !ok {
		return engine.ErrNotInteger
	}
	return add(c, delta)
}

func decrby(c *engine.Call) error {
	delta, ok := number.ParseInt(c.Args[2])
	if !ok {
		return engine.ErrNotInteger
	}
	if delta == math.MinInt64 {
		return errDecrement
	}
	return add(c, -delta)
}

func incrbyfloat(c *engine.Call) error {
	k, n, err := openCounter(c, number.ParseLongDouble, engine.ErrNotFloat)
	if err != nil {
		return err
	}
	delta, ok := number.ParseLongDouble(c.Args[2])
	if !ok {
		return engine.ErrNotFloat
	}
	if c.Scratch, ok = number.AddLongDouble(c.Scratch[:0], n, delta); !ok {
		return errNotFinite
	}
	update(k, c.Scratch)
	k.Changed(config.EventString, "incrbyfloat")
	journalSet(c, k, c.Scratch)
	c.Reply.Bulk(c.Scratch)
	return nil
}
