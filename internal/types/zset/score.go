package zset

import (
	"encoding/binary"
	"math"

	"github.com/sorrel-db/sorrel/internal/radix"
)

const signBit = 1 << 63

// numberOf maps scores to numbers in the same order. Both zeros give the same.
func numberOf(score float64) uint64 { return radix.OfFloat(score) }

func scoreOf(number uint64) float64 {
	if number&signBit == 0 {
		return math.Float64frombits(^number)
	}
	return math.Float64frombits(number &^ signBit)
}

// packScore returns a score as the index holds it: a whole number that fits as a signed
// integer of 4 or 6 bytes, and any other in 8. With so few lengths, a changing score can
// mostly be overwritten in place.
func packScore(buf *[8]byte, score float64) []byte {
	b, size := math.Float64bits(score), 8
	if whole := int64(score); math.Abs(score) < 1<<47 && math.Float64bits(float64(whole)) == b {
		if b, size = uint64(whole), 6; whole == int64(int32(whole)) {
			size = 4
		}
	}
	binary.LittleEndian.PutUint64(buf[:], b)
	return buf[:size]
}

// unpackScore undoes packScore. No bytes give 0.
func unpackScore(packed []byte) float64 {
	switch len(packed) {
	case 4:
		return float64(int32(binary.LittleEndian.Uint32(packed)))
	case 6:
		return float64(int64(int16(binary.LittleEndian.Uint16(packed[4:])))<<32 | int64(binary.LittleEndian.Uint32(packed)))
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(packed))
	}
	return 0
}
