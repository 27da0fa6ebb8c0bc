package zset

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const signBit = 1 << 63

// numberOf maps scores to numbers in the same order. Both zeros give the same.
func numberOf(score float64) uint64 {
	b := math.Float64bits(score)
	if score < 0 {
		return ^b
	}
	return b | signBit
}

func scoreOf(number uint64) float64 {
	if number&signBit == 0 {
		return math.Float64frombits(^number)
	}
	return math.Float64frombits(number &^ signBit)
}

// packScore returns a score as the index holds it: without the low bytes that are
// zero, as they are in most whole numbers. There are only three lengths, so that a
// changing score can mostly be overwritten in place.
func packScore(buf *[8]byte, score float64) []byte {
	b := math.Float64bits(score)
	binary.LittleEndian.PutUint64(buf[:], b)
	return buf[min(bits.TrailingZeros64(b)/16, 2)*2:]
}

// unpackScore undoes packScore. No bytes give 0.
func unpackScore(packed []byte) float64 {
	if len(packed) == 0 {
		return 0
	}
	low := uint64(binary.LittleEndian.Uint32(packed)) << (64 - 8*len(packed))
	return math.Float64frombits(uint64(binary.LittleEndian.Uint32(packed[len(packed)-4:]))<<32 | low)
}
