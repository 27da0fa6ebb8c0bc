package engine

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// Is reports whether an argument is a word, in any ASCII letter case.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if c != word[i] && (c^word[i] != 0x20 || c|0x20-'a' > 'z'-'a') {
			return false
		}
	}
	return true
}

// Parser reads a command's arguments in order. It remembers its first error, after
// which it has no more arguments and gives zero values, so a handler checks Err once:
//
//	p := c.Parse(2)
//	for p.More() {
//		switch {
//		case p.Word("NX"):
//			nx = true
//		case p.Option("COUNT"):
//			count = p.Int()
//		default:
//			p.Fail(engine.ErrSyntax)
//		}
//	}
//	if err := p.Err(); err != nil {
type Parser struct {
	args [][]byte
	next int
	err  error
}

// Parse returns a parser of the arguments from an index on.
func (c *Call) Parse(from int) Parser { return Parser{args: c.Args, next: from} }

// ParseArgs returns a parser of arguments that come from elsewhere than a call.
func ParseArgs(args [][]byte) Parser { return Parser{args: args} }

// Err returns the first error.
func (p *Parser) Err() error { return p.err }

// End returns the first error, which is a syntax error if arguments are left.
func (p *Parser) End() error {
	p.Require(!p.More(), ErrSyntax)
	return p.err
}

// Fail notes an error, unless there is one already.
func (p *Parser) Fail(err error) {
	if p.err == nil {
		p.err, p.next = err, len(p.args)
	}
}

// Require fails with err unless ok.
func (p *Parser) Require(ok bool, err error) {
	if !ok {
		p.Fail(err)
	}
}

// More reports whether arguments are left.
func (p *Parser) More() bool { return p.next < len(p.args) }

// Left returns the number of arguments left.
func (p *Parser) Left() int { return max(len(p.args)-p.next, 0) }

// Index returns the index of the next argument.
func (p *Parser) Index() int { return p.next }

// Word takes the next argument if it is a given word.
func (p *Parser) Word(word string) bool {
	if p.More() && Is(p.args[p.next], word) {
		p.next++
		return true
	}
	return false
}

// Option takes the next argument if it is a given word and another follows it.
func (p *Parser) Option(word string) bool { return p.Left() > 1 && p.Word(word) }

// Take takes the next n arguments.
func (p *Parser) Take(n int) [][]byte {
	if n < 0 || n > p.Left() {
		p.Fail(ErrSyntax)
		return nil
	}
	p.next += n
	return p.args[p.next-n : p.next]
}

// Bytes takes the next argument.
func (p *Parser) Bytes() []byte {
	if !p.More() {
		p.Fail(ErrSyntax)
		return nil
	}
	p.next++
	return p.args[p.next-1]
}

// Int takes an integer.
func (p *Parser) Int() int64 { return p.IntOr(math.MinInt64, math.MaxInt64, ErrNotInteger) }

// IntOr takes an integer from low to high, and fails with err for anything else.
func (p *Parser) IntOr(low, high int64, err error) int64 {
	n, ok := number.ParseInt(p.Bytes())
	if !ok || n < low || n > high {
		p.Fail(err)
		return 0
	}
	return n
}

// IntBetween takes an integer from low to high, and names the range in its error.
func (p *Parser) IntBetween(low, high int64) int64 {
	n := p.Int()
	if n < low || n > high {
		p.Fail(resp.Errorf("value is out of range, value must between %d and %d", low, high))
		return 0
	}
	return n
}

// Count takes an integer that is not negative.
func (p *Parser) Count() int64 { return p.IntOr(0, math.MaxInt64, ErrNotPositive) }

// Float takes a floating-point number.
func (p *Parser) Float() float64 { return p.FloatOr(ErrNotFloat) }

// FloatOr takes a floating-point number, and fails with err for anything else.
func (p *Parser) FloatOr(err error) float64 {
	f, ok := number.ParseFloat(p.Bytes())
	p.Require(ok, err)
	return f
}

const (
	errTimeoutNotFloat   = resp.Error("ERR timeout is not a float or out of range")
	errTimeoutNotInteger = resp.Error("ERR timeout is not an integer or out of range")
	errTimeoutNegative   = resp.Error("ERR timeout is negative")
	errTimeoutRange      = resp.Error("ERR timeout is out of range")
)

// TimeoutSeconds takes a timeout in seconds, with a fraction, and returns it in
// milliseconds, rounded up. now is the call's time.
func (p *Parser) TimeoutSeconds(now int64) int64 {
	ms := math.Ceil(p.FloatOr(errTimeoutNotFloat) * 1000)
	p.Require(ms < math.MaxInt64, errTimeoutRange)
	return p.timeout(int64(max(ms, -1)), now)
}

// TimeoutMillis takes a timeout in whole milliseconds. now is the call's time.
func (p *Parser) TimeoutMillis(now int64) int64 {
	return p.timeout(p.IntOr(math.MinInt64, math.MaxInt64, errTimeoutNotInteger), now)
}

func (p *Parser) timeout(ms, now int64) int64 {
	p.Require(ms >= 0, errTimeoutNegative)
	p.Require(ms <= math.MaxInt64-now, errTimeoutRange)
	return ms
}

// Database takes the number of one of the call's databases.
func (p *Parser) Database(c *Call) int {
	db := int(p.IntBetween(math.MinInt32, math.MaxInt32))
	p.Require(db >= 0 && db < c.Databases(), ErrDBIndex)
	return db
}
