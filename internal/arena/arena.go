// Package arena owns the memory in which data lives: pointer-free blocks outside
// the Go heap, which the collector never sees and of which every byte is counted.
//
// Memory comes from the system in chunks, chunks are cut into pages, and runs of
// pages become either one large block or a slab of equal small ones. Slabs belong
// to one of a few heaps, so that cores rarely meet on a lock.
//
// Everything goes through a [Mem]. A block is named by a [Ref], and whoever holds
// the Ref provides the locking for its bytes. A block is announced before it is
// changed or freed, which gives a [Watcher] the old bytes.
//
// Chunks stay mapped until [Arena.Close]; free pages go back to the system by
// advice. That makes [Mem.PeekLine] safe with a stale Ref.
package arena

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/sorrel-db/sorrel/internal/cpu"
)

// Arena is the memory of one server. It is safe for concurrent use.
type Arena struct {
	// bases holds the start of each chunk, then that of each block mapped on its own.
	bases       [2 * maxChunks]unsafe.Pointer
	chunks      [maxChunks]*chunk
	mappedLoans [maxChunks]atomic.Int32
	heaps       []heap

	_         [cpu.CacheLine]byte
	published atomic.Int64 // the bytes in live blocks, to within a step for each heap
	resident  atomic.Int64 // the bytes of pages and mappings that are in use or idle
	_         [cpu.CacheLine]byte

	mu sync.Mutex // taken after a heap's lock; guards the fields below
	pagePool
	mappings   [][]byte // the blocks mapped on their own, by base index minus maxChunks
	vacant     []int    // unused indexes of mappings
	largeBytes int64    // in blocks that are not part of a slab
}

// New returns an empty arena. It maps nothing until the first allocation.
func New() *Arena {
	a := &Arena{heaps: make([]heap, min(runtime.GOMAXPROCS(0), maxHeaps))}
	a.SetStep(chunkSize)
	return a
}

// Published returns about how many bytes are in live blocks, at the cost of one load.
func (a *Arena) Published() int64 { return a.published.Load() }

// Resident returns how many bytes the arena holds of the system's memory, at the same cost.
func (a *Arena) Resident() int64 { return a.resident.Load() }

// SetStep says by how many bytes a heap may grow or shrink before Published follows.
func (a *Arena) SetStep(bytes int64) {
	for i := range a.heaps {
		h := &a.heaps[i]
		h.mu.Lock()
		h.stepBytes = bytes
		a.publish(h)
		h.mu.Unlock()
	}
}

func (a *Arena) publish(h *heap) {
	a.published.Add(h.usedBytes - h.publishedBytes)
	h.publishedBytes = h.usedBytes
}

// Close returns all memory to the system. Nothing may use the arena afterwards.
func (a *Arena) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.chunks[:a.chunkCount] {
		unmap(c.bytes)
	}
	for _, b := range a.mappings {
		if b != nil {
			unmap(b)
		}
	}
	clear(a.bases[:a.chunkCount])
	clear(a.chunks[:a.chunkCount])
	clear(a.bases[maxChunks:][:len(a.mappings)])
	a.pagePool, a.mappings, a.vacant = pagePool{}, nil, nil
}

// Stats says where an arena's memory is, in bytes.
type Stats struct {
	Used  int64 // in live blocks
	Slack int64 // free inside slabs; compaction recovers it
	Idle  int64 // in free pages that are still resident; Trim recovers it
}

// Stats returns the arena's current figures. It brings Published up to date, so that memory
// that is reported as used is also held against the limit.
func (a *Arena) Stats() Stats {
	var s Stats
	for i := range a.heaps {
		h := &a.heaps[i]
		h.mu.Lock()
		a.publish(h)
		s.Used += h.usedBytes
		s.Slack += h.slabBytes - h.usedBytes
		h.mu.Unlock()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	s.Used += a.largeBytes
	s.Idle = int64(a.idlePages) * pageSize
	return s
}

// allocLarge returns a block that is too large for a slab.
func (a *Arena) allocLarge(class uint8) Ref {
	size := classSize[class]
	var own []byte
	if size > maxRunBytes {
		own = mapMemory(size)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.largeBytes += int64(size)
	a.published.Add(int64(size))
	if own == nil {
		return makeRef(class, a.takePages(size/pageSize).address())
	}
	i := len(a.mappings)
	switch n := len(a.vacant); {
	case n > 0:
		i, a.vacant = a.vacant[n-1], a.vacant[:n-1]
	case i == maxChunks:
		panic(ErrExhausted)
	default:
		a.mappings = append(a.mappings, nil)
	}
	a.resident.Add(int64(size))
	a.mappings[i], a.bases[maxChunks+i] = own, unsafe.Pointer(&own[0])
	return makeRef(class, uint64(maxChunks+i)<<offsetBits)
}

func (a *Arena) freeLarge(r Ref) {
	var own []byte
	a.mu.Lock()
	a.largeBytes -= int64(r.Size())
	a.published.Add(-int64(r.Size()))
	if i := int(r.base()) - maxChunks; i >= 0 {
		own = a.mappings[i]
		a.resident.Add(-int64(len(own)))
		a.mappings[i], a.bases[maxChunks+i] = nil, nil
		a.vacant = append(a.vacant, i)
	} else {
		a.givePages(r.page(), r.Size()/pageSize, true)
	}
	a.mu.Unlock()
	if own != nil {
		unmap(own)
	}
}

// mappedSize returns the size of the mapping that holds a block.
func (a *Arena) mappedSize(r Ref) int {
	if r.base() < maxChunks {
		return chunkSize
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.mappings[r.base()-maxChunks])
}

func (a *Arena) bytes(r Ref) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(a.bases[r.base()], r.offset())), r.Size())
}
