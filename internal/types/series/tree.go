package series

import (
	"iter"
	"sort"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// span points at a chunk or, above height 0, at a node, which is an array of spans. Nodes
// split when they are full and go when they are empty.
type span struct {
	first, last int64 // the times of the samples at its ends
	ref         arena.Ref
	bytes       uint32
	count       uint32 // of a chunk's samples
}

const (
	spanBytes = 32
	maxSpans  = 64
)

func childrenOf(m *arena.Mem, node span) []span {
	return arena.AsSlice[span](m.Read(node.ref)[:node.bytes])
}

// reaching returns the index of the first span that ends at or after a time.
func reaching(spans []span, time int64) int {
	return sort.Search(len(spans), func(i int) bool { return spans[i].last >= time })
}

// nearest returns the first chunk that ends at or after a time or, backward, the last that
// starts at or before it.
func (s Series) nearest(time int64, backward bool) (span, bool) {
	h := s.root()
	switch {
	case backward && h.count > 0 && h.tail.first <= time:
		return h.tail, true
	case backward && (h.height == 0 || h.top.first > time):
		return span{}, false
	case !backward && (h.height == 0 || h.top.last < time):
		return h.tail, h.count > 0 && h.tail.last >= time
	}
	at := h.top
	for range h.height {
		spans := childrenOf(s.r.Mem, at)
		i := reaching(spans, time)
		if backward && (i == len(spans) || spans[i].first > time) {
			i--
		}
		at = spans[i]
	}
	return at, true
}

// chunksOver yields the chunks that overlap a period. The series may change between them.
func (s Series) chunksOver(from, to int64, backward bool) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from <= to {
			near := from
			if backward {
				near = to
			}
			chunk, ok := s.nearest(near, backward)
			switch {
			case !ok || chunk.first > to || chunk.last < from || !yield(chunk):
				return
			case backward:
				to = chunk.first - 1
			case chunk.last == MaxTime:
				return
			default:
				from = chunk.last + 1
			}
		}
	}
}

// chunksFrom counts the chunks below a node that end at or after a time.
func chunksFrom(m *arena.Mem, node span, height int32, time int64) (n int) {
	spans := childrenOf(m, node)
	if spans = spans[reaching(spans, time):]; height == 1 {
		return len(spans)
	}
	for _, child := range spans {
		n += chunksFrom(m, child, height-1, time)
	}
	return n
}

// newNode returns a node with copies of some spans.
func newNode(m *arena.Mem, spans ...span) span {
	ref, b := m.Alloc(len(spans) * spanBytes)
	copy(arena.AsSlice[span](b), spans)
	return span{first: spans[0].first, last: spans[len(spans)-1].last, ref: ref, bytes: uint32(len(spans) * spanBytes)}
}

// spliceNode replaces del spans of a node, from an index on, and returns the zero, one or two
// nodes that take its place.
func spliceNode(m *arena.Mem, node span, at, del int, with []span) []span {
	n := int(node.bytes)/spanBytes - del + len(with)
	if n == 0 {
		m.Free(node.ref)
		return nil
	}
	ref, b := m.Splice(node.ref, int(node.bytes), at*spanBytes, del*spanBytes, len(with)*spanBytes)
	spans := arena.AsSlice[span](b)[:n]
	copy(spans[at:], with)
	if n <= maxSpans {
		return []span{{first: spans[0].first, last: spans[n-1].last, ref: ref, bytes: uint32(n * spanBytes)}}
	}
	halves := []span{newNode(m, spans[:n/2]...), newNode(m, spans[n/2:]...)}
	m.Free(ref)
	return halves
}

func spliceBelow(m *arena.Mem, node span, height int32, time int64, del int, with []span) []span {
	spans := childrenOf(m, node)
	i := reaching(spans, time)
	if height > 1 {
		i = min(i, len(spans)-1)
		with, del = spliceBelow(m, spans[i], height-1, time, del, with), 1
	}
	return spliceNode(m, node, i, del, with)
}

// splice puts chunks into the tree at a time. If del is 1 they replace the chunk that is there.
func (h *root) splice(m *arena.Mem, time int64, del int, with ...span) {
	if h.height > 0 {
		with = spliceBelow(m, h.top, h.height, time, del, with)
	}
	switch {
	case len(with) == 0:
		h.top, h.height = span{}, 0
	case len(with) == 1 && h.height > 0:
		h.top = with[0]
	default:
		h.top, h.height = newNode(m, with...), h.height+1
	}
}

// walk is the type's Walk. Its cursor is the time at which to go on.
func walk(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) (next uint64) {
	if len(value) == 0 {
		return 0
	}
	h := arena.As[root](value)
	for _, ref := range [...]*arena.Ref{&h.tail.ref, &h.rules.ref, &h.names.ref, &h.labels.ref} {
		if *ref != 0 && cursor == 0 {
			if moved := v.Leaf(*ref); moved != *ref {
				*ref = moved
			}
		}
	}
	if h.height > 0 {
		run := v.Run(h.count - int(h.tail.count))
		moved, stop := walkSpan(m, h.top, h.height, int64(cursor), v, &run)
		if next = run.End(stop); moved != h.top.ref {
			h.top.ref = moved
		}
	}
	return next
}

func walkSpan(m *arena.Mem, at span, height int32, from int64, v *arena.Visitor, run *arena.Run) (_ arena.Ref, next uint64) {
	at.ref = v.Enter(at.ref)
	if height > 0 {
		spans := childrenOf(m, at)
		for i := reaching(spans, from); i < len(spans) && next == 0; i++ {
			var moved arena.Ref
			if moved, next = walkSpan(m, spans[i], height-1, from, v, run); moved != spans[i].ref {
				arena.As[span](m.WritePart(at.ref, i*spanBytes, spanBytes)).ref = moved
			}
			if next == 0 && v.Tired() {
				next = uint64(spans[i].last) + 1
			}
		}
	}
	if v.Leave(at.ref); height == 0 {
		run.Passed(int(at.count))
	}
	return at.ref, next
}
