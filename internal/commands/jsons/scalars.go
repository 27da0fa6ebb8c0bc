package jsons

import (
	"cmp"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/json"
	"github.com/sorrel-db/sorrel/internal/types/json/jsonpath"
)

const (
	errOverflow   = resp.Error("ERR numeric overflow")
	errNotFinite  = resp.Error("ERR result is not a number")
	errBadOperand = resp.Error("ERR bad input number")
)

func toggle(w *workspace, c *engine.Call) error {
	k, err := w.locate(c, 2)
	if err != nil {
		return err
	}
	return w.update(c, k, json.Boolean, func(m jsonpath.Match) error {
		flipped := w.made(json.AppendBool(w.values, !m.Value.Bool()))
		if w.path.Legacy {
			c.Reply.Bulk(flipped.Text(nil))
		} else {
			c.Reply.Flag(flipped.Bool())
		}
		return w.plan(c, json.Edit{Op: json.Replace, Route: m.Route, Values: flipped})
	})
}

func strAppend(w *workspace, c *engine.Call) error {
	pathIndex, valueIndex := 2, 3
	if len(c.Args) == 3 {
		pathIndex, valueIndex = 3, 2
	}
	k, err := w.locate(c, pathIndex)
	if err != nil {
		return err
	}
	tail, parseErr := w.parse(c.Args[valueIndex])
	return w.update(c, k, json.String, func(m jsonpath.Match) error {
		if parseErr != nil {
			return parseErr
		}
		if tail.Kind() != json.String {
			return resp.Error("WRONGTYPE wrong type of path value - expected string but found " + string(engine.Excerpt(c.Args[valueIndex])))
		}
		head := m.Value.Text(k.Mem)
		if int64(len(head))+int64(len(tail)) > min(c.Config().ProtoMaxBulkLen, json.MaxString) {
			return engine.ErrTooLong
		}
		joined := w.made(json.AppendString(w.values, head, tail.Text(nil)))
		c.Reply.Count(len(json.Unescape(joined.Text(nil))))
		return w.plan(c, json.Edit{Op: json.Replace, Route: m.Route, Values: joined})
	})
}

// An operation is exact, or fails, on two signed 64-bit integers, and works on floats otherwise.
type operation struct {
	integers func(a, b int64) (int64, bool)
	floats   func(a, b float64) float64
}

func multiply(a, b int64) (int64, bool) {
	p := a * b
	return p, a == 0 || p/a == b && (a != -1 || b != math.MinInt64)
}

func raise(base, exponent int64) (result int64, ok bool) {
	if exponent > 64 {
		exponent = 64 + exponent%2 // the same for 0, 1 and -1, and too much for all others
	}
	for result, ok = 1, exponent >= 0; ok && exponent > 0; exponent-- {
		result, ok = multiply(result, base)
	}
	return result, ok
}

func sum() operation     { return operation{number.AddInt, func(a, b float64) float64 { return a + b }} }
func product() operation { return operation{multiply, func(a, b float64) float64 { return a * b }} }
func power() operation   { return operation{raise, math.Pow} }

func (op operation) appendResult(dst []byte, a, b json.Value) ([]byte, error) {
	x, xIsInt := a.Int()
	if y, yIsInt := b.Int(); xIsInt && yIsInt {
		result, fits := op.integers(x, y)
		if !fits {
			return dst, errOverflow
		}
		return json.AppendInt(dst, result), nil
	}
	result := op.floats(a.Float(), b.Float())
	if math.IsInf(result, 0) || math.IsNaN(result) {
		return dst, errNotFinite
	}
	return json.AppendFloat(dst, result), nil
}

func calculate(op operation) handler {
	return func(w *workspace, c *engine.Call) error {
		k, err := w.locate(c, 2)
		if err != nil {
			return err
		}
		matches, err := w.find(k)
		if err == nil {
			err = w.planResults(c, matches, op)
		}
		if err == nil {
			err = w.replyResults(c, matches)
		}
		if err == nil {
			w.commit(c, k)
		}
		return err
	}
}

// planResults also puts each result in place of its match's value, and nil for no number.
func (w *workspace) planResults(c *engine.Call, matches []jsonpath.Match, op operation) error {
	operand, parseErr := w.parse(c.Args[3])
	for i, m := range matches {
		if matches[i].Value = nil; !m.Value.IsNumber() {
			continue
		}
		if parseErr != nil || !operand.IsNumber() {
			return cmp.Or[error](parseErr, errBadOperand)
		}
		values, err := op.appendResult(w.values, m.Value, operand)
		matches[i].Value = w.made(values)
		if err = cmp.Or(err, w.plan(c, json.Edit{Op: json.Replace, Route: m.Route, Values: matches[i].Value})); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) replyResults(c *engine.Call, results []jsonpath.Match) error {
	switch {
	case c.Reply.RESP3:
		c.Reply.Array(len(results))
		for _, m := range results {
			if m.Value == nil {
				c.Reply.Null()
			} else {
				replyValue(c, nil, m.Value, allOut)
			}
		}
	case !w.path.Legacy:
		out := newPrinter(c)
		out.Open('[')
		for _, m := range results {
			if out.Item(); m.Value == nil {
				out.Text = append(out.Text, "null"...)
			} else {
				out.Value(nil, m.Value)
			}
		}
		out.Close(']')
		return replyPrinted(c, &out)
	case len(w.edits) == 0:
		return w.noPath(" or does not contains a number")
	default:
		replyValue(c, nil, w.edits[len(w.edits)-1].Values, asText)
	}
	return nil
}
