package arena

import (
	"encoding/binary"
	"math/bits"
)

// Ref names a block. The zero Ref names none. It uses the low [RefBits] bits: a
// size class above an address, which is a chunk and an offset in units of 8 bytes.
type Ref uint64

const (
	// RefBits is the number of low bits that a Ref uses.
	RefBits = AddressBits + 8
	// RefSize is the number of bytes that PutRef writes.
	RefSize = RefBits / 8
	// AddressBits is the number of low bits that Ref.Address uses.
	AddressBits = 40

	offsetBits = chunkShift - 3
)

func makeRef(class uint8, address uint64) Ref { return Ref(class)<<AddressBits | Ref(address) }

// RefAt rebuilds the Ref of a block from its address and the size that was asked
// of Alloc, for holders that know the size anyway and want to save a byte.
func RefAt(address uint64, size int) Ref { return makeRef(classOf(size), address) }

// Address returns the part of r that says where the block is.
func (r Ref) Address() uint64 { return uint64(r) & (1<<AddressBits - 1) }

// Size returns the usable size of the block in bytes.
func (r Ref) Size() int { return classSize[r.class()] }

func (r Ref) class() uint8 { return uint8(r >> AddressBits) }
func (r Ref) base() uint16 { return uint16(r >> offsetBits) }
func (r Ref) offset() int  { return int(r&(1<<offsetBits-1)) << 3 }
func (r Ref) page() pageID { return pageID(r.Address() >> (pageShift - 3)) }

// PutRef stores r in the first RefSize bytes of b.
func PutRef(b []byte, r Ref) {
	binary.LittleEndian.PutUint16(b[4:], uint16(r>>32))
	binary.LittleEndian.PutUint32(b, uint32(r))
}

// GetRef loads what PutRef stored.
func GetRef(b []byte) Ref {
	return Ref(binary.LittleEndian.Uint16(b[4:]))<<32 | Ref(binary.LittleEndian.Uint32(b))
}

// Sizes rise in steps of 8 bytes up to 128, then in eight steps per doubling, so
// a block wastes at most an eighth and a growing one is copied rarely. A block
// whose size is a power of two is aligned to it, up to the size of a page.
const (
	maxSlabBlock = 128 << 10
	slabClasses  = 97 // classOf(maxSlabBlock) + 1
)

var classSize = func() (sizes [256]int) {
	for c := range sizes {
		if sizes[c] = c * 8; c > 16 {
			sizes[c] = (8 + c%8) << (c/8 + 2)
		}
	}
	return sizes
}()

func classOf(size int) uint8 {
	if size <= 128 {
		return uint8(max(size+7, 8) >> 3)
	}
	shift := bits.Len(uint(size-1)) - 4
	return uint8((size-1)>>shift + 8*shift - 23)
}

// RoundUp returns the size of the block that Alloc gives for size bytes.
func RoundUp(size int) int { return classSize[classOf(size)] }
