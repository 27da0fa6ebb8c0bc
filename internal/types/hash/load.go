package hash

import "slices"

// lookahead is how many fields ahead a load prefetches.
const lookahead = 8

// Load sets fields, given as names and values in turn, and returns how many are new. It is
// the quick way to build a hash whose names are expected to differ.
func (h Hash) Load(items [][]byte, limits Limits) (added int) {
	var absent Slot
	if len(h.value()) == 0 && len(items) > 0 &&
		!slices.ContainsFunc(items, func(item []byte) bool { return !limits.admit(len(items)/2-1, &absent, &Field{Key: item}) }) {
		h.r.Splice(0, 0, plainHeader)[0] = plain
		h.small().Load(items, 2)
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
