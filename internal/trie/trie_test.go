package trie

import (
	"math/rand/v2"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// span is what each test page holds: the range that it should cover.
type span struct {
	start uint64
	depth uint
}

func newPage(m *arena.Mem, hash uint64, depth uint) arena.Ref {
	r, b := m.Alloc(16)
	*arena.As[span](b) = span{hash &^ (^uint64(0) >> depth), depth}
	return r
}

func check(t *testing.T, m *arena.Mem, tr Trie, want int) {
	t.Helper()
	pages := 0
	for at := uint64(0); pages == 0 || at != 0; pages++ {
		p := tr.Find(m, at)
		if s := *arena.As[span](m.Read(p.Ref())); s != (span{at, p.Depth()}) {
			t.Fatalf("hash %x at depth %d leads to %+v", at, p.Depth(), s)
		}
		at = p.End(at)
		if tr.Find(m, at-1) != p || tr.Peek(m, at-1) != p {
			t.Fatalf("the page before %x has a gap", at)
		}
	}
	if pages != want {
		t.Fatalf("%d pages, want %d", pages, want)
	}
}

func TestSplitCopyMerge(t *testing.T) {
	a := arena.New()
	defer a.Close()
	m, rng := a.NewMem(), rand.New(rand.NewPCG(1, 0))
	var tr Trie
	tr.Replace(m, 0, newPage(m, 0, 0))
	pages := 1
	for range 6000 {
		hash := rng.Uint64() >> rng.IntN(30)
		if p := tr.Find(m, hash); p.Depth() < MaxDepth {
			half := uint64(1) << (63 - p.Depth())
			tr.Split(m, hash, newPage(m, hash&^half, p.Depth()+1), newPage(m, hash|half, p.Depth()+1))
			m.Free(p.Ref())
			pages++
		}
	}
	check(t, m, tr, pages)

	clone, copying := tr, arena.Copying(m)
	clone.Walk(m, 0, copying, copying.Leaf)
	freeing := arena.Visiting(m.Free)
	tr.Walk(m, 0, freeing, freeing.Leaf)
	tr = clone
	compacting, calls := arena.Compacting(m, func() bool { return true }), 1
	for at := tr.Walk(m, 0, compacting, compacting.Leaf); at != 0; calls++ {
		at = tr.Walk(m, at, compacting, compacting.Leaf)
	}
	if calls != pages {
		t.Errorf("a tired walk took %d calls for %d pages", calls, pages)
	}
	check(t, m, tr, pages)

	for at := uint64(0); pages > 1; at = tr.Find(m, at).End(at) {
		p := tr.Find(m, at)
		if buddy, ok := tr.Buddy(m, at, p); ok && rng.IntN(2) == 0 {
			tr.Merge(m, at, newPage(m, at, p.Depth()-1))
			m.Free(p.Ref())
			m.Free(buddy.Ref())
			if pages--; pages%500 == 1 {
				check(t, m, tr, pages)
			}
		}
	}
	if used := a.Stats().Used; used != 16 {
		t.Errorf("one page is left, but %d bytes", used)
	}
}
