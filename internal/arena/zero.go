package arena

import "os"

const (
	// LazyBlock is a size of block that has a slab to itself, so that neither allocating nor
	// freeing one touches its memory.
	LazyBlock = 2 * pageSize
	// minRenewBytes is the shortest run that the system zeroes: a huge page.
	minRenewBytes = 2 << 20
)

// AllocZeroed fills refs with blocks of LazyBlock bytes that are all zero. Where the system can,
// it supplies the pages of long runs of them when they are first used, so that gigabytes take
// milliseconds. They count as used from the start.
func (m *Mem) AllocZeroed(refs []Ref) {
	for i := range refs {
		refs[i], _ = m.Alloc(LazyBlock)
	}
	for len(refs) > 0 {
		first, n := refs[0], 1
		for n < len(refs) && refs[n].base() == first.base() && refs[n].offset() == first.offset()+n*LazyBlock {
			n++
		}
		zero(m.arena.chunks[first.base()].bytes, first.offset(), first.offset()+n*LazyBlock)
		refs = refs[n:]
	}
}

// zero clears a part of a chunk. The system's pages may be larger than the arena's.
func zero(chunk []byte, from, to int) {
	mask := os.Getpagesize() - 1
	if start, end := (from+mask)&^mask, to&^mask; end-start >= minRenewBytes && renew(chunk[start:end]) {
		clear(chunk[from:start])
		from = end
	}
	clear(chunk[from:to])
}
