// Package filter is the language of VSIM's FILTER: expressions over the fields of a JSON object.
// The commands of vector sets call it.
package filter

import (
	"bytes"
	"errors"
	"strconv"
)

// MaxTerms bounds the operands and operators of an expression, and so the time that a match takes.
const MaxTerms = 100_000

// ErrTooLong is the error for an expression of more than MaxTerms.
var ErrTooLong = errors.New("FILTER expression has more than 100000 terms")

// SyntaxError has the text from which an expression makes no sense.
type SyntaxError struct{ Near []byte }

func (e *SyntaxError) Error() string {
	near, _, _ := bytes.Cut(e.Near[:min(len(e.Near), 1024)], []byte{0})
	return "syntax error in FILTER expression near: " + string(near)
}

type opcode uint8

const (
	opValue opcode = iota
	opField
	opOpen // only among the pending operators
	opOr
	opAnd
	opEqual
	opUnequal
	opLess
	opAtMost
	opGreater
	opAtLeast
	opIn
	opAdd
	opSubtract
	opMultiply
	opDivide
	opRemainder
	opPower
	opNot
)

// operators has each spelling before those that it starts with.
var operators = [...]struct {
	text string
	op   opcode
}{
	{"or", opOr}, {"||", opOr}, {"and", opAnd}, {"&&", opAnd}, {"==", opEqual}, {"!=", opUnequal},
	{"<=", opAtMost}, {"<", opLess}, {">=", opAtLeast}, {">", opGreater}, {"in", opIn}, {"+", opAdd},
	{"-", opSubtract}, {"**", opPower}, {"*", opMultiply}, {"/", opDivide}, {"%", opRemainder}, {"not", opNot}, {"!", opNot},
}

func (op opcode) precedence() int {
	return [...]int{
		opOr: 1, opAnd: 2, opEqual: 3, opUnequal: 3, opLess: 3, opAtMost: 3, opGreater: 3, opAtLeast: 3, opIn: 3,
		opAdd: 4, opSubtract: 4, opMultiply: 5, opDivide: 5, opRemainder: 5, opPower: 6, opNot: 7,
	}[op]
}

// instruction is a step of a program in postfix order. The operand of opField has the name as its text.
type instruction struct {
	op      opcode
	operand value
}

// parser orders operators with a stack of its own, so that no nesting is too deep for it.
type parser struct {
	source, rest []byte
	program      []instruction
	pending      []opcode
	terms        int
}

// Compile reads an expression, which must outlive the result.
func Compile(source []byte) (*Filter, error) {
	p := parser{source: source, rest: source}
	for wantsOperand := true; ; {
		if p.rest = skipSpace(p.rest); len(p.rest) == 0 {
			if p.settle(1); wantsOperand || len(p.pending) > 0 {
				return nil, &SyntaxError{source}
			}
			return &Filter{program: p.program}, nil
		}
		var err error
		if wantsOperand, err = p.term(wantsOperand); err != nil {
			return nil, err
		}
		if p.terms++; p.terms > MaxTerms {
			return nil, ErrTooLong
		}
	}
}

// term reads one term, and reports whether an operand must follow it.
func (p *parser) term(wantsOperand bool) (bool, error) {
	fits, wants := wantsOperand, true
	if p.take("(") {
		p.pending = append(p.pending, opOpen)
	} else if p.take(")") {
		p.settle(1)
		fits, wants = !wantsOperand && len(p.pending) > 0, false
		p.pending = p.pending[:max(len(p.pending)-1, 0)]
	} else if op, ok := p.operator(wantsOperand); ok {
		if fits = wantsOperand == (op == opNot); op < opPower {
			p.settle(op.precedence())
		} else {
			p.settle(op.precedence() + 1) // these group to the right
		}
		p.pending = append(p.pending, op)
	} else {
		operand, err := p.operand()
		if err != nil {
			return false, err
		}
		p.program, wants = append(p.program, operand), false
	}
	if !fits {
		return false, &SyntaxError{p.source}
	}
	return wants, nil
}

// settle moves to the program the pending operators that bind at least so tightly.
func (p *parser) settle(precedence int) {
	for n := len(p.pending); n > 0 && p.pending[n-1].precedence() >= precedence; n-- {
		p.program, p.pending = append(p.program, instruction{op: p.pending[n-1]}), p.pending[:n-1]
	}
}

func (p *parser) take(text string) (ok bool) {
	p.rest, ok = bytes.CutPrefix(p.rest, []byte(text))
	return ok
}

func (p *parser) operator(wantsOperand bool) (opcode, bool) {
	if wantsOperand && p.rest[0] == '-' {
		return 0, false // the sign of a number
	}
	for _, o := range &operators {
		if p.take(o.text) {
			return o.op, true
		}
	}
	return 0, false
}

func (p *parser) operand() (instruction, error) {
	switch {
	case p.take("."):
		return instruction{opField, value{text: p.span(isNameByte)}}, nil
	case p.take("["):
		list, err := p.list()
		return instruction{opValue, list}, err
	}
	v, ok := p.literal()
	if !ok {
		if c := p.rest[0]; isWordByte(c) {
			p.span(isWordByte)
		} else if c == '-' || isDigit(c) {
			p.rest = nil
		}
		return instruction{}, p.failHere()
	}
	return instruction{opValue, v}, nil
}

func (p *parser) failHere() error {
	if len(p.rest) == 0 {
		return &SyntaxError{p.source}
	}
	return &SyntaxError{p.rest}
}

func (p *parser) list() (value, error) {
	list := value{kind: array}
	for p.rest = skipSpace(p.rest); !p.take("]"); p.rest = skipSpace(p.rest) {
		item, ok := p.literal()
		if p.rest = skipSpace(p.rest); !ok || !p.take(",") && !bytes.HasPrefix(p.rest, []byte("]")) {
			return value{}, p.failHere()
		}
		if p.terms++; p.terms > MaxTerms {
			return value{}, ErrTooLong
		}
		list.items = append(list.items, item)
	}
	return list, nil
}

// literal takes nothing unless it succeeds.
func (p *parser) literal() (value, bool) {
	if len(p.rest) > 0 && p.rest[0] == '\'' {
		raw, rest, ok := quoted(p.rest)
		if ok {
			p.rest = rest
		}
		return value{kind: text, text: unescape(raw)}, ok
	}
	v, rest, ok := scalar(p.rest)
	if ok {
		p.rest = rest
	}
	return v, ok
}

func (p *parser) span(belongs func(byte) bool) []byte {
	n := 0
	for n < len(p.rest) && belongs(p.rest[n]) {
		n++
	}
	taken := p.rest[:n]
	p.rest = p.rest[n:]
	return taken
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' <= 'z'-'a' }

func isNameByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '-' || c >= 0x80 }

// isWordByte reports whether a byte can be part of a misspelled operator.
func isWordByte(c byte) bool { return isLetter(c) || c == '&' || c == '|' || c == '=' }

// leadingNumber reads a decimal number, with or without sign, fraction and exponent.
func leadingNumber(b []byte) (x float64, rest []byte, ok bool) {
	n := 0
	for ; n < len(b); n++ {
		c, signed := b[n], n == 0 || b[n-1]|0x20 == 'e'
		if !isDigit(c) && c != '.' && c|0x20 != 'e' && !(signed && (c == '-' || c == '+' && n > 0)) { //nolint:staticcheck // reads as the grammar does
			break
		}
	}
	x, err := strconv.ParseFloat(string(b[:n]), 64)
	return x, b[n:], err == nil || errors.Is(err, strconv.ErrRange)
}
