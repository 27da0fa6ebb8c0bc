package btree

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

type item struct {
	number uint64
	key    string
	value  uint64
}

func compareItems(a, b item) int {
	return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.key, b.key))
}

func treeOf(value []byte) Tree {
	if len(value) == 0 {
		return Tree{}
	}
	return *arena.As[Tree](value)
}

// subject is a tree in a record. If it is boxed, each payload is the Ref of a block
// that holds the item's value; otherwise there are no payloads and values are 0.
type subject struct {
	t      *testing.T
	boxed  bool
	random func(*rand.Rand) item
}

func (s subject) recordType() *record.Type {
	var visit func(v *arena.Visitor) func([]byte)
	if visit = func(*arena.Visitor) func([]byte) { return nil }; s.boxed {
		visit = func(v *arena.Visitor) func([]byte) {
			return func(payload []byte) { arena.PutRef(payload, v.Leaf(arena.GetRef(payload))) }
		}
	}
	return &record.Type{
		Walk: func(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
			if len(value) == 0 {
				return 0
			}
			return arena.As[Tree](value).Walk(m, cursor, v, visit(v))
		},
		Check: func(r *record.Record) error { return treeOf(r.Value()).Check(r.Mem) },
	}
}

func (s subject) box(m *arena.Mem, value uint64) []byte {
	if !s.boxed {
		return nil
	}
	ref, block := m.Alloc(8)
	binary.LittleEndian.PutUint64(block, value)
	payload := make([]byte, arena.RefSize)
	arena.PutRef(payload, ref)
	return payload
}

func (s subject) unbox(m *arena.Mem, t Tree, from, to int) {
	var it Iter
	it.Open(m, t)
	for it.SeekRank(from); s.boxed && from < to; from++ {
		m.Free(arena.GetRef(it.Payload()))
		it.Next()
	}
}

func (s subject) at(m *arena.Mem, it *Iter) item {
	x := item{number: it.Number(), key: string(it.Key())}
	if s.boxed {
		x.value = binary.LittleEndian.Uint64(m.Read(arena.GetRef(it.Payload())))
	}
	return x
}

func (s subject) step(rng *rand.Rand, r *record.Record, model *[]item) {
	if len(r.Value()) == 0 {
		clear(r.Splice(0, 0, childSize))
	}
	m, t, x := r.Mem, arena.As[Tree](r.Edit()), s.random(rng)
	if len(*model) > 0 && rng.IntN(4) == 0 {
		x = (*model)[rng.IntN(len(*model))]
	}
	i, found := slices.BinarySearchFunc(*model, x, compareItems)
	var it Iter
	it.Open(m, *t)
	t.Prefetch(m, x.number, []byte(x.key))
	if got := it.Seek(x.number, []byte(x.key)); got != found || it.Rank() != i || it.Valid() != (i < len(*model)) {
		s.t.Fatalf("Seek(%v) = %v at %d, want %v at %d", x, got, it.Rank(), found, i)
	}
	switch op := rng.IntN(3000); {
	case op == 0:
		s.rebuild(m, t, *model)
	case op < 12:
		to := min(len(*model), i+rng.IntN(1<<rng.IntN(12)))
		s.unbox(m, *t, i, to)
		t.DeleteRange(m, i, to)
		*model = slices.Delete(*model, i, to)
	case !found:
		if t.Delete(m, x.number, []byte(x.key)) || !t.Insert(m, x.number, []byte(x.key), s.box(m, 0)) {
			s.t.Fatalf("%v is taken for present", x)
		}
		*model = slices.Insert(*model, i, x)
	case s.boxed && op%4 == 0:
		(*model)[i].value = rng.Uint64()
		m.Free(arena.GetRef(it.Payload()))
		copy(it.EditPayload(), s.box(m, (*model)[i].value))
	default:
		s.unbox(m, *t, i, i+1)
		if t.Insert(m, x.number, []byte(x.key), bytes.Clone(it.Payload())) || !t.Delete(m, x.number, it.Key()) {
			s.t.Fatalf("%v is taken for absent", x)
		}
		*model = slices.Delete(*model, i, i+1)
	}
}

func (s subject) rebuild(m *arena.Mem, t *Tree, items []item) {
	s.unbox(m, *t, 0, t.Len())
	t.DeleteRange(m, 0, t.Len())
	var b Builder
	for _, x := range items {
		b.Add(m, x.number, []byte(x.key), s.box(m, x.value))
	}
	*t = b.Finish(m)
}

func (s subject) compare(t *testing.T, r *record.Record, model *[]item) {
	var it, byRank Iter
	it.Open(r.Mem, treeOf(r.Value()))
	byRank.Open(r.Mem, treeOf(r.Value()))
	it.SeekRank(-1)
	for i, want := range *model {
		it.Next()
		if byRank.SeekRank(i); s.at(r.Mem, &it) != want || s.at(r.Mem, &byRank) != want || it.Rank() != i {
			t.Fatalf("rank %d: got %v at %d, want %v", i, s.at(r.Mem, &it), it.Rank(), want)
		}
	}
	if it.Next(); it.Valid() {
		t.Fatal("an item follows the last")
	}
	for i, want := range slices.Backward(*model) {
		if it.Prev(); s.at(r.Mem, &it) != want {
			t.Fatalf("backward, rank %d: got %v, want %v", i, s.at(r.Mem, &it), want)
		}
	}
	if it.Prev(); it.Valid() {
		t.Fatal("an item precedes the first")
	}
}

func TestAgainstModel(t *testing.T) {
	var serial uint64
	for name, random := range map[string]func(*rand.Rand) item{
		"distinct":  func(rng *rand.Rand) item { return item{number: rng.Uint64()} },
		"ascending": func(*rand.Rand) item { serial++; return item{number: serial, key: strings.Repeat("k", 100)} },
		"ties": func(rng *rand.Rand) item {
			return item{number: math.MaxUint64 - rng.Uint64N(3), key: fmt.Sprint(rng.IntN(1e5))}
		},
		"long": func(rng *rand.Rand) item {
			return item{key: strings.Repeat("p", 120+rng.IntN(8)) + fmt.Sprint(rng.IntN(1e4))}
		},
	} {
		for _, boxed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", boxed), func(t *testing.T) {
				s := subject{t, boxed, random}
				recordtest.Model[[]item]{
					Type: s.recordType(), Step: s.step, Compare: s.compare,
					Clone: func(model *[]item) *[]item { return new(slices.Clone(*model)) },
				}.Run(t, 1, new([]item), 12, 2000)
			})
		}
	}
}

// TestGrowAndShrink reaches four levels, and merges on all of them.
func TestGrowAndShrink(t *testing.T) {
	r, a := recordtest.New(t, &record.Type{})
	m, empty, rng := r.Mem, a.Stats().Used, rand.New(rand.NewPCG(1, 2))
	key := func(i int) []byte { return fmt.Appendf(nil, "%0*d", 124+i%8, i) }
	const n = 20000
	var tree Tree
	for _, i := range rng.Perm(n) {
		tree.Insert(m, 0, key(i), nil)
	}
	full := a.Stats().Used
	for done, i := range rng.Perm(n) {
		if !tree.Delete(m, 0, key(i)) {
			t.Fatalf("item %d is lost", i)
		}
		if done%1000 == 0 {
			if err := tree.Check(m); err != nil {
				t.Fatal(err)
			}
		}
		if used := a.Stats().Used; done == n*9/10 && used > full/6 {
			t.Errorf("a tenth of the items takes %d bytes of %d", used, full)
		}
	}
	if tree != (Tree{}) || a.Stats().Used != empty {
		t.Errorf("an emptied tree is %v and holds %d bytes", tree, a.Stats().Used-empty)
	}
}

func TestAppendingPacksLeavesFull(t *testing.T) {
	r, _ := recordtest.New(t, &record.Type{})
	var tree Tree
	const n = 10000
	for i := range uint64(n) {
		tree.Insert(r.Mem, i, nil, nil)
	}
	blocks := 0
	tree.Walk(r.Mem, 0, arena.Visiting(func(arena.Ref) { blocks++ }), nil)
	if limit := n*9/splitSize + 5; blocks > limit {
		t.Errorf("%d blocks, want at most %d", blocks, limit)
	}
}
