// Package protocol has what the search commands share toward their clients: the reading of
// arguments, the form of errors and the frame of a reply. Any part of search may call it.
package protocol

import (
	"fmt"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// Errorf returns an error reply. Those of search have no code in front.
func Errorf(format string, args ...any) error { return resp.Error(fmt.Sprintf(format, args...)) }

// BadArguments returns the error for the value of an option.
func BadArguments(option, why string) error { return Errorf("Bad arguments for %s: %s", option, why) }

// Args reads the arguments of a search command, with the errors that its clients know.
type Args struct{ engine.Parser }

// NewArgs returns a parser of some arguments.
func NewArgs(args [][]byte) Args { return Args{engine.ParseArgs(args)} }

// Bad fails because of the value of an option.
func (p *Args) Bad(option, why string) { p.Fail(BadArguments(option, why)) }

// The reasons for which a value is bad.
const (
	Absent      = "Expected an argument, but none provided"
	WrongType   = "Could not convert argument to expected type"
	OutOfBounds = "Value is outside acceptable bounds"
)

// Value takes the value of an option.
func (p *Args) Value(option string) []byte {
	if !p.More() {
		p.Bad(option, Absent)
	}
	return p.Bytes()
}

// Integer takes the value of an option that is an integer from low to high.
func (p *Args) Integer(option string, low, high int64) int64 {
	n, ok := number.ParseInt(p.Value(option))
	if !ok {
		p.Bad(option, WrongType)
	} else if n < low || n > high {
		p.Bad(option, OutOfBounds)
		return low
	}
	return n
}

// Real takes the value of an option that is a number from low to high.
func (p *Args) Real(option string, low, high float64) float64 {
	f, ok := number.ParseFloat(p.Value(option))
	if !ok {
		p.Bad(option, WrongType)
	} else if f < low || f > high {
		p.Bad(option, OutOfBounds)
	}
	return f
}

// List takes a count, of at most limit, and that many values.
func (p *Args) List(option string, limit int) [][]byte {
	n := int(p.Integer(option, 0, int64(limit)))
	if n > p.Left() {
		p.Bad(option, Absent)
	}
	return p.Take(n)
}

// Limit takes the two values of LIMIT.
func Limit(p *engine.Parser) (offset, count int64) {
	const errNumbers = resp.Error("LIMIT needs two numeric arguments")
	p.Require(p.Left() >= 2, resp.Error("LIMIT requires two arguments"))
	return p.IntOr(0, math.MaxInt64, errNumbers), p.IntOr(0, math.MaxInt64, errNumbers)
}
