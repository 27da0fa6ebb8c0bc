// Package murmur has the hash functions by Austin Appleby that Redis's formats prescribe.
// Data types call it.
package murmur

import "encoding/binary"

// Sum64 is MurmurHash64A.
func Sum64(b []byte, seed uint64) uint64 {
	const multiplier, shift = 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(b))*multiplier
	for ; len(b) >= 8; b = b[8:] {
		k := binary.LittleEndian.Uint64(b) * multiplier
		h = (h ^ (k^k>>shift)*multiplier) * multiplier
	}
	// The last bytes are read in pieces that may overlap.
	if n := len(b); n >= 4 {
		h = (h ^ (uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4)&63))) * multiplier
	} else if n > 0 {
		h = (h ^ (uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)&63) | uint64(b[n-1])<<(8*(n-1)&63))) * multiplier
	}
	h = (h ^ h>>shift) * multiplier
	return h ^ h>>shift
}

// Sum32 is MurmurHash2.
func Sum32(b []byte, seed uint32) uint32 {
	const multiplier = 0x5bd1e995
	h := seed ^ uint32(len(b))
	for ; len(b) >= 4; b = b[4:] {
		k := binary.LittleEndian.Uint32(b) * multiplier
		h = h*multiplier ^ (k^k>>24)*multiplier
	}
	if n := len(b); n > 0 {
		h = (h ^ (uint32(b[0]) | uint32(b[n/2])<<(8*(n/2)&31) | uint32(b[n-1])<<(8*(n-1)&31))) * multiplier
	}
	h = (h ^ h>>13) * multiplier
	return h ^ h>>15
}
