package lua

import (
	"strings"

	"github.com/sorrel-db/sorrel/internal/lua/number"
)

const (
	// Strings of up to smallStringBytes are cut from shared blocks, which costs
	// far less than an allocation each. A block is never written twice.
	smallStringBytes = 128
	blockBytes       = 1024
	keptBufferBytes  = 64 << 10
	// MaxNumberBytes is the most that Lua's text for a number takes.
	MaxNumberBytes = 24
)

// NewString returns a copy of s. Use it for a part of a longer string, which
// would otherwise keep the whole alive unseen by the memory count.
func (l *State) NewString(s string) Value {
	if len(s) > smallStringBytes {
		l.chargeString(len(s))
		return String(strings.Clone(s))
	}
	return l.cut(append(l.blockSpace(len(s)), s...))
}

// NewBytes returns a copy of b as a string.
func (l *State) NewBytes(b []byte) Value { return l.NewString(stringOf(b)) }

// NumberString returns the text of a number.
func (l *State) NumberString(f float64) Value {
	return l.cut(number.Append(l.blockSpace(MaxNumberBytes), f))
}

// blockSpace returns an empty slice with room for n bytes, to fill and pass to cut.
func (l *State) blockSpace(n int) []byte {
	if cap(l.block)-l.blockUsed < n {
		l.newBlock()
	}
	return l.block[l.blockUsed:l.blockUsed]
}

func (l *State) newBlock() {
	l.Charge(blockBytes)
	l.block, l.blockUsed = make([]byte, blockBytes), 0
}

func (l *State) cut(filled []byte) Value {
	l.blockUsed += len(filled)
	return String(stringOf(filled))
}

func (l *State) chargeString(n int) {
	if l.Charge(n); n > maxStringBytes {
		l.fail("string length overflow")
	}
}

// UntilZero cuts s where C, and so Lua and Redis, take a message or a format to end.
func UntilZero(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}

func appendText(dst []byte, v Value) []byte {
	if v.IsNumber() {
		return number.Append(dst, v.num())
	}
	return append(dst, v.str()...)
}

// textBytes returns the most that appendText writes for v.
func textBytes(v Value) int {
	if v.IsNumber() {
		return MaxNumberBytes
	}
	return len(v.str())
}

// join concatenates strings and numbers.
func (l *State) join(parts []Value) Value {
	size := 0
	for _, v := range parts {
		size += textBytes(v)
	}
	if size <= smallStringBytes {
		dst := l.blockSpace(size)
		for _, v := range parts {
			dst = appendText(dst, v)
		}
		return l.cut(dst)
	}
	l.chargeString(size)
	var joined strings.Builder // unlike make, it does not clear the memory first
	joined.Grow(size)
	for _, v := range parts {
		if v.IsNumber() {
			var digits [MaxNumberBytes]byte
			joined.Write(number.Append(digits[:0], v.num()))
		} else {
			joined.WriteString(v.str())
		}
	}
	return String(joined.String())
}

// Buffer builds a string within the memory limit. Buffers end in the reverse
// of the order they began, by Finish, Release or an error.
type Buffer struct {
	// B is the bytes so far. Append to it directly only as much as Grow has allowed.
	B []byte
	l *State
}

// NewBuffer returns an empty buffer.
func (l *State) NewBuffer() *Buffer {
	if l.buffersInUse == len(l.buffers) {
		l.buffers = append(l.buffers, &Buffer{l: l})
	}
	l.buffersInUse++
	return l.buffers[l.buffersInUse-1]
}

// Grow makes room for n more bytes.
func (b *Buffer) Grow(n int) {
	if n > cap(b.B)-len(b.B) {
		b.grow(n)
	}
}

func (b *Buffer) grow(n int) {
	size := max(len(b.B)+n, min(cap(b.B)+cap(b.B)/2, maxStringBytes), smallStringBytes)
	b.l.chargeString(size)
	b.B = append(make([]byte, 0, size), b.B...)
}

// Add appends s.
func (b *Buffer) Add(s string) {
	b.Grow(len(s))
	b.B = append(b.B, s...)
}

// AddByte appends c.
func (b *Buffer) AddByte(c byte) {
	b.Grow(1)
	b.B = append(b.B, c)
}

// AddText appends a string or a number.
func (b *Buffer) AddText(v Value) {
	if v.IsText() {
		b.Grow(textBytes(v))
		b.B = appendText(b.B, v)
	}
}

// Finish ends the buffer and returns its bytes as a string.
func (b *Buffer) Finish() Value {
	v := String(stringOf(b.B))
	if cap(b.B) <= keptBufferBytes || len(b.B) < cap(b.B)-cap(b.B)/8 {
		v = b.l.NewBytes(b.B)
	}
	b.Release()
	return v
}

// Release ends the buffer.
func (b *Buffer) Release() {
	if b.B = b.B[:0]; cap(b.B) > keptBufferBytes {
		b.B = nil
	}
	b.l.buffersInUse--
}
