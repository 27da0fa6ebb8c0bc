package hll

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// The sparse encoding is a sequence of runs of equal registers. Lengths and ranks are
// stored less one.
//
//	00llllll           up to 64 zeros
//	01llllll llllllll  up to 16384 zeros
//	1rrrrrll           up to 4 registers of a rank up to 32
const (
	longFlag = 0x40
	rankFlag = 0x80

	maxShortZeros = 64
	maxRankRun    = 4
	maxSparseRank = 32
)

type run struct {
	rank   uint8
	length int // in registers
	size   int // in bytes
}

func startsLong(c byte) bool { return c&(rankFlag|longFlag) == longFlag }

// runAt decodes the run at a place. If the sketch ends inside it, the missing byte is zero.
func runAt(s []byte, at int) run {
	c := s[at]
	switch {
	case c&rankFlag != 0:
		return run{c>>2&(maxSparseRank-1) + 1, int(c%maxRankRun) + 1, 1}
	case c&longFlag == 0:
		return run{0, int(c) + 1, 1}
	}
	length := int(c&^longFlag)<<8 + 1
	if at+1 < len(s) {
		length += int(s[at+1])
	}
	return run{0, length, 2}
}

// appendRun encodes a run, unless its length is zero.
func appendRun(dst []byte, rank uint8, length int) []byte {
	switch {
	case length == 0:
		return dst
	case rank > 0:
		return append(dst, rankFlag|(rank-1)<<2|byte(length-1))
	case length <= maxShortZeros:
		return append(dst, byte(length-1))
	}
	return append(dst, longFlag|byte((length-1)>>8), byte(length-1))
}

// eachRun calls visit with the first register of each run whose rank is not zero.
func eachRun(s []byte, visit func(first int, r run)) error {
	first := 0
	for at := headerSize; at < len(s); {
		r := runAt(s, at)
		if first+r.length > numRegisters {
			return ErrCorrupt
		}
		if r.rank > 0 {
			visit(first, r)
		}
		at, first = at+r.size, first+r.length
	}
	if first < numRegisters {
		return ErrCorrupt
	}
	return nil
}

// findRun returns the run that holds a register, with its place and its first register.
// If there is none, the run's size is zero.
func findRun(s []byte, index int, vectors bool) (at, first int, r run) {
	for at, first = skipWords(s, index, vectors); at < len(s); at, first = at+r.size, first+r.length {
		if r = runAt(s, at); first+r.length > index && at+r.size <= len(s) {
			return at, first, r
		}
	}
	return 0, 0, run{}
}

// skipWords returns the place and first register of a run shortly before the one that
// holds index. It adds up the runs of eight bytes at once, since the kind of the next
// run is a branch that no processor can predict.
//
// Its masks have all bits of a byte set or none. In a stretch of bytes that look like
// the start of a long run, every other one is, from the first on; adding one at the
// stretches that begin on an even byte carries through them, and so tells them apart.
func skipWords(s []byte, index int, vectors bool) (at, first int) {
	const ones, evenBytes, laneSum = 0x0101010101010101, 0x00ff00ff00ff00ff, 0x0001000100010001
	var carried uint64 // the first byte, if it ends a long run
	if at = headerSize; vectors && len(s) >= headerSize+32 {
		skipped, registers, midRun := skipVectors(s[at:], index)
		if at, first = at+skipped, registers; midRun {
			carried = 0xff
		}
	}
	for ; at+8 <= len(s); at += 8 {
		w := binary.LittleEndian.Uint64(s[at:])
		ranked := w >> 7 & ones * 0xff
		alike := w >> 6 & ones * 0xff &^ (ranked | carried)
		fromEven := alike &^ (alike + alike&^(alike<<8)&(ones&evenBytes))
		heads := alike & (fromEven ^ ^uint64(evenBytes))
		tails := heads<<8 | carried

		// Each run adds one at its last byte, so the two halves of a long run may fall
		// into different words.
		low := w & (tails | 3*ones | 0x3f*ones&^ranked) &^ heads
		sum := (low&evenBytes + low>>8&evenBytes) * laneSum >> 48
		high := w & heads & (0x3f * ones)
		sum += high*ones>>56<<8 + (ones&^heads)*ones>>56
		if first+int(sum) > index {
			break
		}
		first, carried = first+int(sum), heads>>56
	}
	if carried != 0 {
		at--
		first -= int(s[at]&^longFlag) << 8
	}
	return at, first
}

// replaceRun puts runs in place of size bytes, and joins equal neighbours.
//
// Which runs are joined shows in the bytes. As in Redis, it looks at five runs from
// the one before the change, and a join counts as one of the five.
func replaceRun(s []byte, at, size int, runs []byte) []byte {
	s = slices.Replace(s, at, at+size, runs...)
	at = runBefore(s, at)
	for looks := 5; looks > 0 && at+1 < len(s); looks-- {
		r := runAt(s, at)
		if next := runAt(s, at+1); r.rank > 0 && r.rank == next.rank && r.length+next.length <= maxRankRun {
			s[at] += byte(next.length)
			s = slices.Delete(s, at+1, at+2)
		} else {
			at += r.size
		}
	}
	return s
}

// runBefore returns the place of the run before the one at a place, or of the first.
func runBefore(s []byte, at int) int {
	if at == headerSize {
		return at
	}
	alike := 0
	for at-2-alike >= headerSize && startsLong(s[at-2-alike]) {
		alike++
	}
	return at - 1 - alike%2
}

// Describe appends the runs of a sparse sketch as text: z and Z with the length for
// short and long runs of zeros, and v with the rank and the length for the others.
func Describe(dst, s []byte) ([]byte, error) {
	if len(s) > headerSize+2*numRegisters {
		return dst, ErrCorrupt
	}
	for at := headerSize; at < len(s); {
		if at > headerSize {
			dst = append(dst, ' ')
		}
		r := runAt(s, at)
		if at += r.size; r.rank > 0 {
			dst = fmt.Appendf(dst, "v:%d,%d", r.rank, r.length)
		} else {
			dst = fmt.Appendf(dst, "%c:%d", "zZ"[r.size-1], r.length)
		}
	}
	return dst, nil
}
