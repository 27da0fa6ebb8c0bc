// Package structs is the Lua library "struct", which packs values into binary
// records. The host calls it when it sets up a state.
package structs

import (
	"math"
	"strings"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

// Open defines the global "struct".
func Open(l *lua.State) {
	library := l.Register(l.NewTable(0, 0), lua.Library{"pack": pack, "unpack": unpack, "size": size})
	l.Define(l.Globals(), lua.String("struct"), library.Value())
}

func pack(l *lua.State) int {
	f, b := newFormat(l), l.NewBuffer()
	l.Push(lua.Nil()) // a missing argument is reported as nil
	for arg := 2; f.next(); {
		for range f.padding(len(b.B)) {
			b.AddByte(0)
		}
		switch f.letter {
		case 'x':
			b.AddByte(0)
			continue
		case 'c', 's':
			f.packString(b, arg)
		default:
			word := f.toWord(l.CheckNumber(arg))
			for i := range f.size {
				b.AddByte(byte(word >> f.shift(i)))
			}
		}
		arg++
	}
	return l.Return(b.Finish())
}

func (f *format) packString(b *lua.Buffer, arg int) {
	s := f.l.CheckString(arg)
	if len(s) < f.size {
		f.l.ArgError(arg+1, "string too short") // scripts know the message with this number
	}
	if f.size > 0 {
		s = s[:f.size]
	}
	if b.Add(s); f.letter == 's' {
		b.AddByte(0)
	}
}

func (f *format) toWord(n float64) uint64 {
	switch f.letter {
	case 'f':
		return uint64(math.Float32bits(float32(n)))
	case 'd':
		return math.Float64bits(n)
	}
	return number.Uint64(n)
}

func (f *format) fromBytes(data string) float64 {
	var word uint64
	for i := range len(data) {
		word |= uint64(data[i]) << f.shift(i)
	}
	switch {
	case f.letter == 'f':
		return float64(math.Float32frombits(uint32(word)))
	case f.letter == 'd':
		return math.Float64frombits(word)
	case f.letter < 'a':
		return float64(word)
	}
	// The sign is taken from the field's top bit, counted modulo 64.
	sign := ^uint64(0) << ((8*f.size - 1) & 63)
	if word&sign != 0 {
		word |= sign
	}
	return float64(int64(word))
}

func unpack(l *lua.State) int {
	f, data, offset := newFormat(l), l.CheckString(2), l.OptInt(3, 1)-1
	if offset == -1 {
		l.ArgError(3, "offset must be 1 or greater")
	}
	take := func(n int) string {
		if offset < 0 || n < 0 || n > len(data)-offset {
			l.ArgError(2, "data string too short")
		}
		offset += n
		return data[offset-n : offset]
	}
	before := l.Top()
	for f.next() {
		take(f.padding(offset))
		field := take(f.size)
		l.NeedRoom(2, "too many results")
		switch {
		case f.letter == 'x':
		case f.letter == 's':
			text, _, ended := strings.Cut(data[offset:], "\x00")
			if !ended {
				l.Errorf("unfinished string in data")
			}
			take(len(text) + 1)
			l.Push(l.NewString(text))
		case f.letter != 'c':
			l.Push(lua.Number(f.fromBytes(field)))
		case f.size == 0:
			l.Push(l.NewString(take(popLength(l, before))))
		default:
			l.Push(l.NewString(field))
		}
	}
	l.Push(lua.Int(offset + 1))
	return l.Top() - before
}

// popLength takes back the last result, which is the length of a "c0" field.
func popLength(l *lua.State, before int) int {
	if l.Top() > before {
		if length, ok := l.Pop().ToNumber(); ok {
			return int(number.Int64(length))
		}
	}
	l.Errorf("format 'c0' needs a previous size")
	return 0
}

func size(l *lua.State) int {
	total := 0
	for f := newFormat(l); f.next(); total += f.padding(total) + f.size {
		if f.letter == 's' {
			l.ArgError(1, "option 's' has no fixed size")
		}
		if f.letter == 'c' && f.size == 0 {
			l.ArgError(1, "option 'c0' has no fixed size")
		}
	}
	return l.Return(lua.Int(total))
}
