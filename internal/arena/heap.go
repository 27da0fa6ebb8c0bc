package arena

import (
	"encoding/binary"
	"sync"
)

const (
	maxHeaps = 64
	// Partly used slabs are kept in this many lists, by how full they are.
	fullnessBins = 16
	// A slab in this bin is being allocated from or is full: it is in no list.
	unlisted = fullnessBins
)

// slab is a run of pages cut into blocks of one class. Its heap's lock guards it.
type slab struct {
	prev, next pageID
	live       uint16
	fresh      uint16 // blocks from this index on have never been handed out
	freeList   uint16 // offset of a freed block in units of 8 bytes, plus one
	heap       uint8  // constant while the slab has live blocks
	bin        uint8
}

// slabShape gives the pages and blocks of a slab of one class.
type slabShape struct {
	pages, blocks uint16
	binScale      uint32 // live*binScale>>16 is the slab's fullness bin
}

var slabShapes = func() (shapes [slabClasses]slabShape) {
	for c := 1; c < slabClasses; c++ {
		size, pages := classSize[c], 2
		for pages*pageSize%size > pages*pageSize/64 {
			pages++
		}
		blocks := pages * pageSize / size
		shapes[c] = slabShape{uint16(pages), uint16(blocks), uint32(fullnessBins << 16 / blocks)}
	}
	return shapes
}()

type heap struct {
	mu        sync.Mutex
	usedBytes int64
	slabBytes int64
	// publishedBytes is the heap's part of the arena's count, within stepBytes of usedBytes.
	publishedBytes, stepBytes int64
	classes                   [slabClasses]classSlabs
}

type classSlabs struct {
	current    pageID // the slab that allocation draws from; it has a free block
	partial    [fullnessBins]pageID
	freeBlocks int32 // in the partial slabs
}

func (a *Arena) slab(p pageID) *slab {
	return &a.chunks[p/chunkPages%maxChunks].slabs[p%chunkPages]
}

// slabOf returns the slab of a live block. It needs no lock.
func (a *Arena) slabOf(r Ref) (pageID, *slab) {
	c := a.chunks[r.base()%maxChunks]
	first := c.slabOf[r.page()%chunkPages]
	return first, &c.slabs[first%chunkPages]
}

// allocSmall takes a block from heap number index, whose lock the caller holds.
func (a *Arena) allocSmall(index int, class uint8) Ref {
	h := &a.heaps[index]
	slabs := &h.classes[class]
	if slabs.current == 0 {
		a.refill(index, class)
	}
	s, size := a.slab(slabs.current), classSize[class]
	r := makeRef(class, slabs.current.address())
	if s.freeList != 0 {
		r += Ref(s.freeList - 1)
		s.freeList = binary.LittleEndian.Uint16(a.bytes(r))
	} else {
		r += Ref(int(s.fresh) * size >> 3)
		s.fresh++
	}
	if s.live++; s.live == slabShapes[class].blocks {
		slabs.current = 0
	}
	if h.usedBytes += int64(size); h.usedBytes-h.publishedBytes >= h.stepBytes {
		a.publish(h)
	}
	return r
}

// refill picks the slab to allocate from: the fullest, so that the others drain.
func (a *Arena) refill(index int, class uint8) {
	h, shape := &a.heaps[index], slabShapes[class]
	slabs := &h.classes[class]
	for bin := fullnessBins - 1; bin >= 0; bin-- {
		if first := slabs.partial[bin]; first != 0 {
			s := a.slab(first)
			a.unlink(slabs, s)
			slabs.current = first
			slabs.freeBlocks -= int32(shape.blocks - s.live)
			return
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	first := a.takePages(int(shape.pages))
	c := a.chunks[first/chunkPages]
	for p := range pageID(shape.pages) {
		c.slabOf[(first+p)%chunkPages], c.classOf[(first+p)%chunkPages] = first, class
	}
	*a.slab(first) = slab{heap: uint8(index), bin: unlisted}
	slabs.current = first
	h.slabBytes += int64(shape.pages) * pageSize
}

func (a *Arena) freeSmall(r Ref) {
	first, s := a.slabOf(r)
	h, shape := &a.heaps[s.heap], &slabShapes[r.class()]
	slabs := &h.classes[r.class()]
	h.mu.Lock()
	if shape.blocks > 1 { // else the slab goes, and a block that was never written stays untouched
		binary.LittleEndian.PutUint16(a.bytes(r), s.freeList)
	}
	s.freeList = uint16(r.Address()-first.address()) + 1
	s.live--
	if h.usedBytes -= int64(r.Size()); h.publishedBytes-h.usedBytes >= h.stepBytes {
		a.publish(h)
	}
	if first != slabs.current {
		slabs.freeBlocks++
		if bin := uint8(uint32(s.live) * shape.binScale >> 16); s.live == 0 {
			a.unlink(slabs, s)
			slabs.freeBlocks -= int32(shape.blocks)
			h.slabBytes -= int64(shape.pages) * pageSize
			a.mu.Lock()
			a.givePages(first, int(shape.pages), true)
			a.mu.Unlock()
		} else if bin != s.bin {
			a.unlink(slabs, s)
			a.link(slabs, first, bin)
		}
	}
	h.mu.Unlock()
}

func (a *Arena) link(slabs *classSlabs, first pageID, bin uint8) {
	s := a.slab(first)
	s.bin, s.prev, s.next = bin, 0, slabs.partial[bin]
	if s.next != 0 {
		a.slab(s.next).prev = first
	}
	slabs.partial[bin] = first
}

func (a *Arena) unlink(slabs *classSlabs, s *slab) {
	if s.bin == unlisted {
		return
	}
	if s.prev != 0 {
		a.slab(s.prev).next = s.next
	} else {
		slabs.partial[s.bin] = s.next
	}
	if s.next != 0 {
		a.slab(s.next).prev = s.prev
	}
	s.bin = unlisted
}

// denser returns a block of r's class in a fuller slab, or 0 if moving r would
// gain nothing: its slab is nearly full, or the class has no slab to spare.
func (a *Arena) denser(r Ref) Ref {
	class := r.class()
	if class >= slabClasses {
		return 0
	}
	first, s := a.slabOf(r)
	h := &a.heaps[s.heap]
	slabs := &h.classes[class]
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.bin >= fullnessBins-1 || slabs.freeBlocks < int32(slabShapes[class].blocks) {
		return 0
	}
	if slabs.current == 0 {
		if a.refill(int(s.heap), class); slabs.current == first {
			return 0
		}
	}
	return a.allocSmall(int(s.heap), class)
}
