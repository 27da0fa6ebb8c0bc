package btree

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
)

// A node is a header and four columns with no gaps between them:
//
//	numbers   8 bytes each
//	payloads  all of one size; in an inner node, the children
//	lengths   1 byte each: the size of the body, and longFlag
//	bodies    the key, or the Ref and length of its own block
//
// The number and key of an inner node's entry separate its child from the one
// before. Those of the first entry mean nothing.
type node []byte

type header struct {
	count       uint16
	payloadSize uint8
	level       uint8 // 0 for a leaf
	size        uint32
}

const (
	headerSize   = 8
	childSize    = 16
	longFlag     = 0x80
	maxInlineKey = longFlag - 1
	longBodySize = arena.RefSize + 4

	// A node splits when it passes both of these. The count keeps the tree low
	// when keys are long.
	splitSize  = 1536
	splitCount = 15
)

func read(m *arena.Mem, r arena.Ref) node  { return m.Read(r) }
func write(m *arena.Mem, r arena.Ref) node { return m.Write(r) }

// fetch is read for a node that may be far from the cache. Its lines then arrive
// together instead of one for each step of a search.
func fetch(m *arena.Mem, r arena.Ref) node {
	n := m.Read(r)
	cpu.PrefetchBytes(n)
	return n
}

func (n node) header() *header { return arena.As[header](n) }
func (n node) count() int      { return int(n.header().count) }
func (n node) size() int       { return int(n.header().size) }
func (n node) isLeaf() bool    { return n.header().level == 0 }
func (n node) overfull() bool  { return !fits(n.size(), n.count()) }

func fits(size, count int) bool { return size <= splitSize || count <= splitCount }

func (n node) numbers() []uint64 { return arena.AsSlice[uint64](n[headerSize:n.payloadsAt()]) }
func (n node) children() []Tree  { return arena.AsSlice[Tree](n[n.payloadsAt():])[:n.count()] }
func (n node) payloadsAt() int   { return headerSize + 8*n.count() }

func (n node) lengthsAt() int {
	h := n.header()
	return headerSize + (8+int(h.payloadSize))*int(h.count)
}

func (n node) payload(i int) []byte {
	size := int(n.header().payloadSize)
	return n[n.payloadsAt()+i*size:][:size:size]
}

// bodyAt returns the offset of body i, adding up the lengths eight at a time.
func (n node) bodyAt(i int) int {
	at := n.lengthsAt()
	sum, end := at+n.count(), at+i
	for ; at+8 <= end; at += 8 {
		sum += sumLengths(binary.LittleEndian.Uint64(n[at:]))
	}
	return sum + sumLengths(binary.LittleEndian.Uint64(n[end-8:])>>uint(64-8*(end-at)))
}

func sumLengths(w uint64) int {
	w &= 0x7f7f7f7f7f7f7f7f
	return int((w + w>>8) & 0x00ff00ff00ff00ff * 0x0001000100010001 >> 48)
}

func (n node) key(m *arena.Mem, i int) []byte { return n.keyAt(m, n.bodyAt(i), n[n.lengthsAt()+i]) }

func (n node) keyAt(m *arena.Mem, at int, length byte) []byte {
	if length&longFlag != 0 {
		return longKey(m, n[at:])
	}
	return n[at:][:length:length]
}

func longKey(m *arena.Mem, body []byte) []byte {
	size := binary.LittleEndian.Uint32(body[arena.RefSize:])
	return m.Read(arena.GetRef(body))[:size:size]
}

// lowerBound returns the index of the first of numbers that is at least x. It has
// no branch that depends on the data.
func lowerBound(numbers []uint64, x uint64) int {
	at := 0
	for n := len(numbers); n > 0; n /= 2 {
		_, less := bits.Sub64(numbers[at+n/2], x, 0)
		at += (n - n/2) & -int(less)
	}
	return at
}

// search returns the first index, from the given one on, whose entry is not less
// than the number and key, and whether it is equal.
func (n node) search(m *arena.Mem, from int, number uint64, key []byte) (int, bool) {
	numbers := n.numbers()
	lo := from + lowerBound(numbers[from:], number)
	if lo == len(numbers) || numbers[lo] != number {
		return lo, false
	}
	hi := lo + 1
	if hi < len(numbers) && numbers[hi] == number {
		if hi = len(numbers); numbers[hi-1] != number {
			hi = lo + lowerBound(numbers[lo:], number+1)
		}
	}
	for lo < hi {
		mid := (lo + hi) / 2
		switch order := bytes.Compare(n.key(m, mid), key); {
		case order == 0:
			return mid, true
		case order < 0:
			lo = mid + 1
		default:
			hi = mid
		}
	}
	return lo, false
}

// childFor returns the index of the child in which an item belongs.
func (n node) childFor(m *arena.Mem, number uint64, key []byte) int {
	i, equal := n.search(m, 1, number, key)
	if equal {
		return i
	}
	return i - 1
}

// childAt returns the index of the child that holds a rank, and the rank within
// it. Ranks past the end fall to the last child. It counts from the nearer end of the total.
func (n node) childAt(rank, total int) (int, int) {
	children := n.children()
	if rank > total/2 {
		i := len(children) - 1
		for rank -= total - children[i].Len(); rank < 0; rank += children[i].Len() {
			i--
		}
		return i, rank
	}
	for i, child := range children[:len(children)-1] {
		if rank < child.Len() {
			return i, rank
		}
		rank -= child.Len()
	}
	return len(children) - 1, rank
}

// total returns the number of items under the node.
func (n node) total() int {
	if n.isLeaf() {
		return n.count()
	}
	return sumLens(n.children())
}

func sumLens(trees []Tree) (sum int) {
	for _, t := range trees {
		sum += t.Len()
	}
	return sum
}

// init makes n an empty node.
func (n node) init(level uint8, payloadSize int) {
	if payloadSize > MaxPayload {
		panic("btree: payload too long")
	}
	*n.header() = header{level: level, payloadSize: uint8(payloadSize), size: headerSize}
}

func bodySize(key []byte) int {
	if len(key) > maxInlineKey {
		return longBodySize
	}
	return len(key)
}

func entrySize(key, payload []byte) int { return 8 + len(payload) + 1 + bodySize(key) }

// insert adds an entry at index i of a node that has room for it.
func (n node) insert(m *arena.Mem, i int, number uint64, key, payload []byte) {
	h, p := n.header(), len(payload)
	if p != int(h.payloadSize) {
		panic("btree: payloads differ in size")
	}
	numberAt, payloadAt, lengthAt, bodyAt := headerSize+8*i, n.payloadsAt()+p*i, n.lengthsAt()+i, n.bodyAt(i)
	grown := entrySize(key, payload)
	copy(n[bodyAt+grown:], n[bodyAt:h.size])
	copy(n[lengthAt+p+9:], n[lengthAt:bodyAt])
	if p > 0 {
		copy(n[payloadAt+p+8:], n[payloadAt:lengthAt])
		copy(n[numberAt+8:], n[numberAt:payloadAt])
		copy(n[payloadAt+8:], payload)
	} else {
		copy(n[numberAt+8:], n[numberAt:lengthAt])
	}
	*arena.As[uint64](n[numberAt:]) = number
	n[lengthAt+p+8] = putBody(m, n[bodyAt+p+9:], key)
	h.count++
	h.size += uint32(grown)
}

// putBody writes the body for a key, and returns its length byte.
func putBody(m *arena.Mem, body, key []byte) byte {
	if len(key) <= maxInlineKey {
		return byte(copy(body, key))
	}
	ref, block := m.Alloc(len(key))
	copy(block, key)
	arena.PutRef(body, ref)
	binary.LittleEndian.PutUint32(body[arena.RefSize:], uint32(len(key)))
	return longFlag | longBodySize
}

// remove takes out the entries from index i up to j, and frees their long keys.
func (n node) remove(m *arena.Mem, i, j int) {
	h, payloads, lengths := n.header(), n.payloadsAt(), n.lengthsAt()
	p, bodyAt := int(h.payloadSize), n.bodyAt(i)
	bodyEnd := bodyAt
	for _, length := range n[lengths+i : lengths+j] {
		if length&longFlag != 0 {
			m.Free(arena.GetRef(n[bodyEnd:]))
		}
		bodyEnd += int(length &^ longFlag)
	}
	to, from := headerSize+8*i, headerSize+8*j
	if p > 0 {
		to += copy(n[to:], n[from:payloads+p*i])
		from = payloads + p*j
	}
	to += copy(n[to:], n[from:lengths+i])
	to += copy(n[to:], n[lengths+j:bodyAt])
	to += copy(n[to:], n[bodyEnd:h.size])
	h.count -= uint16(j - i)
	h.size = uint32(to)
}

// A span is the four columns of a run of entries.
type span [4][]byte

func (n node) span(i, j int) span {
	p, payloads, lengths := int(n.header().payloadSize), n.payloadsAt(), n.lengthsAt()
	return span{n[headerSize+8*i : headerSize+8*j], n[payloads+p*i : payloads+p*j], n[lengths+i : lengths+j], n[n.bodyAt(i):n.bodyAt(j)]}
}

// pack returns a tree whose root is a new node of n's kind, with the entries of a
// and then b. It takes over their long keys and children.
func (n node) pack(m *arena.Mem, a, b span) Tree {
	size := headerSize
	for column := range a {
		size += len(a[column]) + len(b[column])
	}
	ref, block := m.Alloc(size)
	at := headerSize
	for column := range a {
		at += copy(block[at:], a[column])
		at += copy(block[at:], b[column])
	}
	h := node(block).header()
	*h = *n.header()
	h.count, h.size = uint16(len(a[2])+len(b[2])), uint32(size)
	return Tree{ref, uint64(node(block).total())}
}
