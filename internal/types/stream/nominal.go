package stream

import (
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/number"
)

// A block's nominal size is what its entries take as a node of an RDB file, a listpack.
// Limits.Bytes applies to that, so blocks end where Redis's nodes do, and approximate
// trimming removes the same entries.

// nominalHeader returns the size of a node with no entries, apart from its two counts.
func nominalHeader(fields [][]byte) uint64 {
	const frame = 7
	size := frame + nominalInt(int64(len(fields)/2)) + nominalInt(0)
	for i := 0; i < len(fields); i += 2 {
		size += nominalString(fields[i])
	}
	return uint64(size)
}

func nominalSize(ms, seq int64, fields [][]byte, ownNames bool) uint64 {
	size, items := nominalInt(0)+nominalInt(ms)+nominalInt(seq), 3+len(fields)/2
	if ownNames {
		size, items = size+nominalInt(int64(len(fields)/2)), 4+len(fields)
	}
	for i := 1; i < len(fields); i += 2 {
		if size += nominalString(fields[i]); ownNames {
			size += nominalString(fields[i-1])
		}
	}
	return uint64(size + nominalInt(int64(items)))
}

func nominalInt(n int64) int {
	if uint64(n) < 128 {
		return 2
	}
	// By the number of bits, sign included: 13, 16, 24, 32 or 64.
	const sizes = "\x03\x03\x03\x03\x03\x03\x03\x03\x03\x03\x03\x03\x03\x04\x04\x04" +
		"\x05\x05\x05\x05\x05\x05\x05\x05\x06\x06\x06\x06\x06\x06\x06\x06\x0a"
	return int(sizes[min(bits.Len64(uint64(n^n>>63)), 32)])
}

func nominalString(s []byte) int {
	if len(s) > 0 && s[0] <= '9' {
		if n, ok := number.ParseInt(s); ok {
			return nominalInt(n)
		}
	}
	size := len(s) + 5
	if len(s) < 64 {
		return len(s) + 2
	} else if len(s) < 4096 {
		size = len(s) + 2
	}
	return size + uvarintLen(uint64(size))
}
