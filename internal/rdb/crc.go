package rdb

import "encoding/binary"

// jones is the polynomial of the checksum, with its bits reversed.
const jones = 0x95AC9329AC4BC9B5

// shifted multiplies a remainder by x to the power of n.
func shifted(crc uint64, n int) uint64 {
	for range n {
		crc = crc>>1 ^ jones&-(crc&1)
	}
	return crc
}

// crcTables[k][b] is the checksum of the byte b followed by k zeros. The standard library
// builds such tables anew at every call unless the polynomial is one of its own.
var crcTables = func() (t [16][256]uint64) {
	for b := range t[0] {
		t[0][b] = shifted(uint64(b), 8)
	}
	for k := 1; k < len(t); k++ {
		for b, crc := range t[k-1] {
			t[k][b] = crc>>8 ^ t[0][byte(crc)]
		}
	}
	return t
}()

// Checksum extends a CRC-64, which starts at 0, over more bytes.
func Checksum(crc uint64, b []byte) uint64 {
	crc, done := checksumVectors(crc, b)
	return checksumTables(crc, b[done:])
}

// checksumTables is the portable twin of checksumVectors, and finishes what that leaves.
func checksumTables(crc uint64, b []byte) uint64 {
	t := &crcTables
	for ; len(b) >= 16; b = b[16:] {
		// Only the first half depends on the round before.
		rest := t[7][b[8]] ^ t[6][b[9]] ^ t[5][b[10]] ^ t[4][b[11]] ^ t[3][b[12]] ^ t[2][b[13]] ^ t[1][b[14]] ^ t[0][b[15]]
		x := crc ^ binary.LittleEndian.Uint64(b)
		crc = (rest ^ t[15][byte(x)] ^ t[14][byte(x>>8)]) ^ (t[13][byte(x>>16)] ^ t[12][byte(x>>24)]) ^
			((t[11][byte(x>>32)] ^ t[10][byte(x>>40)]) ^ (t[9][byte(x>>48)] ^ t[8][x>>56]))
	}
	for _, c := range b {
		crc = crc>>8 ^ t[0][byte(crc)^c]
	}
	return crc
}
