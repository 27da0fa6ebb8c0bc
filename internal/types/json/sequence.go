package json

import (
	"bytes"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
)

const (
	// maxNode bounds the bytes of a node, except of a leaf with one value.
	maxNode  = 512
	spanSize = 16
)

// A span is a node of the counted tree that holds the slots of a far container. A leaf packs
// values and an inner node spans, in a block that fits them; no node is empty.
type span struct {
	ref   arena.Ref
	count uint32 // of the values below it
	size  uint16
	level uint16
}

func appendSpan(dst []byte, s span) []byte {
	dst = append(dst, make([]byte, spanSize)...)
	*arena.As[span](dst[len(dst)-spanSize:]) = s
	return dst
}

func (s span) bytes(m *arena.Mem) []byte {
	if s.ref == 0 {
		return nil
	}
	return m.Read(s.ref)[:s.size]
}

// from returns the values from a slot to the end of its leaf.
func (s span) from(m *arena.Mem, slot int) []byte {
	for s.level > 0 {
		for _, s = range arena.AsSlice[span](s.bytes(m)) {
			if slot < int(s.count) {
				break
			}
			slot -= int(s.count)
		}
	}
	b := s.bytes(m)
	cpu.PrefetchBytes(b)
	return b[skip(b, slot):]
}

// measure returns the size of the first item of a node, and how many values it stands for.
func measure(items []byte, level uint16) (size int, count uint32) {
	if level > 0 {
		return spanSize, arena.As[span](items).count
	}
	return skip(items, 1), 1
}

// A weaver changes trees. Its methods push the spans that take a node's place on a stack.
type weaver struct {
	m     *arena.Mem
	stack []byte
	node  []byte
}

// replace puts values in place of del slots of a tree, and returns its root. The blocks of
// the old values are the caller's to free. The new ones must not lie in the tree.
func (w *weaver) replace(root span, from, del int, values []byte) span {
	w.stack = w.stack[:0]
	w.splice(root, from, del, values)
	for level := root.level + 1; len(w.stack) > spanSize; level++ {
		w.node, w.stack = append(w.node[:0], w.stack...), w.stack[:0]
		w.fill(span{level: level}, w.node)
	}
	if len(w.stack) == 0 {
		return span{}
	}
	for root = *arena.As[span](w.stack); root.level > 0 && root.size == spanSize; {
		only := *arena.As[span](root.bytes(w.m))
		w.m.Free(root.ref)
		root = only
	}
	return root
}

func (w *weaver) splice(s span, from, del int, values []byte) {
	old := s.bytes(w.m)
	if s.level == 0 {
		w.spliceLeaf(s, from, del, values)
		return
	}
	children, first := arena.AsSlice[span](old), 0
	for ; first < len(children)-1 && from >= int(children[first].count); first++ {
		from -= int(children[first].count)
	}
	base, next := len(w.stack), first
	w.stack = append(w.stack, old[:first*spanSize]...)
	for ; next == first || del > 0; next++ {
		n := min(del, int(children[next].count)-from)
		w.splice(children[next], from, n, values)
		from, del, values = 0, del-n, nil
	}
	changedEnd := len(w.stack)
	w.stack = append(w.stack, old[next*spanSize:]...)
	if bytes.Equal(w.stack[base:], old) {
		w.stack = appendSpan(w.stack[:base], s)
		return
	}
	w.join(changedEnd, base)
	w.join(base+first*spanSize, base)
	w.node, w.stack = append(w.node[:0], w.stack[base:]...), w.stack[:base]
	w.fill(s, w.node)
}

// spliceLeaf changes a leaf where it lies, unless it begins, ends or has to split.
func (w *weaver) spliceLeaf(s span, from, del int, values []byte) {
	old := s.bytes(w.m)
	start := skip(old, from)
	gone := skip(old[start:], del)
	size := len(old) - gone + len(values)
	if s.ref == 0 || size == 0 || size > maxNode {
		w.node = append(append(append(w.node[:0], old[:start]...), values...), old[start+gone:]...)
		w.fill(s, w.node)
		return
	}
	ref, b := w.m.Splice(s.ref, len(old), start, gone, len(values))
	copy(b[start:], values)
	w.stack = appendSpan(w.stack, span{ref: ref, count: s.count + uint32(countValues(values)-del), size: uint16(size)})
}

// join makes one node of the two whose spans meet at an offset of the stack, if both are
// above base and they fit.
func (w *weaver) join(at, base int) {
	if at <= base || at >= len(w.stack) {
		return
	}
	left, right := arena.As[span](w.stack[at-spanSize:]), *arena.As[span](w.stack[at:])
	if left.size+right.size > maxNode {
		return
	}
	ref, b := w.m.Splice(left.ref, int(left.size), int(left.size), 0, int(right.size))
	copy(b[left.size:], right.bytes(w.m))
	w.m.Free(right.ref)
	*left = span{ref, left.count + right.count, left.size + right.size, left.level}
	w.stack = slices.Delete(w.stack, at, at+spanSize)
}

// fill puts items into as many nodes as they need, in place of the node old if it has a block.
func (w *weaver) fill(old span, items []byte) {
	for len(items) > 0 {
		s, used := span{level: old.level}, 0
		for used < len(items) {
			size, count := measure(items[used:], s.level)
			if used > 0 && used+size > maxNode {
				break
			}
			used, s.count = used+size, s.count+count
		}
		var b []byte
		if s.size = uint16(used); old.ref != 0 && old.ref.Size() == arena.RoundUp(used) {
			s.ref, b, old.ref = old.ref, w.m.Write(old.ref), 0
		} else {
			s.ref, b = w.m.Alloc(used)
		}
		copy(b, items[:used])
		w.stack, items = appendSpan(w.stack, s), items[used:]
	}
	if old.ref != 0 {
		w.m.Free(old.ref)
	}
}
