package stream

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// Type describes streams to the rest of the server. Unlike other collections, a stream outlives
// its last entry.
var Type = &record.Type{
	Kind:     record.Stream,
	Name:     "stream",
	Encoding: func(*record.Record) string { return "stream" },
	Len:      func(r *record.Record) int { return Open(r).Len() },
	Walk:     walk,
	Due:      func(m *arena.Mem, value []byte) int64 { return open(m, value).Due() },
	Prefetch: prefetchTail,
	Check:    func(r *record.Record) error { return Open(r).check() },
}

// prefetchTail starts loading what an append touches.
func prefetchTail(r *record.Record, _ []byte) {
	cpu.PrefetchBytes(r.Value())
	if tail := &Open(r).root.tail; tail.ref != 0 {
		data := r.Mem.Read(tail.ref)
		cpu.PrefetchBytes(data[:1])
		cpu.PrefetchBytes(data[tail.used-1 : min(int(tail.used)+cpu.CacheLine, len(data))])
	}
}

// cursor is a place in a walk. The sections are the blocks, the receipts and then each group.
type cursor struct {
	section, tree int
	rank          uint64
}

const (
	blocksSection = iota
	receiptsSection
	firstGroupSection
)

func (c cursor) pack() uint64 { return uint64(c.section)<<35 | uint64(c.tree)<<32 | c.rank }

func walk(m *arena.Mem, value []byte, packed uint64, v *arena.Visitor) uint64 {
	r, at := open(m, value).root, cursor{int(packed >> 35), int(packed >> 32 & 7), packed & (1<<32 - 1)}
	if at.section == blocksSection {
		visit := func(payload []byte) {
			b := arena.As[block](payload)
			b.ref = v.Leaf(b.ref)
		}
		if at.rank = r.blocks.Walk(m, at.rank, v, visit); at.rank != 0 {
			return at.pack()
		}
		if r.tail.ref != 0 {
			replace(&r.tail.ref, v.Leaf(r.tail.ref))
		}
		at.section++
	}
	if at.section == receiptsSection {
		if r.receipts != 0 {
			ref, next := walkState(m, r.receipts, at, v, (*receiptState).trees)
			if replace(&r.receipts, ref); next.section == at.section {
				return next.pack()
			}
		}
		at = cursor{section: firstGroupSection}
	}
	return r.walkGroups(m, at, v)
}

// replace writes only if it has to, since a walk that replaces nothing may be a read.
func replace(ref *arena.Ref, with arena.Ref) {
	if *ref != with {
		*ref = with
	}
}

func (r *root) walkGroups(m *arena.Mem, at cursor, v *arena.Visitor) uint64 {
	var it btree.Iter
	it.Open(m, r.groups)
	if it.SeekRank(at.section - firstGroupSection); !it.Valid() {
		return 0
	}
	// The tree's walk begins and ends with whole leaves, which have more groups than are due.
	first, started, tired := arena.GetRef(it.Payload()), false, false
	more := r.groups.Walk(m, uint64(at.section-firstGroupSection), v, func(payload []byte) {
		if started = started || arena.GetRef(payload) == first; started && !tired {
			ref, next := walkState(m, arena.GetRef(payload), at, v, (*groupState).trees)
			arena.PutRef(payload, ref)
			at, tired = next, next.section == at.section
		}
	})
	if more == 0 && !tired {
		return 0
	}
	return at.pack()
}

// walkState takes v over a block that holds a T, and over the trees in it. It returns the
// block and where to go on, which is the next section if it has finished.
func walkState[T any](m *arena.Mem, ref arena.Ref, at cursor, v *arena.Visitor, trees func(*T) []*btree.Tree) (arena.Ref, cursor) {
	ref = v.Enter(ref)
	defer v.Leave(ref)
	for all := trees(arena.As[T](m.Read(ref))); at.tree < len(all); at.tree++ {
		tree := *all[at.tree]
		if at.rank = tree.Walk(m, at.rank, v, nil); tree != *all[at.tree] {
			*trees(arena.As[T](m.Write(ref)))[at.tree] = tree
		}
		if at.rank != 0 {
			return ref, at
		}
	}
	return ref, cursor{section: at.section + 1}
}
