package admin

import (
	"cmp"
	"slices"
)

const (
	rankedKeys = 4096
	// rankedNameBytes is how much of a key's name a ranking keeps.
	rankedNameBytes = 1024
)

// ranking finds the heaviest keys of a stream in bounded memory, by the method of Misra and
// Gries. When it is full, every key loses the median credit and those left with none are
// forgotten. A key's weight is never overstated, and falls short by at most 2/rankedKeys of
// the weight of all keys.
type ranking struct {
	byName  map[string]*rankedKey
	entered int64
}

type rankedKey struct {
	name           string
	weight, credit int64
	serial         int64 // in the order of entry
}

func (r *ranking) add(name []byte, weight int64) {
	name = name[:min(len(name), rankedNameBytes)]
	key := r.byName[string(name)]
	if key == nil {
		if r.byName == nil {
			r.byName = map[string]*rankedKey{}
		} else if len(r.byName) == rankedKeys {
			r.thin()
		}
		r.entered++
		key = &rankedKey{name: string(name), serial: r.entered}
		r.byName[key.name] = key
	}
	key.weight += weight
	key.credit += weight
}

func (r *ranking) thin() {
	credits := make([]int64, 0, len(r.byName))
	for _, key := range r.byName {
		credits = append(credits, key.credit)
	}
	slices.Sort(credits)
	for name, key := range r.byName {
		if key.credit -= credits[len(credits)/2]; key.credit <= 0 {
			delete(r.byName, name)
		}
	}
}

// top returns up to n keys, the heaviest first, and of equal ones the earlier.
func (r *ranking) top(n int) []rankedKey {
	keys := make([]rankedKey, 0, len(r.byName))
	for _, key := range r.byName {
		keys = append(keys, *key)
	}
	slices.SortFunc(keys, func(a, b rankedKey) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.serial, b.serial))
	})
	return keys[:min(n, len(keys))]
}
