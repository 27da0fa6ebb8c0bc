package hash

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/types/dict"
)

// lookahead is how many fields ahead a load prefetches.
const lookahead = 8

// Load sets fields, given as names and values in turn, and returns how many are new. It is
// the quick way to build a hash whose names are expected to differ.
func (h Hash) Load(items [][]byte, limits Limits) (added int) {
	if len(h.value()) == 0 && len(items) > 0 {
		h.build(items, limits)
		return h.Len()
	}
	for i := 0; i < len(items); i += 2 {
		if ahead := i + 2*lookahead; ahead < len(items) && h.value().form() == large {
			prefetch(h.r, items[ahead])
		}
		if h.Set(Field{Key: items[i], Value: items[i+1]}, limits) {
			added++
		}
	}
	return added
}

// build fills an empty hash in one go.
func (h Hash) build(items [][]byte, limits Limits) {
	var absent Slot
	h.r.Splice(0, 0, plainHeader)[0] = plain
	if !slices.ContainsFunc(items, func(item []byte) bool { return !limits.admit(len(items)/2-1, &absent, &Field{Key: item}) }) {
		h.small().Load(items, 2)
		return
	}
	h.enlarge()
	plan := dict.NewPlan(len(items)/2, func(i int) []byte { return items[2*i] })
	h.edit().root().fields.Load(h.r.Mem, plan, func(i int) Field { return Field{Key: items[2*i], Value: items[2*i+1]} })
}
