package arena

import (
	"errors"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

const (
	pageShift   = 14
	pageSize    = 1 << pageShift
	chunkShift  = 25
	chunkSize   = 1 << chunkShift
	chunkPages  = chunkSize / pageSize
	maxChunks   = 1 << 15
	maxRunBytes = chunkSize / 4 // larger blocks are mapped on their own

	// trimRunPages bounds one piece of advice to the system, and so its duration.
	trimRunPages = 128
)

// ErrExhausted is what an allocation panics with when no memory is to be had.
var ErrExhausted = errors.New("out of memory")

// pageID numbers the pages of all chunks. Page 0 is never handed out, so that
// zero can mean "none" in addresses and in lists of slabs.
type pageID uint32

func (p pageID) address() uint64 { return uint64(p) << (pageShift - 3) }

type chunk struct {
	bytes []byte
	free  pageSet
	idle  pageSet // free and resident
	// longest is at least the length of the longest run of free pages.
	longest int
	// trimmed counts pages given back to the system and not used since.
	trimmed int

	loans  [chunkPages]atomic.Int32 // of the block that starts in a page
	slabOf [chunkPages]pageID       // the first page of the slab that a page is part of
	slabs  [chunkPages]slab         // by first page
	// classOf is the class of the slab that a page is, or last was, part of. It is dense enough to stay in the cache.
	classOf [chunkPages]uint8
}

// pagePool hands out runs of pages, lowest address first, which keeps the live
// pages together and lets the high chunks empty.
type pagePool struct {
	chunkCount int
	firstOpen  int // no chunk before this one has a free page
	idlePages  int
	idleLow    int // the least idlePages since Unneeded was last called
}

func (a *Arena) takePages(n int) pageID {
	for i := a.firstOpen; ; i++ {
		if i == a.chunkCount {
			a.addChunk()
		}
		c := a.chunks[i]
		if c.longest >= n {
			at, longest := c.free.findRun(n)
			if at >= 0 {
				a.claim(c, at, n)
				return pageID(i*chunkPages + at)
			}
			c.longest = longest
		}
		if i == a.firstOpen && c.longest == 0 {
			a.firstOpen++
		}
	}
}

// claim marks n free pages of c as in use.
func (a *Arena) claim(c *chunk, at, n int) {
	c.free.remove(at, n)
	resident := c.idle.remove(at, n)
	a.idlePages -= resident
	if resident < n {
		a.resident.Add(int64(n-resident) * pageSize)
	}
	a.idleLow = min(a.idleLow, a.idlePages)
	if c.trimmed > 0 {
		if c.trimmed = max(c.trimmed-(n-resident), 0); c.trimmed == 0 {
			adviseHugePages(c.bytes, true)
		}
	}
}

func (a *Arena) givePages(first pageID, n int, resident bool) {
	i, at := int(first/chunkPages), int(first%chunkPages)
	c := a.chunks[i]
	c.free.add(at, n)
	c.longest = chunkPages
	a.firstOpen = min(a.firstOpen, i)
	if resident {
		c.idle.add(at, n)
		a.idlePages += n
	} else {
		a.resident.Add(-int64(n) * pageSize)
	}
}

func (a *Arena) addChunk() {
	if a.chunkCount == maxChunks {
		panic(ErrExhausted)
	}
	c := &chunk{bytes: mapMemory(chunkSize), longest: chunkPages}
	c.free.add(0, chunkPages)
	if a.chunkCount == 0 {
		c.free.remove(0, 1)
	}
	a.chunks[a.chunkCount], a.bases[a.chunkCount] = c, unsafe.Pointer(&c.bytes[0])
	a.chunkCount++
}

// Unneeded returns how many bytes have lain in idle pages ever since the last
// call. Trimming only those spares memory that is freed and reused all the time.
func (a *Arena) Unneeded() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	pages := a.idleLow
	a.idleLow = a.idlePages
	return int64(pages) * pageSize
}

// Trim gives one short run of idle pages back to the system and returns its size
// in bytes, which is 0 if there are none.
func (a *Arena) Trim() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := a.chunkCount - 1; i >= 0 && a.idlePages > 0; i-- {
		c := a.chunks[i]
		at, n := c.idle.lastRun(trimRunPages)
		if n == 0 {
			continue
		}
		// Linux would in time fill the holes again to make huge pages.
		if c.trimmed == 0 {
			adviseHugePages(c.bytes, false)
		}
		c.trimmed += n
		// The pages count as in use meanwhile, so that the lock is not needed.
		a.claim(c, at, n)
		a.mu.Unlock()
		discard(c.bytes[at*pageSize:][:n*pageSize])
		a.mu.Lock()
		a.givePages(pageID(i*chunkPages+at), n, false)
		if c.free.count() == chunkPages && c.idle.count() == 0 {
			c.trimmed = 0
			adviseHugePages(c.bytes, true)
		}
		return int64(n) * pageSize
	}
	return 0
}

// pageSet has a bit for each page of a chunk.
type pageSet [chunkPages / 64]uint64

func (s *pageSet) has(p int) bool { return s[p/64]>>(p%64)&1 != 0 }

func (s *pageSet) add(at, n int) {
	for p := at; p < at+n; p++ {
		s[p/64] |= 1 << (p % 64)
	}
}

// remove returns how many of the pages were in the set.
func (s *pageSet) remove(at, n int) (removed int) {
	for p := at; p < at+n; p++ {
		if s.has(p) {
			s[p/64] &^= 1 << (p % 64)
			removed++
		}
	}
	return removed
}

func (s *pageSet) count() (n int) {
	for _, w := range s {
		n += bits.OnesCount64(w)
	}
	return n
}

// findRun returns the start of the first run of n pages, or -1 and the length of
// the longest run.
func (s *pageSet) findRun(n int) (at, longest int) {
	run := 0
	for p := 0; p < chunkPages; {
		rest := s[p/64] >> (p % 64)
		if rest&1 == 0 {
			run = 0
			p += min(bits.TrailingZeros64(rest), 64-p%64)
			continue
		}
		ones := bits.TrailingZeros64(^rest)
		run, p = run+ones, p+ones
		if run >= n {
			return p - run, 0
		}
		longest = max(longest, run)
	}
	return -1, longest
}

// lastRun returns the last run of pages, cut to at most limit.
func (s *pageSet) lastRun(limit int) (at, n int) {
	for i := len(s) - 1; i >= 0; i-- {
		if s[i] != 0 {
			at = i*64 + bits.Len64(s[i])
			break
		}
	}
	for ; at > 0 && n < limit && s.has(at-1); at-- {
		n++
	}
	return at, n
}
