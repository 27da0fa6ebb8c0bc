package index

import (
	"fmt"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// A VectorIndex holds the vectors of one field, outside the segments. The store calls Put, Remove
// and Close under its write lock, and the others under its read lock.
type VectorIndex interface {
	// Put gives a document the vectors in v, of the right size, in place of any that it has. It is
	// also called when only other fields have changed. It keeps neither key nor v.
	Put(id DocID, key []byte, v *document.Values)
	// Remove takes out the vectors of a document, if it has any.
	Remove(id DocID)
	// Search checks a clause's blob and options, and answers it with each document at most once.
	Search(q *VectorQuery) ([]Neighbor, error)
	// Bytes returns the memory that the index holds outside the engine's arena, and in it.
	Bytes() (outside, inArena int64)
	Close()
}

// A VectorQuery is a clause with the documents to which it is limited.
type VectorQuery struct {
	*query.VectorClause
	// Among is nil if any document will do.
	Among *DocSet
	// Filtered says whether the query itself has a filter. Among also leaves out what is expired or forbidden.
	Filtered bool
	// Deadline, unless zero, is when to give up with ErrTimeout.
	Deadline time.Time
}

// A Neighbor is a document and the distance of its nearest vector.
type Neighbor struct {
	ID       DocID
	Distance float64
}

// A DocSet is some of a store's documents. It is good during one call of Search.
type DocSet struct {
	store  *Store
	bySlot []bitset
	count  int
}

// Len returns the number of documents.
func (d *DocSet) Len() int { return d.count }

// Has reports whether a document of the store is in the set.
func (d *DocSet) Has(id DocID) bool {
	at := d.store.places[id]
	return d.bySlot[at.slot] != nil && d.bySlot[at.slot].has(at.doc)
}

// All yields the documents.
func (d *DocSet) All(yield func(DocID) bool) {
	for slot, docs := range d.bySlot {
		for doc := range docs.each {
			if !yield(d.store.bySlot[slot].ids[doc]) {
				return
			}
		}
	}
}

// WithVectors calls f with the index of a vector field, or nil once the store is closed, under the
// write lock if f changes it and else under the read lock.
func (s *Store) WithVectors(field *schema.Field, changes bool, f func(v VectorIndex)) {
	lock := s.mu.RLocker()
	if changes {
		lock = &s.mu
	}
	lock.Lock()
	defer lock.Unlock()
	var v VectorIndex
	if field.Number < len(s.vectors) {
		v = s.vectors[field.Number]
	}
	f(v)
}

func checkVector(f *schema.Field, v *document.Values) error {
	if len(v.Texts) > 0 && len(v.Texts[0]) != f.Vector.BlobBytes() {
		return fmt.Errorf("Could not add vector with blob size %d (expected size %d)", len(v.Texts[0]), f.Vector.BlobBytes()) //nolint:staticcheck // as clients know it
	}
	return nil
}

// vector answers a clause at once. The store is locked.
func (r *run) vector(n *query.Node) matcher {
	q := VectorQuery{VectorClause: n.Vector, Filtered: len(n.Children) > 0, Deadline: r.Deadline}
	var filter matcher = &everything{}
	if q.Filtered {
		filter = r.compile(n.Children[0])
	}
	if r.taken != nil {
		return filter
	}
	if q.Filtered || !q.Ranged && (r.Allow != nil || r.view.docs < r.store.docs) {
		q.Among = r.docSet(filter)
	}
	if r.err != nil {
		return &listed{}
	}
	neighbors, err := r.store.vectors[n.Field.Number].Search(&q)
	r.fail(err)
	ids := make([]DocID, len(neighbors))
	for i, neighbor := range neighbors {
		ids[i] = neighbor.ID
	}
	if q.Yield != "" {
		r.yield(n.Vector, neighbors)
	}
	found := r.listed("VECTOR", ids)
	if q.Filtered {
		return &nearest{found, filter}
	}
	return found
}

// yield keeps the distances of a clause's answer for the result.
func (r *run) yield(clause *query.VectorClause, neighbors []Neighbor) {
	if slices.ContainsFunc(r.result.Yields, func(y Yield) bool { return y.Name == clause.Yield }) {
		r.fail(protocol.Errorf("Property `%s` specified more than once", clause.Yield))
	}
	r.charge(yieldBytes * len(neighbors))
	distances := make(map[DocID]float64, len(neighbors))
	for _, neighbor := range neighbors {
		distances[neighbor.ID] = neighbor.Distance
	}
	r.result.Yields = append(r.result.Yields, Yield{clause.Yield, !clause.Ranged, distances})
}

func (r *run) docSet(m matcher) *DocSet {
	set := &DocSet{store: r.store, bySlot: make([]bitset, len(r.store.bySlot))}
	for i := 0; i < len(r.view.segments) && !r.stopped(); i++ {
		if found := r.match(m, i); found.count > 0 {
			docs := slices.Clone(found.dense)
			if docs == nil {
				docs = make(bitset, len(r.segment.live))
				docs.addAll(found.sparse)
			}
			set.bySlot[r.segment.slot], set.count = docs, set.count+found.count
		}
	}
	return set
}

// nearest is the neighbours among the matches of a filter, which gives them their scores.
type nearest struct {
	*listed
	filter matcher
}

func (n *nearest) bind(r *run) int {
	count := n.listed.bind(r)
	if count > 0 {
		n.filter.bind(r)
	}
	return count
}

func (n *nearest) score(s *scorer) float64 { return n.filter.score(s) }

func (n *nearest) describe() Step { return Step{Type: "VECTOR", Children: []Step{n.filter.describe()}} }
