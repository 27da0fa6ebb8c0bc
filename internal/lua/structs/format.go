package structs

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/lua"
)

const (
	maxIntegerBytes = 32
	nativeAlignment = 8
)

// format steps through the fields of a format string. Sizes and the default
// byte order are those of 64-bit Linux on x86 or ARM, on every system.
type format struct {
	l         *lua.State
	rest      string
	bigEndian bool
	alignment int

	letter byte // the present field
	size   int
}

func newFormat(l *lua.State) format {
	return format{l: l, rest: lua.UntilZero(l.CheckString(1)), alignment: 1}
}

// next moves to the next field, and reports whether there is one.
func (f *format) next() bool {
	for f.rest != "" {
		f.letter, f.rest = f.rest[0], f.rest[1:]
		switch f.letter {
		case ' ':
		case '<', '>':
			f.bigEndian = f.letter == '>'
		case '!':
			if f.alignment = f.count(nativeAlignment); f.alignment == 0 || f.alignment&(f.alignment-1) != 0 {
				f.l.Errorf("alignment %d is not a power of 2", f.alignment)
			}
		default:
			f.size = f.fieldSize()
			return true
		}
	}
	return false
}

func (f *format) fieldSize() int {
	switch f.letter {
	case 's':
		return 0
	case 'b', 'B', 'x':
		return 1
	case 'h', 'H':
		return 2
	case 'f':
		return 4
	case 'l', 'L', 'T', 'd':
		return 8
	case 'c':
		return f.count(1)
	case 'i', 'I':
		size := f.count(4)
		if size > maxIntegerBytes {
			f.l.Errorf("integral size %d is larger than limit of %d", size, maxIntegerBytes)
		}
		return size
	}
	f.l.ArgError(1, "invalid format option '"+string([]byte{f.letter})+"'")
	return 0
}

// count reads the number after a letter.
func (f *format) count(fallback int) int {
	var value int64
	n := 0
	for ; n < len(f.rest) && f.rest[n]-'0' <= 9; n++ {
		if value = value*10 + int64(f.rest[n]-'0'); value > math.MaxInt32 {
			f.l.Errorf("integral size overflow")
		}
	}
	if f.rest = f.rest[n:]; n == 0 {
		return fallback
	}
	return int(value)
}

// padding returns how many bytes go before the field at an offset. The mask is
// applied even to a size that is no power of two, since stored data depends on it.
func (f *format) padding(offset int) int {
	if f.size == 0 || f.letter == 'c' {
		return 0
	}
	unit := min(f.size, f.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

// shift returns how many bits up in the number the field's byte i belongs.
func (f *format) shift(i int) int {
	if f.bigEndian {
		i = f.size - 1 - i
	}
	return 8 * i
}
