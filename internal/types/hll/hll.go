// Package hll keeps HyperLogLog sketches in strings, in the format that Redis uses, so
// that they can be copied between servers. The HyperLogLog commands call it.
//
//	"HYLL"     4 bytes
//	encoding   1 byte, and 3 unused
//	estimate   8 bytes, little-endian; stale if its top bit is set
//	registers  see dense.go and sparse.go
//
// Clients can write any bytes into a string. Callers pass one through Valid first, and
// the rest of the package reports whatever damage it meets and then changes nothing.
package hll

import (
	"github.com/sorrel-db/sorrel/internal/murmur"

	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/record"
)

const (
	indexBits    = 14
	numRegisters = 1 << indexBits
	// maxRank is the rank of a hash with only zeros above its index.
	maxRank = 64 - indexBits + 1

	magic      = "HYLL"
	encodingAt = 4
	estimateAt = 8
	staleAt    = 15
	staleFlag  = 0x80
	headerSize = 16

	denseEncoding  = 0
	sparseEncoding = 1

	// Empty is a sketch that has seen nothing.
	Empty = magic + "\x01\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x80" + "\x7f\xff"
)

// ErrCorrupt reports a sparse sketch whose runs do not add up to its registers.
var ErrCorrupt = errors.New("corrupt HyperLogLog")

// Valid reports whether a string has the header of a sketch and, if dense, its length.
func Valid(s []byte) bool {
	return len(s) >= headerSize && string(s[:len(magic)]) == magic &&
		(s[encodingAt] == sparseEncoding || IsDense(s) && len(s) == denseSize)
}

// IsDense reports whether a sketch has the dense encoding.
func IsDense(s []byte) bool { return s[encodingAt] == denseEncoding }

// Cached returns the estimate in a sketch's header, and false if that is stale.
func Cached(s []byte) (int64, bool) {
	n := int64(binary.LittleEndian.Uint64(s[estimateAt:]))
	return n, n >= 0
}

// Refresh estimates the cardinality of a sketch, and stores that in its header.
func Refresh(r *record.Record) (int64, error) {
	h, err := histogramOf(r.Value())
	if err != nil {
		return 0, err
	}
	n := h.estimate()
	binary.LittleEndian.PutUint64(r.Splice(estimateAt, 8, 8)[estimateAt:], uint64(n))
	return n, nil
}

// Prefetch starts loading what adding an element to a string would read, without
// reading the string.
func Prefetch(s, element []byte) {
	if len(s) != denseSize {
		cpu.PrefetchBytes(s[:min(len(s), 1024)])
		return
	}
	index, _ := place(element)
	PrefetchHeader(s)
	cpu.PrefetchBytes(s[pairAt(index):][:2])
}

// PrefetchHeader starts loading what Valid and Cached would read.
func PrefetchHeader(s []byte) { cpu.PrefetchBytes(s[:min(len(s), headerSize)]) }

// place returns the register that an element belongs to, and the rank that it gives it.
func place(element []byte) (index int, rank uint8) {
	h := murmur.Sum64(element, 0xadc83b19)
	return int(h % numRegisters), uint8(bits.TrailingZeros64(h>>indexBits|1<<(maxRank-1)) + 1)
}
