package index

import "math/bits"

// A bitset is a set of a segment's documents.
type bitset []uint64

func wordsFor(docs int) int { return (docs + 63) / 64 }

func (b bitset) has(doc uint16) bool { return b[doc>>6]>>(doc&63)&1 != 0 }
func (b bitset) add(doc uint16)      { b[doc>>6] |= 1 << (doc & 63) }
func (b bitset) remove(doc uint16)   { b[doc>>6] &^= 1 << (doc & 63) }

func (b bitset) addAll(docs []uint16) {
	for _, doc := range docs {
		b.add(doc)
	}
}

func (b bitset) unite(o bitset) {
	for i, word := range o[:len(b)] {
		b[i] |= word
	}
}

// intersect returns how many are left.
func (b bitset) intersect(o bitset) (n int) {
	for i, word := range o[:len(b)] {
		b[i] &= word
		n += bits.OnesCount64(b[i])
	}
	return n
}

// each yields the documents in order. The one that is yielded may be removed.
func (b bitset) each(yield func(doc uint16) bool) {
	for i, word := range b {
		for ; word != 0; word &= word - 1 {
			if !yield(uint16(i<<6 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}
