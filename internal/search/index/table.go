package index

import "hash/maphash"

// A table finds numbers by the hash of what they stand for. A slot is the hash above the number
// plus one, or zero; collisions go to the next free slot.
type table struct {
	slots []uint64
	count int
}

func hashOf(seed maphash.Seed, b []byte) uint32 { return uint32(maphash.Bytes(seed, b)) }

func (t *table) home(hash uint32) int { return int(uint64(hash) * uint64(len(t.slots)) >> 32) }

func (t *table) after(i int) int {
	if i++; i == len(t.slots) {
		return 0
	}
	return i
}

// find returns the number with a hash that is accepted.
func (t *table) find(hash uint32, accept func(n uint32) bool) (n uint32, found bool) {
	if t.count == 0 {
		return 0, false
	}
	for i := t.home(hash); t.slots[i] != 0; i = t.after(i) {
		if slot := t.slots[i]; uint32(slot>>32) == hash && accept(uint32(slot)-1) {
			return uint32(slot) - 1, true
		}
	}
	return 0, false
}

func (t *table) insert(hash, n uint32) {
	if t.count++; t.count*4 > len(t.slots)*3 {
		t.resize(max(2*len(t.slots), 8))
	}
	t.place(uint64(hash)<<32 | uint64(n+1))
}

func (t *table) place(slot uint64) {
	i := t.home(uint32(slot >> 32))
	for t.slots[i] != 0 {
		i = t.after(i)
	}
	t.slots[i] = slot
}

func (t *table) resize(size int) {
	old := t.slots
	t.slots = make([]uint64, size)
	for _, slot := range old {
		if slot != 0 {
			t.place(slot)
		}
	}
}

// remove takes out a number that is there, and closes the gap with those that had passed over it.
func (t *table) remove(hash, n uint32) {
	gap := t.home(hash)
	for uint32(t.slots[gap]) != n+1 {
		gap = t.after(gap)
	}
	distance := func(from, to int) int { return (to - from + len(t.slots)) % len(t.slots) }
	for i := t.after(gap); t.slots[i] != 0; i = t.after(i) {
		if distance(t.home(uint32(t.slots[i]>>32)), i) >= distance(gap, i) {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = 0
	if t.count--; t.count*8 < len(t.slots) && len(t.slots) > 8 {
		t.resize(len(t.slots) / 2)
	}
}

func (t *table) bytes() int { return 8 * len(t.slots) }
