package index

import (
	"math"
	"slices"
	"sort"
)

// collect counts the matches, and keeps the first of them. Once it has enough, the hits are a heap
// with the last one on top, and most documents are turned away by a glance at one column.
func (r *run) collect() {
	for _, y := range r.result.Yields {
		if y.Nearest {
			r.ties = append(r.ties, SortKey{Yield: y.Name})
		}
	}
	r.result.Hits = slices.Grow(r.Room, min(r.Limit, r.view.docs, 16))
	for i := range r.view.segments {
		if len(r.Order) > 0 && r.Order[0].Descending {
			i = len(r.view.segments) - 1 - i // what is sorted so is often a time
		}
		found := r.match(r.root, i)
		if r.result.Total += found.count; found.count > 0 && r.Limit > 0 {
			r.collectFrom(&found)
		}
		if r.err != nil {
			break
		}
	}
	hits := r.result.Hits
	if !r.Unranked {
		slices.SortFunc(hits, func(a, b Hit) int { return r.compare(&a, &b) })
	}
	if r.result.Best = r.bestScore; r.Scorer == BM25Normalized && r.bestScore > 0 && r.Census == nil {
		for i := range hits {
			hits[i].Score /= r.bestScore
		}
	}
}

func (r *run) collectFrom(found *matches) {
	if r.scored && r.Scorer == BM25Normalized && (r.Unranked || len(r.Order) > 0) {
		for doc := range found.each {
			r.bestScore = max(r.bestScore, r.score(doc))
		}
	}
	switch {
	case r.Unranked:
		r.reserve(found.count)
		for doc := range found.each {
			if r.full() || !r.tick() {
				return
			}
			h := r.hit(doc)
			if r.scored || r.Explain {
				h = r.completed(h)
			}
			r.result.Hits = append(r.result.Hits, h)
		}
	case len(r.Order) == 0:
		r.byScore(found)
	case r.Order[0].numeric():
		r.byNumber(found, &r.segment.field(r.Order[0].Field.Number).numbers)
	default:
		for doc := range found.each {
			if r.offer(r.hit(doc)); !r.tick() {
				return
			}
		}
	}
}

// reserve makes room for a segment's matches. To spare copies it expects the other segments to match
// as often, within a bound on what a wrong guess wastes.
func (r *run) reserve(matches int) {
	const mostAhead = 8
	hits := r.result.Hits
	if needed := min(len(hits)+matches, r.Limit); needed > cap(hits) {
		expected := matches * r.view.docs / r.segment.alive
		r.result.Hits = slices.Grow(hits, min(max(min(expected, mostAhead*needed), needed), r.Limit)-len(hits))
	}
}

func (r *run) hit(doc uint16) Hit {
	return Hit{contents: r.segment.contents, ordinal: uint16(r.ordinal), doc: doc}
}

func (r *run) full() bool { return len(r.result.Hits) == r.Limit }

// completed gives a hit that is being kept the score and explanation that it lacks.
func (r *run) completed(h Hit) Hit {
	if s := &r.scorer; r.Explain || r.scored && (r.Unranked || len(r.Order) > 0) {
		s.explaining = r.Explain
		if h.Score, s.explaining = r.score(h.doc), false; r.Explain {
			h.Explanation = new(s.notes[0])
		}
	}
	return h
}

// offer keeps a hit if it is among the first so far, and reports whether it is.
func (r *run) offer(h Hit) bool {
	hits := r.result.Hits
	if r.full() {
		if r.compare(&h, &hits[0]) > 0 {
			return false
		}
		hits[0] = r.completed(h)
		r.sink(0)
	} else if r.result.Hits = append(hits, r.completed(h)); r.full() {
		for i := r.Limit/2 - 1; i >= 0; i-- {
			r.sink(i)
		}
	}
	return true
}

func (r *run) sink(i int) {
	hits := r.result.Hits
	for child := 2*i + 1; child < len(hits); i, child = child, 2*child+1 {
		if child+1 < len(hits) && r.compare(&hits[child+1], &hits[child]) > 0 {
			child++
		}
		if r.compare(&hits[child], &hits[i]) < 0 {
			return
		}
		hits[i], hits[child] = hits[child], hits[i]
	}
}

func (r *run) byScore(found *matches) {
	const worthBounding = 64
	bounds := (r.Scorer == BM25Standard || r.Scorer == BM25Normalized) && len(r.ties) == 0 && found.count > worthBounding
	// No document of the length hopeless or more can be kept. It is worked out ever less often.
	hopeless, scored, again := uint64(math.MaxUint32)+1, 0, 0
	lengths := r.segment.lengths
	for doc := range found.each {
		if uint64(lengths.at(doc)) >= hopeless {
			continue
		}
		if bounds && scored >= again && r.full() {
			if hopeless, again = r.hopelessLength(hopeless), 2*scored+16; hopeless <= uint64(r.segment.shortest) {
				return
			}
		}
		h := r.hit(doc)
		h.Score = r.score(doc)
		if scored++; !r.full() || h.Score >= r.result.Hits[0].Score {
			r.bestScore = max(r.bestScore, h.Score)
			r.offer(h)
		}
		if !r.tick() {
			return
		}
	}
}

// hopelessLength returns a length, at most known, from which on no later document of the segment beats the last hit.
func (r *run) hopelessLength(known uint64) uint64 {
	const reach = 1 << 16
	last, shortest := r.result.Hits[0].Score, uint64(r.segment.shortest)
	beaten := func(more int) bool { return r.ceiling(uint32(min(shortest+uint64(more), math.MaxUint32))) <= last }
	if beaten(0) {
		return shortest
	}
	span := int(min(known-shortest, reach))
	if more := sort.Search(span, beaten); more < span {
		return shortest + uint64(more)
	}
	return known
}

func (r *run) byNumber(found *matches, values *numbers) {
	descending := r.Order[0].Descending
	worse := func(doc uint16) bool {
		if !r.full() {
			return false
		}
		last, value := r.result.Hits[0].Number(r.Order[0].Field), values.at(doc)
		return descending && value < last || !descending && value > last
	}
	// Where matches are many, the first of them are soon met in the column's own order.
	if found.dense != nil && r.segment.packed && found.count > 16*r.Limit {
		for i, doc := range values.order {
			if descending {
				doc = values.order[len(values.order)-1-i]
			}
			if worse(doc) || !r.tick() {
				return
			}
			if found.dense.has(doc) {
				if found.dense.remove(doc); !r.offer(r.hit(doc)) && len(r.Order) == 1 {
					return
				}
			}
		}
	}
	for doc := range found.each {
		if !worse(doc) {
			if r.offer(r.hit(doc)); !r.tick() {
				return
			}
		}
	}
}
