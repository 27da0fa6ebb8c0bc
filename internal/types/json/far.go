package json

import (
	"bytes"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/trie"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// far is the body of a far value. A string's root is one block, and counts its bytes.
type far struct {
	root span
	// index has, for each member of an object, half of its key's hash and then its key's slot.
	index btree.Tree
}

const slotMask = math.MaxUint32

func indexEntry(key []byte, slot int) uint64 { return trie.Hash(key)&^slotMask | uint64(slot) }

func (v Value) far() *far { return arena.As[far](v[3:]) }

// appendTo appends the value that f is the body of.
func (f far) appendTo(dst []byte, tag byte) []byte {
	if f.root.count == 0 {
		return append(dst, tag-tagFarString+tagString)
	}
	at := len(dst)
	dst = finish(append(begin(dst, tag), make([]byte, arena.SizeOf[far]())...), at)
	*Value(dst[at:]).far() = f
	return dst
}

func (v Value) findFar(m *arena.Mem, key []byte) (Value, int) {
	var entries btree.Iter
	entries.Open(m, v.far().index)
	hash := indexEntry(key, 0)
	for entries.Seek(hash, nil); entries.Valid() && entries.Number()&^slotMask == hash; entries.Next() {
		if it := v.From(m, int(entries.Number()&slotMask)); bytes.Equal(it.Next().Text(m), key) {
			value := it.Next()
			return value, it.Slot - 1
		}
	}
	return nil, 0
}

// store appends flat values in the form that they have in a document.
func (w *weaver) store(dst, values []byte) []byte {
	for len(values) > 0 {
		v := Value(values[:skip(values, 1)])
		if values = values[len(v):]; len(v) <= maxPacked {
			dst = append(dst, v...)
			continue
		}
		var f far
		if body := v.body(); v.tag() == tagString {
			ref, b := w.m.Alloc(len(body))
			f.root = span{ref: ref, count: uint32(copy(b, body))}
		} else {
			children := w.store(dst, body)
			f.root = w.replace(span{}, 0, 0, children[len(dst):])
			dst = children[:len(dst)]
		}
		if v.tag() == tagObject {
			f.index = buildIndex(w.m, v)
		}
		dst = f.appendTo(dst, v.tag()-tagString+tagFarString)
	}
	return dst
}

func buildIndex(m *arena.Mem, object Value) btree.Tree {
	entries := make([]uint64, object.Len())
	it := object.From(nil, 0)
	for i := range entries {
		entries[i] = indexEntry(it.Next().body(), 2*i)
		it.Next()
	}
	slices.Sort(entries)
	var b btree.Builder
	for _, entry := range entries {
		b.Add(m, entry, nil, nil)
	}
	return b.Finish(m)
}

// release frees the blocks of a value.
func release(m *arena.Mem, v Value) {
	if v.isFar() {
		walk(m, v, 0, arena.Visiting(m.Free))
	}
}

// Size returns the bytes that a value of a document occupies.
func (v Value) Size(m *arena.Mem) int {
	size := len(v)
	walk(m, v, 0, arena.Visiting(func(ref arena.Ref) { size += ref.Size() }))
	return size
}

// A walker takes a visitor over a value. Each part gets an equal share of its parent's range
// of cursors, so a cursor finds its way back however deep far values nest. A part whose
// share is empty is walked in one go.
type walker struct {
	m      *arena.Mem
	v      *arena.Visitor
	resume uint64
	stop   uint64
}

type share struct{ start, width uint64 }

func (s share) part(i, of int) share {
	width := s.width / uint64(of)
	return share{s.start + uint64(i)*width, width}
}

func walk(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
	if len(value) == 0 || !Value(value).isFar() {
		return 0
	}
	w := walker{m: m, v: v, resume: cursor}
	if f := w.value(value, share{0, 1 << 62}); f != *Value(value).far() {
		*Value(value).far() = f
	}
	return w.stop
}

// due reports whether to walk a part now.
func (w *walker) due(s share) bool {
	if w.stop == 0 && s.width > 0 && s.start > w.resume && w.v.Tired() {
		w.stop = s.start
	}
	return w.stop == 0 && (s.width == 0 || s.start+s.width > w.resume)
}

func (w *walker) value(v Value, s share) far {
	f := *v.far()
	switch v.tag() {
	case tagFarString:
		f.root.ref = w.v.Leaf(f.root.ref)
	case tagFarArray:
		f.root.ref = w.node(f.root, s)
	default:
		if w.due(s.part(0, 2)) {
			f.root.ref = w.node(f.root, s.part(0, 2))
		}
		if w.due(s.part(1, 2)) {
			w.index(&f.index, s.part(1, 2))
		}
	}
	return f
}

func (w *walker) index(t *btree.Tree, s share) {
	for rank := max(w.resume, s.start) - s.start; ; {
		if rank = t.Walk(w.m, rank, w.v, nil); rank == 0 {
			return
		}
		if rank < s.width {
			w.stop = s.start + rank
			return
		}
	}
}

func (w *walker) node(n span, s share) arena.Ref {
	n.ref = w.v.Enter(n.ref)
	if b := n.bytes(w.m); n.level > 0 {
		children := arena.AsSlice[span](b)
		for i, child := range children {
			if part := s.part(i, len(children)); w.due(part) {
				if ref := w.node(child, part); ref != child.ref {
					arena.AsSlice[span](w.m.Write(n.ref))[i].ref = ref
				}
			}
		}
	} else {
		for i, at := 0, 0; at < len(b); i, at = i+1, at+skip(b[at:], 1) {
			if v, part := Value(b[at:]), s.part(i, int(n.count)); v.isFar() && w.due(part) {
				if f := w.value(v, part); f != *v.far() {
					*Value(w.m.Write(n.ref)[at:]).far() = f
				}
			}
		}
	}
	w.v.Leave(n.ref)
	return n.ref
}
