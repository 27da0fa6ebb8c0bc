package bitmap

import (
	"encoding/binary"
	"math"
)

// Field is an integer stored in consecutive bits, the highest first.
type Field struct {
	Offset int64
	// Width is from 1 to 64 bits, or to 63 if the field is not Signed.
	Width  uint8
	Signed bool
}

// Overflow says what becomes of a number that does not fit a field.
type Overflow uint8

// The treatments of overflow.
const (
	Wrap Overflow = iota
	Saturate
	Fail
)

// Span returns the place and the number of the bytes that hold the field.
func (f Field) Span() (off, n int) {
	return int(f.Offset >> 3), (int(f.Offset&7) + int(f.Width) + 7) >> 3
}

// Get returns the field's value in b.
func (f Field) Get(b []byte) int64 {
	var window [9]byte
	if f.Offset>>3 < int64(len(b)) {
		copy(window[:], b[f.Offset>>3:])
	}
	skip := f.Offset & 7
	return f.fromTop(binary.BigEndian.Uint64(window[:])<<skip | uint64(window[8])>>(8-skip))
}

// Put stores a value in the bytes of the field's Span.
func (f Field) Put(span []byte, value int64) {
	var window [9]byte
	copy(window[:], span)
	skip := f.Offset & 7
	top, mask := f.toTop(value), f.toTop(-1)
	binary.BigEndian.PutUint64(window[:], binary.BigEndian.Uint64(window[:])&^(mask>>skip)|top>>skip)
	window[8] = window[8]&^byte(mask<<(8-skip)) | byte(top<<(8-skip))
	copy(span, window[:])
}

// toTop and fromTop move a value to and from the highest bits of a word.
func (f Field) toTop(value int64) uint64 { return uint64(value) << (64 - f.Width) }

func (f Field) fromTop(top uint64) int64 {
	if f.Signed {
		return int64(top) >> (64 - f.Width)
	}
	return int64(top >> (64 - f.Width))
}

func (f Field) limits() (low, high int64) {
	if f.Signed {
		return f.fromTop(1 << 63), f.fromTop(math.MaxInt64)
	}
	return 0, f.fromTop(math.MaxUint64)
}

// Fit returns what the field holds when it is set to a value, and false if that fails.
// To an unsigned field, a negative value is a very large one.
func (f Field) Fit(value int64, overflow Overflow) (int64, bool) {
	return f.settle(value, false, value > 0 || !f.Signed, overflow)
}

// Add returns what the field holds when its value is incremented, and false if that fails.
func (f Field) Add(value, increment int64, overflow Overflow) (int64, bool) {
	sum := value + increment
	return f.settle(sum, (sum > value) != (increment > 0), increment > 0, overflow)
}

// settle treats a result, which may have wrapped around 64 bits already.
func (f Field) settle(result int64, wrapped, upward bool, overflow Overflow) (int64, bool) {
	low, high := f.limits()
	switch {
	case overflow == Wrap, !wrapped && low <= result && result <= high:
		return f.fromTop(f.toTop(result)), true
	case upward:
		return high, overflow == Saturate
	}
	return low, overflow == Saturate
}
