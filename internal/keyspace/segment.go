package keyspace

import (
	"encoding/binary"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// A table's pages are segments: a header and some buckets, a cache line each. A key
// goes to its home bucket or, if that is full, to the next one with room. Finding it
// thus costs two cache misses, bucket and record, and both can be prefetched.
const (
	bucketSlots     = 10
	minSegmentBytes = 2 * cpu.CacheLine
	maxSegmentBytes = 64 * cpu.CacheLine

	// homeBits is how many bits of a position, after its segment's, choose the bucket.
	homeBits = 16
	// maxDepth keeps the start of every bucket within the bits of a cursor.
	maxDepth = cursorBits - shardBits - homeBits
)

// bucket is one cache line:
//
//	tags     10 bytes: a byte of each key's hash, or 0 for an empty slot
//	overflow  1 byte: how many keys passed over this bucket; it sticks at 255
//	hint      3 bytes: no record here is due before this; see expiry.go
//	slots    10 addresses of 5 bytes
type bucket [cpu.CacheLine]byte

const (
	overflowOff = bucketSlots
	slotsOff    = overflowOff + 4
	slotSize    = arena.AddressBits / 8
)

func tagOf(hash uint64) byte { return max(byte(hash), 1) }

// slotSet holds slots of a bucket in an order that is cheap to compute: slot i is
// bit 8i for the first eight, and bit 8(i-8)+1 for the last two.
type slotSet uint64

const (
	eachByte         = 0x0101010101010101
	allSlots slotSet = eachByte | 0x0202
)

func (s slotSet) first() int {
	bit := bits.TrailingZeros64(uint64(s))
	return bit>>3 | bit&1<<3
}

func (s slotSet) rest() slotSet { return s & (s - 1) }

// match returns the slots with a tag.
func (b *bucket) match(tag byte) slotSet {
	tags := eachByte * uint64(tag)
	return slotSet(zeroBytes(binary.LittleEndian.Uint64(b[:])^tags)>>7 |
		zeroBytes(binary.LittleEndian.Uint64(b[8:])^tags)>>6&0x0202)
}

// zeroBytes sets the top bit of each byte that is zero in x, and no other bit.
func zeroBytes(x uint64) uint64 {
	const low = eachByte * 0x7f
	return ^(x&low + low | x | low)
}

func (b *bucket) occupied() slotSet { return b.match(0) ^ allSlots }

func (b *bucket) address(slot int) uint64 {
	return binary.LittleEndian.Uint64(b[slotsOff-3+slot*slotSize:][:8]) >> 24
}

func (b *bucket) setAddress(slot int, address uint64) {
	field := b[slotsOff+slot*slotSize:]
	field[4] = byte(address >> 32)
	binary.LittleEndian.PutUint32(field, uint32(address))
}

type segmentHeader struct {
	count    int64
	due      int64 // no record of the segment is due before this
	hintBase int64 // what the buckets' hints count from; 0 until one is set
}

// segment is a view of a segment's block.
type segment struct {
	*segmentHeader
	buckets []bucket
}

func viewSegment(block []byte) segment {
	return segment{arena.As[segmentHeader](block), arena.AsSlice[bucket](block)[1:]}
}

func newSegment(m *arena.Mem, size int, hintBase int64) (arena.Ref, segment) {
	ref, block := m.Alloc(size)
	clear(block)
	s := viewSegment(block)
	s.due, s.hintBase = never, hintBase
	return ref, s
}

func bucketCount(p trie.Page) int { return int(uint(p.Ref().Size())/cpu.CacheLine) - 1 }

// capacity returns how many keys a segment of a size takes before it has to grow.
func capacity(size int) int64 { return int64(uint(size)/cpu.CacheLine-1) * (bucketSlots - 1) }

// position returns what orders a key within its table: its hash without the shard.
func position(hash uint64) uint64 { return hash << shardBits }

// home returns the bucket in which a key belongs. It rises with the position.
func home(pos uint64, depth uint, buckets int) int {
	return int(pos<<(depth&63)>>(64-homeBits)) * buckets >> homeBits
}

// bucketStart returns the first position whose home is bucket i of the segment that covers
// pos. For the bucket after the last, that is where the next segment starts.
func bucketStart(pos uint64, depth uint, i, buckets int) uint64 {
	return pos&^(^uint64(0)>>depth) + uint64((i<<homeBits+buckets-1)/buckets)<<(64-homeBits-depth)
}

func (s segment) after(i int) int {
	if i++; i == len(s.buckets) {
		return 0
	}
	return i
}

// insert adds a record to a segment that has room, and returns its bucket.
func (s segment) insert(hash uint64, depth uint, address uint64) *bucket {
	for i := home(position(hash), depth, len(s.buckets)); ; i = s.after(i) {
		b := &s.buckets[i]
		if empty := b.match(0); empty != 0 {
			slot := empty.first()
			b[slot] = tagOf(hash)
			b.setAddress(slot, address)
			s.count++
			return b
		}
		if b[overflowOff] < 255 {
			b[overflowOff]++
		}
	}
}

// locate returns the bucket and slot of a record that is in the segment.
func (s segment) locate(hash uint64, depth uint, address uint64) (index, slot int) {
	i := home(position(hash), depth, len(s.buckets))
	for range s.buckets {
		b := &s.buckets[i]
		for found := b.match(tagOf(hash)); found != 0; found = found.rest() {
			if b.address(found.first()) == address {
				return i, found.first()
			}
		}
		i = s.after(i)
	}
	panic("keyspace: a record is missing from its table")
}

func (s segment) remove(hash uint64, depth uint, address uint64) {
	index, slot := s.locate(hash, depth, address)
	s.buckets[index][slot] = 0
	s.count--
	for i := home(position(hash), depth, len(s.buckets)); i != index; i = s.after(i) {
		if b := &s.buckets[i]; b[overflowOff] < 255 {
			b[overflowOff]--
		}
	}
}

// addresses appends the records of some buckets and starts loading them.
func addresses(m *arena.Mem, dst []uint64, buckets []bucket) []uint64 {
	var lines [bucketSlots]cpu.Address
	for i := range buckets {
		n := 0
		for slots := buckets[i].occupied(); slots != 0; slots = slots.rest() {
			address := buckets[i].address(slots.first())
			dst = append(dst, address)
			lines[n] = cpu.AddressOf(m.PeekLine(address))
			n++
		}
		cpu.Prefetch(lines[:n])
	}
	return dst
}
