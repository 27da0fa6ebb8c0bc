// Package bitmap treats byte strings as sequences of bits, numbered from the highest
// bit of the first byte. Bits beyond a string's end read as zero. It keeps no state:
// the bitmap commands call it on the values of strings.
package bitmap

import (
	"encoding/binary"
	"math/bits"
)

// Get reports whether the bit at an offset is set.
func Get(b []byte, offset int64) bool {
	return offset>>3 < int64(len(b)) && b[offset>>3]&Mask(offset) != 0
}

// Mask selects the bit at an offset within its byte.
func Mask(offset int64) byte { return 0x80 >> (offset & 7) }

// before and after select the bits of a byte on either side of an offset.
func before(offset int64) byte { return ^(0xff >> (offset & 7)) }
func after(offset int64) byte  { return Mask(offset) - 1 }

// Count returns the number of set bits from first to last, which lie in order in b.
func Count(b []byte, first, last int64) int64 {
	b = b[first>>3 : last>>3+1]
	outside := bits.OnesCount8(b[0]&before(first)) + bits.OnesCount8(b[len(b)-1]&after(last))
	n, done := countVectors(b)
	return n + countWords(b[done:]) - int64(outside)
}

// Find returns the offset of the first bit with a value from first to last, which lie
// in order in b, or -1.
func Find(b []byte, set bool, first, last int64) int64 {
	var skip byte
	if !set {
		skip = 0xff
	}
	b = b[:last>>3+1]
	i := int(first >> 3)
	found := (b[i] ^ skip) &^ before(first)
	if found == 0 {
		if i += 1 + runOf(skip, b[i+1:]); i == len(b) {
			return -1
		}
		found = b[i] ^ skip
	}
	if offset := int64(i)<<3 + int64(bits.LeadingZeros8(found)); offset <= last {
		return offset
	}
	return -1
}

// runOf returns how many bytes at the start of b equal c.
func runOf(c byte, b []byte) int {
	rest, all := b, uint64(c)*0x0101010101010101
	for len(rest) >= 32 && (word(rest)^all)|(word(rest[8:])^all)|(word(rest[16:])^all)|(word(rest[24:])^all) == 0 {
		rest = rest[32:]
	}
	for len(rest) > 0 && rest[0] == c {
		rest = rest[1:]
	}
	return len(b) - len(rest)
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }
