// Package ttl reads the ways in which commands give a deadline. The families of
// strings, keys and hashes call it.
package ttl

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const errJitter = resp.Error("ERR JITTER must be an integer that is not negative")

// Unit is a way to state a deadline, named after the option of SET that uses it.
type Unit uint8

// The units. The zero Unit is none.
const (
	EX Unit = 1 + iota
	PX
	EXAT
	PXAT
)

var words = [...]string{EX: "EX", PX: "PX", EXAT: "EXAT", PXAT: "PXAT"}

// Named returns the unit that an argument names, or 0.
func Named(arg []byte) Unit {
	for unit := EX; unit <= PXAT; unit++ {
		if engine.Is(arg, words[unit]) {
			return unit
		}
	}
	return 0
}

// Option takes the next argument if it names a unit and another follows it.
func Option(p *engine.Parser) Unit {
	for unit := EX; unit <= PXAT; unit++ {
		if p.Option(words[unit]) {
			return unit
		}
	}
	return 0
}

func (u Unit) seconds() bool  { return u == EX || u == EXAT }
func (u Unit) relative() bool { return u == EX || u == PX }

// Deadline converts n of the unit to Unix milliseconds, and reports false if that overflows.
func (u Unit) Deadline(n, now int64) (int64, bool) {
	if u.seconds() {
		if n > math.MaxInt64/1000 || n < math.MinInt64/1000 {
			return 0, false
		}
		n *= 1000
	}
	if u.relative() {
		return number.AddInt(n, now)
	}
	return n, true
}

// Positive reads an amount of the unit that must be above zero, as a deadline.
func (u Unit) Positive(c *engine.Call, arg []byte) (int64, error) {
	n, ok := number.ParseInt(arg)
	if !ok {
		return 0, engine.ErrNotInteger
	}
	deadline, ok := u.Deadline(n, c.Now())
	if !ok || n <= 0 {
		return 0, Invalid(c)
	}
	return deadline, nil
}

// Jitter puts a deadline off by a random number of milliseconds, up to an amount of the unit.
func (u Unit) Jitter(c *engine.Call, deadline int64, most []byte) (int64, error) {
	n, ok := number.ParseInt(most)
	if !ok || n < 0 {
		return 0, errJitter
	}
	span := PX
	if u.seconds() {
		span = EX
	}
	latest, ok := span.Deadline(n, deadline)
	if !ok {
		return 0, Invalid(c)
	}
	return deadline + int64(c.Rand().Uint64N(uint64(latest-deadline)+1)), nil
}

// Show converts a deadline to the unit, rounding to the nearest second.
func (u Unit) Show(deadline, now int64) int64 {
	if u.relative() {
		deadline = max(deadline-now, 0)
	}
	if u.seconds() {
		return int64((uint64(deadline) + 500) / 1000)
	}
	return deadline
}

// Invalid returns the error for a deadline that is out of range.
func Invalid(c *engine.Call) error {
	return resp.Errorf("invalid expire time in '%s' command", c.Command().FullName())
}
