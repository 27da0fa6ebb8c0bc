package stdlib

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

const (
	// maxItemBytes is more than any directive writes, except a whole string.
	maxItemBytes = 512
	noPrecision  = -1
)

// directive is one conversion of string.format, with the meaning it has in C's printf.
type directive struct {
	flags     string
	width     int
	precision int
	verb      byte
}

func (d *directive) has(flag byte) bool {
	return d.flags != "" && strings.IndexByte(d.flags, flag) >= 0
}

func format(l *lua.State) int {
	rest, b := l.CheckString(1), l.NewBuffer()
	for arg := 1; ; {
		literal, after, found := strings.Cut(rest, "%")
		if b.Add(literal); !found {
			return l.Return(b.Finish())
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			b.AddByte('%')
			continue
		}
		if arg++; arg > l.Top() {
			l.ArgError(arg, "no value")
		}
		var d directive
		rest = d.parse(l, rest)
		d.write(l, b, arg)
	}
}

// parse reads what follows a '%', and returns the rest of the format.
func (d *directive) parse(l *lua.State, s string) string {
	n := 0
	for n < len(s) && (s[n] == '-' || s[n] == '+' || s[n] == ' ' || s[n] == '#' || s[n] == '0') {
		n++
	}
	if n > 5 {
		l.Errorf("invalid format (repeated flags)")
	}
	d.flags, d.precision = s[:n], noPrecision
	d.width, s = twoDigits(l, s[n:])
	if after, ok := strings.CutPrefix(s, "."); ok {
		d.precision, s = twoDigits(l, after)
	}
	if s == "" {
		return s
	}
	d.verb = s[0]
	return s[1:]
}

func twoDigits(l *lua.State, s string) (value int, rest string) {
	for n := 0; s != "" && s[0]-'0' <= 9; n, s = n+1, s[1:] {
		if n == 2 {
			l.Errorf("invalid format (width or precision too long)")
		}
		value = value*10 + int(s[0]-'0')
	}
	return value, s
}

func (d *directive) write(l *lua.State, b *lua.Buffer, arg int) {
	b.Grow(maxItemBytes)
	switch start := len(b.B); d.verb {
	case 'd', 'i':
		i := number.Int64(l.CheckNumber(arg))
		b.B = d.integer(b.B, d.sign(i < 0), uint64(max(i, -i)), 10)
	case 'u', 'o', 'x', 'X':
		b.B = d.unsigned(b.B, number.Uint64(l.CheckNumber(arg)))
	case 'e', 'E', 'f', 'g', 'G':
		b.B = d.float(b.B, l.CheckNumber(arg))
	case 'c':
		b.B = d.pad(append(b.B, byte(number.Int64(l.CheckNumber(arg)))), start, start, false)
		if zero := bytes.IndexByte(b.B[start:], 0); zero >= 0 {
			b.B = b.B[:start+zero]
		}
	case 's':
		d.text(b, l.CheckString(arg))
	case 'q':
		quote(b, l.CheckString(arg))
	default:
		l.Errorf("invalid option '%%%s' to 'format'", lua.UntilZero(string([]byte{d.verb})))
	}
}

// pad widens the item from start. Zeros, where allowed, go in at digits.
func (d *directive) pad(dst []byte, start, digits int, zeros bool) []byte {
	missing := d.width - (len(dst) - start)
	switch {
	case missing <= 0:
		return dst
	case d.has('-'):
		return fill(dst, len(dst), missing, ' ')
	case zeros && d.has('0'):
		return fill(dst, digits, missing, '0')
	}
	return fill(dst, start, missing, ' ')
}

// fill inserts n copies of c at an offset.
func fill(dst []byte, at, n int, c byte) []byte {
	dst = slices.Grow(dst, n)[:len(dst)+n]
	copy(dst[at+n:], dst[at:])
	for i := range n {
		dst[at+i] = c
	}
	return dst
}

func (d *directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

func (d *directive) unsigned(dst []byte, u uint64) []byte {
	switch {
	case d.verb == 'u':
		return d.integer(dst, "", u, 10)
	case d.verb == 'o':
		return d.integer(dst, "", u, 8)
	case d.has('#') && u != 0:
		return d.integer(dst, "0x", u, 16)
	}
	return d.integer(dst, "", u, 16)
}

func (d *directive) integer(dst []byte, prefix string, u uint64, base int) []byte {
	start, digits := len(dst), len(dst)+len(prefix)
	dst = append(dst, prefix...)
	if u != 0 || d.precision != 0 {
		dst = strconv.AppendUint(dst, u, base)
	}
	if missing := d.precision - (len(dst) - digits); missing > 0 {
		dst = fill(dst, digits, missing, '0')
	}
	if base == 8 && d.has('#') && (len(dst) == digits || dst[digits] != '0') {
		dst = fill(dst, digits, 1, '0')
	}
	if d.verb == 'X' {
		flipCase(dst[start:], 'a')
	}
	return d.pad(dst, start, digits, d.precision == noPrecision)
}

func (d *directive) float(dst []byte, f float64) []byte {
	start, verb, precision := len(dst), d.verb|0x20, d.precision
	if precision == noPrecision {
		precision = 6
	} else if verb == 'g' {
		precision = max(precision, 1)
	}
	dst = append(dst, d.sign(math.Signbit(f))...)
	digits, finite := len(dst), !math.IsInf(f, 0) && !math.IsNaN(f)
	if finite && d.has('#') {
		dst = fmt.Appendf(dst, "%#.*"+string(rune(verb)), precision, math.Abs(f))
	} else {
		dst = number.AppendFloat(dst, math.Abs(f), verb, precision)
	}
	if verb != d.verb {
		flipCase(dst[start:], 'a')
	}
	return d.pad(dst, start, digits, finite)
}

func (d *directive) text(b *lua.Buffer, s string) {
	// Lua 5.1 passes a shorter string through C, where a zero byte ends it.
	const wholeFrom = 100
	if d.precision != noPrecision {
		s = lua.UntilZero(s[:min(len(s), d.precision)])
	} else if len(s) < wholeFrom {
		s = lua.UntilZero(s)
	}
	start := len(b.B)
	b.Add(s)
	b.B = d.pad(b.B, start, start, false)
}

func quote(b *lua.Buffer, s string) {
	b.AddByte('"')
	for i := range len(s) {
		switch c := s[i]; c {
		case '"', '\\', '\n':
			b.AddByte('\\')
			b.AddByte(c)
		case '\r':
			b.Add(`\r`)
		case 0:
			b.Add(`\000`)
		default:
			b.AddByte(c)
		}
	}
	b.AddByte('"')
}
