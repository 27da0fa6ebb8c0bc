package jsonpath

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/types/json"
)

// The limits on one command's searches. A unit of work is about one value looked at.
const (
	maxWork   = 64 << 20
	matchCost = 16 // and four for each step of its route
)

var errTooMuchWork = errors.New("the path is too complex for this document")

// Match is a value that a path has found.
type Match struct {
	Value json.Value
	Route json.Route
}

// Finder searches documents. It keeps its memory from one search to the next.
type Finder struct {
	m      *arena.Mem
	root   json.Value
	route  json.Route // to the value that is being visited
	routes json.Route // of all matches
	found  []Match
	probe  probe
	work   int
	err    error
}

// A probe takes the matches of a path inside a filter.
type probe struct {
	active bool
	first  json.Value
	count  int
}

// Reset renews the allowance of work, which the searches after it share.
func (f *Finder) Reset() { f.work, f.err = 0, nil }

// Held returns about how many bytes the finder keeps.
func (f *Finder) Held() int { return 48*cap(f.found) + 4*cap(f.routes) }

// Find returns the matches of a path, which are good until the next search.
func (f *Finder) Find(m *arena.Mem, root json.Value, p *Path) ([]Match, error) {
	f.m, f.root, f.route, f.routes, f.found = m, root, f.route[:0], f.routes[:0], f.found[:0]
	f.visit(root, p.steps)
	return f.found, f.err
}

// spend counts work, and reports whether the search goes on.
func (f *Finder) spend(work int) bool {
	if f.work += work; f.work > maxWork {
		f.err = errTooMuchWork
	}
	return f.err == nil && f.probe.count < 2
}

func (f *Finder) visit(v json.Value, steps []step) {
	switch {
	case len(steps) == 0 && f.probe.active:
		if f.probe.count++; f.probe.count == 1 {
			f.probe.first = v
		}
	case len(steps) == 0:
		if f.spend(matchCost + 4*len(f.route)) {
			f.routes = append(f.routes, f.route...)
			f.found = append(f.found, Match{v, f.routes[len(f.routes)-len(f.route):]})
		}
	case v.Kind() >= json.Array:
		for i := range steps[0].selectors {
			f.pick(v, &steps[0].selectors[i], steps[1:])
		}
		if steps[0].descend {
			f.children(v, nil, steps)
		}
	}
}

func (f *Finder) enter(child json.Value, slot int, steps []step) {
	f.route = append(f.route, int32(slot))
	f.visit(child, steps)
	f.route = f.route[:len(f.route)-1]
}

func (f *Finder) pick(v json.Value, s *selector, rest []step) {
	// A packed container is searched from its start.
	if !f.spend(1 + min(len(v), 2048)/64) {
		return
	}
	switch isArray := v.Kind() == json.Array; {
	case s.kind == byName && !isArray:
		if child, slot := v.Find(f.m, s.name); child != nil {
			f.enter(child, slot, rest)
		}
	case s.kind == byIndex && isArray:
		if n := v.Len(); -n <= s.start && s.start < n {
			i := Clamp(s.start, n)
			f.enter(v.At(f.m, i), i, rest)
		}
	case s.kind == bySlice && isArray:
		n := v.Len()
		start, end := Clamp(s.start, n), Clamp(s.end, n)
		for it := v.From(f.m, start); it.Slot < end && f.spend(1); {
			if child := it.Next(); (it.Slot-1-start)%s.stride == 0 {
				f.enter(child, it.Slot-1, rest)
			}
		}
	case s.kind >= byFilter:
		f.children(v, s.filter, rest)
	}
}

// Clamp turns an index, which counts from the end if it is negative, into one from 0 to n.
func Clamp(index, n int) int {
	if index < 0 {
		return max(index+n, 0)
	}
	return min(index, n)
}

// children visits the values in a container that pass a filter, if there is one.
func (f *Finder) children(v json.Value, filter *condition, steps []step) {
	it, isObject := v.From(f.m, 0), v.Kind() == json.Object
	for child := it.Next(); child != nil && f.spend(1); child = it.Next() {
		if isObject {
			child = it.Next()
		}
		if filter == nil || f.holds(filter, child) {
			f.enter(child, it.Slot-1, steps)
		}
	}
}

// Err returns the error of a search that has used up the allowance.
func (f *Finder) Err() error { return f.err }

// Charge counts work that the caller does with the matches, and fails past the allowance.
func (f *Finder) Charge(work int) error {
	f.spend(work)
	return f.err
}
