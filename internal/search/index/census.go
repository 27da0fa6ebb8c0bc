package index

import (
	"encoding/binary"
	"math"
)

// A Census is what scores depend on besides the document itself. Under the sum of their censuses,
// several stores score as one would that had all their documents.
type Census struct {
	Docs   int
	Length uint64
	// Holders counts the documents that have each of a query's terms.
	Holders map[string]int
}

// Add adds the census of another store.
func (c *Census) Add(other *Census) {
	if c.Docs, c.Length = c.Docs+other.Docs, c.Length+other.Length; c.Holders == nil {
		c.Holders = map[string]int{}
	}
	for term, holders := range other.Holders {
		c.Holders[term] += holders
	}
}

func (t *term) censusKey() string {
	return string(binary.AppendVarint(nil, int64(t.lexicon))) + t.text
}

// Census returns that of a store for a query, which it does not run.
func (x *Searcher) Census(s *Store, q Query) (Census, error) {
	q.Limit, q.WithScores, q.Census = 1, true, nil
	r := x.begin(s, &q)
	defer x.end(r)
	r.taken = &Census{Holders: map[string]int{}}
	r.plan()
	r.taken.Docs, r.taken.Length = r.view.docs, uint64(math.Round(r.view.averageLength*float64(r.view.stored)))
	return *r.taken, r.err
}

// rarity returns that of a term whose holders have been counted.
func (r *run) rarity(t *term) float64 {
	if r.taken != nil {
		r.taken.Holders[t.censusKey()] = t.holders
	}
	if r.Census != nil {
		return r.scorer.rarity(r.Census.Holders[t.censusKey()], r.Census.Docs)
	}
	return r.scorer.rarity(t.holders, r.view.docs)
}

// only returns the view less the documents whose keys fail a test, which may be nil.
func (v *view) only(own func(key []byte) bool) *view {
	if own == nil {
		return v
	}
	var length uint64
	result := *v
	result.segments, result.docs = make([]segment, len(v.segments)), 0
	for i := range v.segments {
		seg := &result.segments[i]
		*seg = v.segments[i]
		seg.live, seg.alive = make(bitset, len(seg.live)), 0
		for doc := range v.segments[i].live.each {
			if own(seg.keys.at(int(doc))) {
				seg.live.add(doc)
				seg.alive, length = seg.alive+1, length+uint64(seg.lengths.at(doc))
			}
		}
		result.docs += seg.alive
	}
	result.stored, result.averageLength = result.docs, float64(length)/float64(max(result.docs, 1))
	return &result
}

// CountDocs returns the number of documents whose keys pass a test, which may be nil.
func (s *Store) CountDocs(own func(key []byte) bool) int { return s.currentView().only(own).docs }
