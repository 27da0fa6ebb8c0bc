package bitmap

import (
	"encoding/binary"
	"math/bits"
)

// A gate makes one bit of two. The assembly knows these numbers.
type gate int

const (
	and gate = iota
	or
	xor
	andNot // the first and not the second
	nand
)

// apply sets dst to the gate of a and b, which are at least as long. Either may be dst.
func (g gate) apply(dst, a, b []byte) {
	a, b = a[:len(dst)], b[:len(dst)]
	done := g.applyVectors(dst, a, b)
	g.applyWords(dst[done:], a[done:], b[done:])
}

func (g gate) of(a, b uint64) uint64 {
	switch g {
	case and:
		return a & b
	case or:
		return a | b
	case xor:
		return a ^ b
	case andNot:
		return a &^ b
	}
	return ^(a & b)
}

// applyWords is the portable twin of applyVectors, and finishes what that leaves.
func (g gate) applyWords(dst, a, b []byte) {
	i := 0
	for ; i+8 <= len(dst); i += 8 {
		binary.LittleEndian.PutUint64(dst[i:i+8], g.of(word(a[i:i+8]), word(b[i:i+8])))
	}
	for ; i < len(dst); i++ {
		dst[i] = byte(g.of(uint64(a[i]), uint64(b[i])))
	}
}

// countWords is the portable twin of countVectors, and finishes what that leaves.
func countWords(b []byte) (n int64) {
	for ; len(b) >= 8; b = b[8:] {
		n += int64(bits.OnesCount64(word(b)))
	}
	for _, c := range b {
		n += int64(bits.OnesCount8(c))
	}
	return n
}
