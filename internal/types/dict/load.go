package dict

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/radix"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// A Plan is the hash and the number of each key of a table that is about to be loaded, in the
// order of the pages.
type Plan []radix.Item

// NewPlan returns the plan for n keys. Of equal keys it has only the first.
func NewPlan(n int, key func(i int) []byte) Plan {
	plan := make(Plan, n)
	for i := range plan {
		plan[i] = radix.Item{Key: trie.Hash(key(i)), Index: i}
	}
	radix.SortItems(plan, func(i, j int) int { return cmp.Or(bytes.Compare(key(i), key(j)), i-j) })
	return slices.CompactFunc(plan, func(a, b radix.Item) bool { return a.Key == b.Key && bytes.Equal(key(a.Index), key(b.Index)) })
}

// Keep returns those of the numbered items that are in a plan, in their own order. It
// overwrites items and the plan.
func Keep[T any](plan Plan, items []T) []T {
	slices.SortFunc(plan, func(a, b radix.Item) int { return a.Index - b.Index })
	for i, it := range plan {
		items[i] = items[it.Index]
	}
	return items[:len(plan)]
}

// Load fills an empty table, writing each page once. An entry need only last until the next is asked for.
func (t *Table) Load(m *arena.Mem, plan Plan, entry func(i int) Entry) {
	if len(plan) > 0 {
		t.count = int64(len(plan))
		t.loadRange(m, 0, 0, plan, entry)
	}
}

// loadRange makes the pages for the hashes that share their top depth bits with first.
func (t *Table) loadRange(m *arena.Mem, first uint64, depth uint, plan Plan, entry func(i int) Entry) {
	size := pageSize(len(plan), 0)
	if len(plan) <= maxPageCells || depth == trie.MaxDepth {
		for _, it := range plan {
			e := entry(it.Index)
			size += e.cellSize()
			cpu.PrefetchBytes(e.Key[:min(len(e.Key), maxNear)]) // The plan visits the keys at random.
		}
	}
	if (len(plan) > maxPageCells || size > maxPageBytes) && depth < trie.MaxDepth {
		middle := first | 1<<(63-depth)
		lower := sort.Search(len(plan), func(i int) bool { return plan[i].Key >= middle })
		t.pages.Split(m, first, 0, 0)
		t.loadRange(m, first, depth+1, plan[:lower], entry)
		t.loadRange(m, middle, depth+1, plan[lower:], entry)
		return
	}
	var buf cellBuffer
	var b builder
	b.start(m, len(plan), size)
	for _, it := range plan {
		e := entry(it.Index)
		c := buf.pack(m, it.Key, &e)
		t.far += int64(c.blocks())
		b.add(c, byte(it.Key))
	}
	t.pages.Replace(m, first, b.ref)
}
