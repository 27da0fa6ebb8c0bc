package array

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Span is a number of consecutive indexes.
type Span struct{ First, Len uint64 }

// Last returns the last index of a span that is not empty.
func (s Span) Last() uint64 { return s.First + s.Len - 1 }

// Recent returns, oldest first, the n indexes before the cursor, where the last element
// comes before index 0. n is at most the array's length.
func Recent(r *record.Record, n uint64) [2]Span { return before(Next(r), Length(r), n) }

func before(next, length, n uint64) [2]Span {
	unwrapped := min(n, next)
	return [2]Span{{length - (n - unwrapped), n - unwrapped}, {next - unwrapped, unwrapped}}
}

// Ring writes values at the cursor, which wraps around to 0 at size, and returns the
// index of the last. An array that is longer than that, or shorter and wrapped around
// already, is first laid out anew.
func Ring(r *record.Record, size uint64, values [][]byte, limits Limits) uint64 {
	length := Length(r)
	t := tree{r.Mem, editRoot(r), limits}
	if length > size || length < size && t.next != 0 && t.next < length {
		t.unwrap(r, length, min(size, length))
	}
	for _, value := range values {
		t.next %= size
		t.set(t.next, value)
		t.next++
	}
	return t.next - 1
}

// unwrap keeps only the most recent elements, as far back as the first gap and no more
// than limit, and moves them to index 0 and on, oldest first.
func (t *tree) unwrap(r *record.Record, length, limit uint64) {
	next := t.next % length
	spans := before(next, length, limit)
	kept := runAtEnd(r, spans[1])
	if kept == spans[1].Len {
		kept += runAtEnd(r, spans[0])
	}
	fresh := tree{t.m, &root{}, t.Limits}
	for _, span := range before(next, length, kept) {
		if span.Len == 0 {
			continue
		}
		for _, value := range Range(r, span.First, span.Last()) {
			fresh.set(fresh.next, value)
			fresh.next++
		}
	}
	walk(t.m, r.Value(), 0, arena.Visiting(t.m.Free))
	*t.root = *fresh.root
}

// runAtEnd returns how many indexes at the end of a span are all in use.
func runAtEnd(r *record.Record, s Span) (n uint64) {
	if s.Len == 0 {
		return 0
	}
	for index := range Range(r, s.Last(), s.First) {
		if index != s.Last()-n {
			break
		}
		n++
	}
	return n
}
