package series

import (
	"encoding/binary"
	"iter"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// blob is bytes in a block of their own.
type blob struct {
	ref  arena.Ref
	size int
}

func (b blob) read(m *arena.Mem) []byte {
	if b.size == 0 {
		return nil
	}
	return m.Read(b.ref)[:b.size]
}

func (b *blob) set(m *arena.Mem, data []byte) {
	old := b.ref
	if *b = (blob{size: len(data)}); len(data) > 0 {
		var block []byte
		b.ref, block = m.Alloc(len(data))
		copy(block, data)
	}
	if old != 0 {
		m.Free(old)
	}
}

// join packs strings, each after its length.
func join(texts [][]byte) (b []byte) {
	for _, text := range texts {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	return b
}

// cut returns the first of some packed strings, and the others.
func cut(b []byte) (text, rest []byte) {
	n, size := binary.Uvarint(b)
	return b[size:][:n], b[size:][n:]
}

// SetLabels replaces the labels with names and values in turn.
func (s Series) SetLabels(pairs [][]byte) { s.edit().labels.set(s.r.Mem, join(pairs)) }

// Labels yields the names and values of the labels, in the order in which they were given.
func (s Series) Labels() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		var name, value []byte
		for b := s.root().labels.read(s.r.Mem); len(b) > 0; {
			name, b = cut(b)
			if value, b = cut(b); !yield(name, value) {
				return
			}
		}
	}
}

// LabelCount returns the number of labels.
func (s Series) LabelCount() (n int) {
	for range s.Labels() {
		n++
	}
	return n
}

// Label returns the value of the first label with a name.
func (s Series) Label(name []byte) ([]byte, bool) {
	for other, value := range s.Labels() {
		if string(other) == string(name) {
			return value, true
		}
	}
	return nil, false
}
