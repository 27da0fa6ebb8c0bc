package hll

import "encoding/binary"

// The dense encoding gives each register six bits, from the lowest bit of each byte up.
const (
	rankBits   = 6
	rankMask   = 1<<rankBits - 1
	packedSize = numRegisters * rankBits / 8
	denseSize  = headerSize + packedSize
)

type packed = [packedSize]byte

// pairAt returns the place in a sketch of two bytes that contain a register. They never
// reach past the end, and for the first register begin in the header.
func pairAt(index int) int { return headerSize + (index*rankBits+rankBits-1)>>3 - 1 }

// pairShift returns where in its pair of bytes a register begins.
func pairShift(index int) int { return 8*headerSize + index*rankBits - 8*pairAt(index) }

func denseRank(s []byte, index int) uint8 {
	return uint8(binary.LittleEndian.Uint16(s[pairAt(index):])>>pairShift(index)) & rankMask
}

func setDenseRank(s []byte, index int, rank uint8) {
	pair, shift := s[pairAt(index):], pairShift(index)
	binary.LittleEndian.PutUint16(pair, binary.LittleEndian.Uint16(pair)&^(rankMask<<shift)|uint16(rank)<<shift)
}

// mergePortable raises each of the ranks to its register in p.
func mergePortable(ranks *[numRegisters]uint8, p *packed) {
	for i := range numRegisters / 4 {
		in, out := p[3*i:3*i+3], ranks[4*i:4*i+4]
		four := uint32(in[0]) | uint32(in[1])<<8 | uint32(in[2])<<16
		out[0] = max(out[0], uint8(four)&rankMask)
		out[1] = max(out[1], uint8(four>>rankBits)&rankMask)
		out[2] = max(out[2], uint8(four>>(2*rankBits))&rankMask)
		out[3] = max(out[3], uint8(four>>(3*rankBits)))
	}
}

// packPortable sets the registers in p to the ranks.
func packPortable(p *packed, ranks *[numRegisters]uint8) {
	for i := range numRegisters / 4 {
		in, out := ranks[4*i:4*i+4], p[3*i:3*i+3]
		out[0], out[1], out[2] = in[0]|in[1]<<6, in[1]>>2|in[2]<<4, in[2]>>4|in[3]<<2
	}
}
