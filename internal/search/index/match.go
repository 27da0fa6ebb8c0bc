package index

import (
	"slices"
)

// A matcher is a clause of a running query. It works on one segment at a time, on sets where there
// are many matches and on lists where there are few. Dead documents may be among its matches.
type matcher interface {
	// bind turns to the run's segment, and returns a bound on the matches there. If that is 0, only
	// has is called.
	bind(r *run) int
	// list appends the matches, and perhaps others or some twice, in any order. It is only called if
	// the bound is less than the segment's size, and appends no more than the bound.
	list(dst []uint16) []uint16
	// fill adds the matches to a set.
	fill(dst bitset)
	// has is quickest for documents in ascending order.
	has(doc uint16) bool
	// positions appends, in order, where the clause's words are in a document that it matches.
	positions(dst []uint32, doc uint16) []uint32
	// score returns what the clause adds for the scorer's document, which it matches.
	score(s *scorer) float64
	describe() Step
}

// A Step is a clause of a query as it has been run.
type Step struct {
	Type string
	// Term and Docs, the number of documents that have it, are for words and tags.
	Term     string
	Docs     int
	Children []Step
}

// matches is the live documents of a segment that a clause matches, as a sorted list or else a set.
type matches struct {
	sparse []uint16
	dense  bitset
	count  int
}

func (m *matches) each(yield func(doc uint16) bool) {
	for _, doc := range m.sparse {
		if !yield(doc) {
			return
		}
	}
	m.dense.each(yield)
}

// few reports whether a list of some length is cheaper than a set.
func (r *run) few(n int) bool { return n < r.segment.size/128 }

// match runs a clause on a segment. The result is good until the next call.
func (r *run) match(m matcher, segment int) (found matches) {
	r.segment, r.ordinal, r.spareSets = &r.view.segments[segment], segment, r.spareSets[:0]
	r.scratch.reset()
	switch bound := m.bind(r); {
	case bound == 0 || r.stopped():
	case r.few(bound):
		found.sparse = slices.DeleteFunc(r.sortedList(m, bound), func(doc uint16) bool {
			return !r.segment.live.has(doc) || !m.has(doc) || !r.allowed(doc)
		})
		found.count = len(found.sparse)
	default:
		found.dense = r.newSet()
		m.fill(found.dense)
		if found.count = found.dense.intersect(r.segment.live); r.Allow != nil {
			found.count = r.sift(found.dense, r.allowed)
		}
	}
	if r.stopped() {
		return matches{}
	}
	return found
}

func (r *run) allowed(doc uint16) bool { return r.Allow == nil || r.Allow(r.segment.keys.at(int(doc))) }

func (r *run) sortedList(m matcher, bound int) []uint16 {
	docs := m.list(r.scratch.docs.take(bound)[:0])
	if !slices.IsSorted(docs) {
		slices.Sort(docs)
	}
	return slices.Compact(docs)
}

// sift keeps the documents that pass a test, and returns their number.
func (r *run) sift(set bitset, passes func(doc uint16) bool) (left int) {
	for doc := range set.each {
		if r.tick() && passes(doc) {
			left++
		} else {
			set.remove(doc)
		}
	}
	return left
}

// newSet returns an empty set for the segment, which may be given back with dropSet.
func (r *run) newSet() (set bitset) {
	if last := len(r.spareSets) - 1; last >= 0 {
		set, r.spareSets = r.spareSets[last], r.spareSets[:last]
	} else {
		set = r.scratch.words.take(len(r.segment.live))
	}
	clear(set)
	return set
}

func (r *run) dropSet(set bitset) { r.spareSets = append(r.spareSets, set) }

// wordless is the part of a matcher that has no words.
type wordless struct{}

func (wordless) positions(dst []uint32, _ uint16) []uint32 { return dst }

// broad is the part of a matcher whose bound is the whole segment.
type broad struct {
	wordless
	run *run
}

func (b *broad) bind(r *run) int {
	b.run = r
	return r.segment.size
}

func (b *broad) list(dst []uint16) []uint16 {
	return slices.AppendSeq(dst, b.run.segment.live.each)
}

// everything matches all documents.
type everything struct {
	broad
	weight float64
}

func (e *everything) fill(dst bitset)         { dst.unite(e.run.segment.live) }
func (e *everything) has(uint16) bool         { return true }
func (e *everything) score(s *scorer) float64 { return s.wildcard(e.weight) }
func (e *everything) describe() Step          { return Step{Type: "WILDCARD"} }

// optional matches all documents, and scores those that its child matches.
type optional struct {
	everything
	child   matcher
	present bool
}

func (o *optional) bind(r *run) int {
	o.present = o.child.bind(r) > 0
	return o.everything.bind(r)
}

func (o *optional) positions(dst []uint32, doc uint16) []uint32 {
	if o.present && o.child.has(doc) {
		return o.child.positions(dst, doc)
	}
	return dst
}

func (o *optional) score(s *scorer) float64 {
	if o.present && (s.bounding || o.child.has(s.doc)) {
		return o.weight * o.child.score(s)
	}
	return s.nothing()
}

func (o *optional) describe() Step {
	return Step{Type: "OPTIONAL", Children: []Step{o.child.describe()}}
}

// negation matches what its child does not.
type negation struct {
	broad
	child   matcher
	present bool
}

func (n *negation) bind(r *run) int {
	n.present = n.child.bind(r) > 0
	return n.broad.bind(r)
}

func (n *negation) fill(dst bitset) {
	excluded := n.run.newSet()
	if n.present {
		n.child.fill(excluded)
	}
	for i, live := range n.run.segment.live {
		dst[i] |= live &^ excluded[i]
	}
	n.run.dropSet(excluded)
}

func (n *negation) has(doc uint16) bool     { return !n.present || !n.child.has(doc) }
func (n *negation) score(s *scorer) float64 { return s.nothing() }
func (n *negation) describe() Step          { return Step{Type: "NOT", Children: []Step{n.child.describe()}} }

// listed matches documents that are known beforehand.
type listed struct {
	wordless
	name      string
	bySegment [][]uint16
	docs      []uint16
	at        int
}

// listed returns the matcher of some documents. The store is locked.
func (r *run) listed(name string, ids []DocID) *listed {
	bySlot := make([][]uint16, len(r.store.bySlot))
	for _, id := range ids {
		at := r.store.places[id]
		bySlot[at.slot] = append(bySlot[at.slot], at.doc)
	}
	l := &listed{name: name}
	for i := range r.view.segments {
		docs := bySlot[r.view.segments[i].slot]
		slices.Sort(docs)
		l.bySegment = append(l.bySegment, docs)
		r.charge(sliceBytes + 2*cap(docs))
	}
	return l
}

func (l *listed) bind(r *run) int {
	if l.bySegment != nil {
		l.docs, l.at = l.bySegment[r.ordinal], 0
	}
	return len(l.docs)
}

func (l *listed) list(dst []uint16) []uint16 { return append(dst, l.docs...) }
func (l *listed) fill(dst bitset)            { dst.addAll(l.docs) }
func (l *listed) score(s *scorer) float64    { return s.nothing() }

func (l *listed) has(doc uint16) bool {
	l.at = seek(l.docs, l.at, doc)
	return l.at < len(l.docs) && l.docs[l.at] == doc
}

func (l *listed) describe() Step {
	if l.name == "" {
		return Step{Type: "EMPTY"}
	}
	return Step{Type: l.name}
}
