package index

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// A view is a store as of one instant. It is immutable.
type view struct {
	schema        *schema.Definition
	segments      []segment // those with live documents
	docs          int
	stored        int // those of which averageLength is, expired ones included
	averageLength float64
	changes       uint64
	stamp         Stamp
	closed        bool
}

func (s *Store) currentView() *view {
	if v := s.view.Load(); v != nil {
		return v
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.lockedView()
}

func (s *Store) lockedView() *view {
	if v := s.view.Load(); v != nil {
		return v
	}
	s.views.Add(1)
	v := &view{
		schema: s.schema, segments: make([]segment, 0, len(s.segments)), docs: s.docs, stored: s.docs, changes: s.changes.Load(),
		averageLength: float64(s.totalLength) / float64(max(s.docs, 1)), stamp: s.stamp, closed: s.closed,
	}
	for _, seg := range s.segments {
		if copied := *seg; seg.alive > 0 {
			if copied.live = seg.live[:wordsFor(seg.size)]; seg == s.tail() {
				copied.contents = seg.frozen()
			}
			v.segments = append(v.segments, copied)
		}
	}
	s.view.Store(v)
	return v
}

// eachDue visits the live documents of which the key or a field has a deadline before now.
func (seg *segment) eachDue(now int64, visit func(doc uint16, whole bool)) {
	if seg.earliest.Load() >= now {
		return
	}
	earliest := int64(math.MaxInt64)
	for doc := range seg.live.each {
		for i, deadline := range [...]int64{seg.deadlines.at(doc), seg.fieldDeadlines.at(doc)} {
			if deadline == 0 {
				continue
			}
			if earliest = min(earliest, deadline); deadline < now {
				visit(doc, i == 0)
				break
			}
		}
	}
	if seg.sealedBytes > 0 {
		seg.earliest.Store(earliest)
	}
}

// withoutExpired returns the view less the documents whose key has expired but is still there.
func (v *view) withoutExpired(now int64) *view {
	result := v
	for i := range v.segments {
		v.segments[i].eachDue(now, func(doc uint16, whole bool) {
			if !whole {
				return
			}
			if result == v {
				copied := *v
				copied.segments, result = slices.Clone(v.segments), &copied
			}
			seg := &result.segments[i]
			if seg.alive == v.segments[i].alive {
				seg.live = slices.Clone(seg.live)
			}
			seg.live.remove(doc)
			seg.alive--
			result.docs--
		})
	}
	return result
}

// WithExpiredFields returns the keys of the documents that are out of date because a field has
// expired. Opening them puts that right.
func (s *Store) WithExpiredFields(now int64) (keys [][]byte) {
	v := s.currentView()
	for i := range v.segments {
		if seg := &v.segments[i]; len(seg.fieldDeadlines) > 0 {
			seg.eachDue(now, func(doc uint16, whole bool) {
				if !whole {
					keys = append(keys, seg.keys.at(int(doc)))
				}
			})
		}
	}
	return keys
}

// Keys yields the key of each document. They stay good, and the store may change meanwhile.
func (s *Store) Keys(yield func(key []byte) bool) {
	next := s.KeyReader()
	for key, more := next(); more && yield(key); {
		key, more = next()
	}
}

// KeyReader returns a function that gives, one at a time, the keys that the store has now.
func (s *Store) KeyReader() func() (key []byte, found bool) {
	segments, next := s.currentView().segments, 0
	return func() ([]byte, bool) {
		for ; len(segments) > 0; segments, next = segments[1:], 0 {
			for seg := &segments[0]; next < seg.size; {
				if next++; seg.live.has(uint16(next - 1)) {
					return seg.keys.at(next - 1), true
				}
			}
		}
		return nil, false
	}
}

// CountTerms returns the number of distinct terms in the text fields, with those that only dead
// documents have until they are merged away. Beyond some 16,000 it is estimated from a sample.
func (s *Store) CountTerms() int {
	const sample = 1 << 14
	v, largest := s.currentView(), 1
	for _, seg := range v.segments {
		largest = max(largest, seg.words.size())
	}
	// A table is in the order of the hashes, so the low ones are at its start.
	share := min(float64(sample)/float64(largest), 1)
	limit, hashes := uint32(share*math.MaxUint32), map[uint32]struct{}{}
	for _, seg := range v.segments {
		words := &seg.words
		if words.loose != nil {
			for n := range words.size() {
				if hash := hashOf(s.seed, words.terms.at(n)); hash <= limit {
					hashes[hash] = struct{}{}
				}
			}
		}
		for i, slot := range words.table.slots {
			if slot == 0 && i > words.table.home(limit) {
				break
			} else if slot != 0 && uint32(slot>>32) <= limit {
				hashes[uint32(slot>>32)] = struct{}{}
			}
		}
	}
	return int(float64(len(hashes)) / share)
}
