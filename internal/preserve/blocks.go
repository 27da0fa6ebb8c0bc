package preserve

import (
	"encoding/binary"
	"sync"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

// Blocks is an [arena.Watcher] that keeps the bytes which each block had when it was
// first announced. It is safe for concurrent use.
type Blocks struct {
	*Spool

	// mu also orders a reader's copy of a live block before the block's first change.
	mu      sync.Mutex
	mem     *arena.Mem
	offsets dict.Table // from a block's Ref to its place in the spool
}

// NewBlocks returns a watcher of an arena's blocks, which keeps them in a spool.
func NewBlocks(a *arena.Arena, spool *Spool) *Blocks { return &Blocks{Spool: spool, mem: a.NewMem()} }

const offsetSize = 6

// note records the place of a block, unless it has one. keep is false for a block whose
// bytes no reader can want.
func (b *Blocks) note(r arena.Ref, keep bool) {
	var key [arena.RefSize]byte
	var offset [8]byte
	var slot dict.Slot
	arena.PutRef(key[:], r)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.offsets.Find(b.mem, key[:], &slot); !slot.Found {
		if keep {
			binary.LittleEndian.PutUint64(offset[:], uint64(b.Append(b.mem.Read(r))))
		}
		b.offsets.Put(b.mem, &slot, dict.Entry{Key: key[:], Value: offset[:offsetSize]})
	}
}

// Allocated implements arena.Watcher.
func (b *Blocks) Allocated(r arena.Ref) { b.note(r, false) }

// Changing implements arena.Watcher.
func (b *Blocks) Changing(r arena.Ref, _, _ int) { b.note(r, true) }

// Freeing implements arena.Watcher.
func (b *Blocks) Freeing(r arena.Ref) bool {
	b.note(r, true)
	return false
}

// old returns a copy of a block's first bytes.
func (b *Blocks) old(r arena.Ref) ([]byte, error) {
	var key [arena.RefSize]byte
	var offset [8]byte
	arena.PutRef(key[:], r)
	block := make([]byte, r.Size())
	b.mu.Lock()
	place, found := b.offsets.Get(b.mem, key[:])
	if copy(offset[:], place); !found {
		copy(block, b.mem.Read(r))
	}
	b.mu.Unlock()
	if !found {
		return block, nil
	}
	_, err := b.ReadAt(block, int64(binary.LittleEndian.Uint64(offset[:])))
	return block, err
}

// Close frees all that is kept.
func (b *Blocks) Close() {
	b.Spool.Close()
	b.offsets.Walk(b.mem, 0, arena.Visiting(b.mem.Free))
}

// Lost is what a View panics with when the spool has failed. A data type cannot be handed
// an error in the middle of a walk, nor wrong bytes.
type Lost struct{ Err error }

// View is an [arena.View] of the blocks as they were, for one goroutine. It may be asked
// only for blocks whose every change has been announced to the Blocks.
type View struct {
	blocks *Blocks
	// cache spares a copy for each look at the same directory node or page.
	cache [viewCacheSlots]struct {
		ref   arena.Ref
		bytes []byte
	}
}

const viewCacheBits, viewCacheSlots = 7, 1 << 7

// View returns a new view.
func (b *Blocks) View() *View { return &View{blocks: b} }

// Block implements arena.View.
func (v *View) Block(r arena.Ref) []byte {
	slot := &v.cache[uint64(r)*0x9E3779B97F4A7C15>>(64-viewCacheBits)]
	if slot.ref != r {
		bytes, err := v.blocks.old(r)
		if err != nil {
			panic(Lost{err})
		}
		slot.ref, slot.bytes = r, bytes
	}
	return slot.bytes
}

// Forget empties the cache, between two values.
func (v *View) Forget() { clear(v.cache[:]) }
