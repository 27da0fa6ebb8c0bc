//go:build !purego

package rdb

import "golang.org/x/sys/cpu"

const (
	// foldBytes is how many bytes one turn of the assembly loop takes.
	foldBytes = 64
	// maxFold bounds one call, since the scheduler cannot interrupt assembly.
	maxFold = 1 << 20
)

// foldFactors move the two halves of 16 bytes foldBytes further on. A carry-less product of
// reversed bits comes out one place too high, for which the powers are one less.
var foldFactors = [2]uint64{shifted(1<<63, 8*foldBytes+64-1), shifted(1<<63, 8*foldBytes-1)}

// checksumVectors extends a checksum over the first done bytes of b.
func checksumVectors(crc uint64, b []byte) (_ uint64, done int) {
	var rest [foldBytes]byte
	for cpu.X86.HasPCLMULQDQ && len(b)-done >= 2*foldBytes {
		size := min(len(b)-done, maxFold) &^ (foldBytes - 1)
		fold(&rest, crc, &b[done], size, &foldFactors)
		crc, done = checksumTables(0, rest[:]), done+size
	}
	return crc, done
}

// fold fills rest with bytes whose checksum is crc extended over b. size is a multiple of
// foldBytes, and at least twice that.
//
//go:noescape
func fold(rest *[foldBytes]byte, crc uint64, b *byte, size int, factors *[2]uint64)
