package expr

import (
	"errors"
	"fmt"
	"math"
)

type operator uint8

const (
	opConstant operator = iota
	opProperty
	opCall
	opExists
	opCase
	opNot
	opAnd
	opOr
	opEqual
	opNotEqual
	opLess
	opAtMost
	opGreater
	opAtLeast
	opAdd
	opSubtract
	opMultiply
	opDivide
	opRemainder
	opPower
)

type node struct {
	op    operator
	slot  int
	name  string // of a property or function
	value Value
	args  []*node
	call  func(arguments) (Value, error)
}

// An Evaluator holds the arguments of the calls in progress, so that they need no allocation.
// Its zero value is ready; it serves one goroutine at a time.
type Evaluator struct {
	stack []Value
	row   []Value
	err   error
}

// Eval computes an expression for a row. Reading a property that is missing is an error, except
// in exists().
func (ev *Evaluator) Eval(e *Expr, row []Value) (Value, error) {
	ev.row, ev.err = row, nil
	v := ev.eval(e.root)
	return v, ev.err
}

func (ev *Evaluator) fail(err error) Value {
	if ev.err == nil {
		ev.err = err
	}
	return Null()
}

func (ev *Evaluator) eval(n *node) Value {
	switch n.op {
	case opConstant:
		return n.value
	case opProperty:
		if ev.row[n.slot].Kind() == KindMissing && ev.err == nil {
			return ev.fail(fmt.Errorf("Could not find the value for a parameter name, consider using EXISTS if applicable for %s", n.name))
		}
		return ev.row[n.slot]
	case opCall:
		return ev.callFunction(n)
	case opExists:
		if arg := n.args[0]; arg.op == opProperty {
			return Bool(!ev.row[arg.slot].Absent())
		}
		return Bool(!ev.eval(n.args[0]).Absent())
	case opCase:
		if ev.eval(n.args[0]).True() {
			return ev.eval(n.args[1])
		}
		return ev.eval(n.args[2])
	case opNot:
		return Bool(!ev.eval(n.args[0]).True())
	case opAnd:
		return Bool(ev.eval(n.args[0]).True() && ev.eval(n.args[1]).True())
	case opOr:
		return Bool(ev.eval(n.args[0]).True() || ev.eval(n.args[1]).True())
	}
	a, b := ev.eval(n.args[0]), ev.eval(n.args[1])
	if n.op < opAdd {
		return ev.relate(n.op, a, b)
	}
	x, okA := a.Float()
	y, okB := b.Float()
	if !okA || !okB {
		return ev.fail(errArithmetic)
	}
	return Number(arithmetic(n.op, x, y))
}

var (
	errArithmetic = errors.New("Could not convert value to a number")
	errTooLarge   = fmt.Errorf("Expression builds a value of more than %d bytes", MaxValueBytes)
)

func (ev *Evaluator) callFunction(n *node) Value {
	base, held := len(ev.stack), 0
	for _, arg := range n.args {
		v := ev.eval(arg)
		if ev.stack = append(ev.stack, v); arg.op == opCall || arg.op == opCase {
			if held += v.Bytes(); held > MaxValueBytes {
				ev.fail(errTooLarge)
			}
		}
	}
	v, err := Null(), ev.err
	if err == nil {
		v, err = n.call(arguments{n.name, ev.stack[base:]})
	}
	clear(ev.stack[base:])
	if ev.stack = ev.stack[:base]; err != nil {
		return ev.fail(err)
	}
	return v
}

func (ev *Evaluator) relate(op operator, a, b Value) Value {
	order, err := compare(a, b)
	ordered := err == nil && !math.IsNaN(a.number) && !math.IsNaN(b.number)
	switch {
	case op == opEqual || op == opNotEqual:
		return Bool((ordered && order == 0) == (op == opEqual))
	case err != nil:
		return ev.fail(err)
	case !ordered:
		return Bool(false)
	case order == 0:
		return Bool(op == opAtMost || op == opAtLeast)
	}
	return Bool(order < 0 == (op == opLess || op == opAtMost))
}

func arithmetic(op operator, x, y float64) float64 {
	switch op {
	case opAdd:
		return x + y
	case opSubtract:
		return x - y
	case opMultiply:
		return x * y
	case opDivide:
		if y == 0 {
			return math.NaN()
		}
		return x / y
	case opRemainder:
		return math.Mod(x, y)
	}
	return math.Pow(x, y)
}
