package arena

import (
	"unsafe"

	"github.com/sorrel-db/sorrel/internal/cpu"
)

// A Watcher hears of every block before it changes, and so can keep its old bytes.
type Watcher interface {
	// Allocated reports a new block, which has no old bytes.
	Allocated(r Ref)
	// Changing reports that n bytes of r from off on are about to be written.
	Changing(r Ref, off, n int)
	// Freeing reports that r is about to be freed. By returning true the watcher
	// takes the block over, and must free it in the end.
	Freeing(r Ref) (keep bool)
}

// A View gives the bytes that blocks had at some earlier time.
type View interface {
	Block(r Ref) []byte
}

// Mem is one goroutine's access to an arena.
//
// The slices that it returns are the block itself: they die when the block is
// freed, and must not outlive the lock that guards it.
type Mem struct {
	arena *Arena
	heap  int
	freed int64
	// Watcher, if not nil, is told of all changes made through this Mem.
	Watcher Watcher
	// View, if not nil, supplies what Read returns.
	View View
}

// NewMem returns a new access to a.
func (a *Arena) NewMem() *Mem { return &Mem{arena: a} }

// Alloc returns a block of RoundUp(size) bytes with arbitrary contents, which the
// caller may write without announcing it.
func (m *Mem) Alloc(size int) (Ref, []byte) {
	var r Ref
	a := m.arena
	if class := classOf(size); class < slabClasses {
		if !a.heaps[m.heap].mu.TryLock() {
			// Moving on at each collision spreads the cores over the heaps.
			m.heap = (m.heap + 1) % len(a.heaps)
			a.heaps[m.heap].mu.Lock()
		}
		r = a.allocSmall(m.heap, class)
		a.heaps[m.heap].mu.Unlock()
	} else {
		r = a.allocLarge(class)
	}
	if m.Watcher != nil {
		m.Watcher.Allocated(r)
	}
	b := a.bytes(r)
	poison(b)
	return r, b
}

// Free announces and frees a block.
func (m *Mem) Free(r Ref) {
	m.freed += int64(r.Size())
	if m.Watcher != nil && m.Watcher.Freeing(r) {
		return
	}
	if r.Size() < MinLoan || !m.arena.deferFree(r) {
		m.arena.free(r)
	}
}

func (a *Arena) free(r Ref) {
	poison(a.bytes(r))
	if r.class() < slabClasses {
		a.freeSmall(r)
	} else {
		a.freeLarge(r)
	}
}

// Freed returns the total size of the blocks that have been passed to Free.
func (m *Mem) Freed() int64 { return m.freed }

// Read returns a block for reading only.
func (m *Mem) Read(r Ref) []byte {
	if m.View != nil {
		return m.View.Block(r)
	}
	return m.arena.bytes(r)
}

// Write announces a block and returns it for writing.
func (m *Mem) Write(r Ref) []byte {
	if m.Watcher != nil {
		m.Watcher.Changing(r, 0, r.Size())
	}
	return m.arena.bytes(r)
}

// WritePart announces n bytes of a block from off on, and returns them for writing.
func (m *Mem) WritePart(r Ref, off, n int) []byte {
	if m.Watcher != nil {
		m.Watcher.Changing(r, off, n)
	}
	return m.arena.bytes(r)[off : off+n]
}

// From returns the live block at an address, for a holder who learns its size from its
// contents. The slice runs on past the block's end.
func (m *Mem) From(address uint64) []byte {
	r := Ref(address)
	start := unsafe.Add(m.arena.bases[r.base()], r.offset())
	if cpu.RaceDetector {
		return unsafe.Slice((*byte)(start), m.arena.mappedSize(r)-r.offset())
	}
	return (*[1 << AddressBits]byte)(start)[:]
}

// Line returns one of the cache lines of a live block that is aligned to them, whatever the View.
func (m *Mem) Line(r Ref, index int) *Line {
	return (*Line)(unsafe.Add(m.arena.bases[r.base()], r.offset()+index*cpu.CacheLine))
}

// Word returns one of the 64-bit words of a live block, whatever the View.
func (m *Mem) Word(r Ref, index int) uint64 {
	return *(*uint64)(unsafe.Add(m.arena.bases[r.base()], r.offset()+index*8))
}

// Splice replaces del bytes at off, among the first used bytes of a block, with a
// gap of ins bytes for the caller to fill. It moves the contents to another block
// when they outgrow this one or leave more than a quarter of it unused, and returns
// the block, announced.
func (m *Mem) Splice(r Ref, used, off, del, ins int) (Ref, []byte) {
	size := used - del + ins
	if size <= r.Size() && (ins >= del || RoundUp(size) >= r.Size()-r.Size()/4) {
		b := m.arena.bytes(r)
		if ins == del {
			m.WritePart(r, off, ins)
		} else {
			m.WritePart(r, off, size-off)
			copy(b[off+ins:], b[off+del:used])
		}
		return r, b
	}
	old := m.Read(r)
	moved, b := m.Alloc(size)
	copy(b, old[:off])
	copy(b[off+ins:], old[off+del:used])
	m.Free(r)
	return moved, b
}

// Clone returns a new block with the same bytes as r.
func (m *Mem) Clone(r Ref) Ref {
	clone, b := m.Alloc(r.Size())
	copy(b, m.Read(r))
	return clone
}

// Compact moves a block out of a sparse slab, if it is in one, and returns where
// it is now. A watched block stays where it is.
func (m *Mem) Compact(r Ref) Ref {
	if m.Watcher != nil {
		return r
	}
	moved := m.arena.denser(r)
	if moved == 0 {
		return r
	}
	copy(m.arena.bytes(moved), m.arena.bytes(r))
	m.Free(r)
	return moved
}

// Prefetch starts loading the first n bytes of a live block.
func (m *Mem) Prefetch(r Ref, n int) { cpu.PrefetchBytes(m.arena.bytes(r)[:min(n, r.Size())]) }

// Line is one aligned cache line.
type Line = [cpu.CacheLine]byte

var noLine Line

// LineAddresses is the difference between the addresses of two neighbouring lines.
const LineAddresses = cpu.CacheLine / 8

// PeekLine returns the cache line that holds an address, without any lock.
// The address may be stale or nonsense, and so may the line,
// which can change at any time: it is good for choosing what to prefetch and
// nothing else. Functions that read it carry the norace directive.
//
//go:norace
func (m *Mem) PeekLine(address uint64) *Line {
	r := Ref(address)
	base := m.arena.bases[r.base()%maxChunks]
	if base == nil {
		return &noLine
	}
	return (*Line)(unsafe.Add(base, r.offset()&^(cpu.CacheLine-1)))
}

// PeekSize returns the size of the small block at an address, on the terms of PeekLine.
//
//go:norace
func (m *Mem) PeekSize(address uint64) int {
	r := Ref(address)
	if c := m.arena.chunks[r.base()%maxChunks]; c != nil {
		return classSize[c.classOf[r.page()%chunkPages]]
	}
	return 0
}

// As views the start of b as a T, which must hold no Go pointers. b need not be
// aligned.
func As[T any](b []byte) *T {
	var t *T
	_ = b[unsafe.Sizeof(*t)-1]
	return (*T)(unsafe.Pointer(unsafe.SliceData(b)))
}

// AsSlice views b as whole Ts, which must hold no Go pointers.
func AsSlice[T any](b []byte) []T {
	var t *T
	if len(b) < int(unsafe.Sizeof(*t)) {
		// Even an empty slice starts with a *T, which must not overrun b's allocation.
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(*t)))
}

// SizeOf returns the size of a T in bytes.
func SizeOf[T any]() int {
	var t T
	return int(unsafe.Sizeof(t))
}

// AsString views b as a string, which dies when b changes.
func AsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
