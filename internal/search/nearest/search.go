package nearest

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/vector"
)

const (
	// exactBytes of vectors are scanned in a few microseconds, so the graph is not worth its errors.
	exactBytes = 256 << 10
	// leastRangeEffort is what it takes to find the way to a small range.
	leastRangeEffort = 32
	// stopsPerReading spaces out the readings of the clock.
	stopsPerReading = 32
)

// workspace is the memory of one query.
type workspace struct {
	scratch vector.Scratch
	row     []byte
	ids     []vector.ID
}

// Search implements [index.VectorIndex]. The neighbours come nearest first.
func (f *Field) Search(q *index.VectorQuery) ([]index.Neighbor, error) {
	if len(q.Blob) != f.graph.BlobSize() {
		return nil, protocol.Errorf("Error parsing vector similarity query: query vector blob size (%d) does not match index's expected size (%d).",
			len(q.Blob), f.graph.BlobSize())
	}
	t, err := f.tune(q)
	wanted := min(q.K, f.graph.Len())
	if q.Ranged {
		wanted = f.graph.Len()
	}
	if err != nil || wanted == 0 {
		return nil, err
	}
	w, ok := f.workspaces.Get().(*workspace)
	if !ok {
		w = new(workspace)
	}
	defer f.workspaces.Put(w)
	w.row = f.graph.Row(w.row, q.Blob)
	v := vector.Query{Row: w.row, Count: wanted, Effort: t.effort}
	if q.Ranged {
		v.Ranged, v.Radius, v.Slack, v.Effort = true, q.Radius, t.epsilon, max(t.effort, leastRangeEffort)
	}
	late := watchDeadline(&v, q.Deadline)
	find := f.plan(w, &v, q.Among, t.policy)
	// One document can have several of the nearest vectors, and then more are needed.
	for ; ; v.Count *= 4 {
		matches := find()
		neighbors := f.documentsOf(matches, wanted)
		if *late {
			return neighbors, index.ErrTimeout
		}
		if len(neighbors) == wanted || len(matches) < v.Count || v.Count >= f.graph.Len() {
			return neighbors, nil
		}
	}
}

// watchDeadline has a query stop at a deadline, unless that is zero, and then sets late.
func watchDeadline(v *vector.Query, deadline time.Time) (late *bool) {
	late = new(bool)
	if stops := 0; !deadline.IsZero() {
		v.Stop = func() bool {
			stops++
			*late = *late || stops%stopsPerReading == 0 && time.Until(deadline) < 0
			return *late
		}
	}
	return late
}

// plan chooses between a scan of all vectors, a scan of those that a filter leaves, and the graph.
func (f *Field) plan(w *workspace, v *vector.Query, among *index.DocSet, policy string) (find func() []vector.Match) {
	v.Exact = f.memory != nil || f.graph.Len()*f.graph.RowSize() <= exactBytes
	switch {
	case among == nil:
	case v.Exact || policy == scanPolicy || f.graph.M == 0 || policy == "" && f.graph.PrefersScan(among.Len(), max(v.Effort, v.Count)):
		w.ids = w.ids[:0]
		for doc := range among.All {
			for i := range f.count(doc) {
				w.ids = append(w.ids, f.idOf(doc, i))
			}
		}
		return func() []vector.Match { return f.graph.SearchAmong(f.mem, &w.scratch, v, w.ids) }
	default:
		v.Accept = func(id vector.ID) bool { return among.Has(f.label(id).doc) }
	}
	return func() []vector.Match { return f.graph.Search(f.mem, &w.scratch, v) }
}

// documentsOf returns the first documents, up to a number, that some matches belong to.
func (f *Field) documentsOf(matches []vector.Match, most int) []index.Neighbor {
	neighbors, seen := make([]index.Neighbor, 0, min(len(matches), most)), map[index.DocID]bool{}
	for _, m := range matches {
		doc := f.label(m.ID).doc
		if len(neighbors) == most {
			break
		}
		if !seen[doc] {
			neighbors = append(neighbors, index.Neighbor{ID: doc, Distance: m.Distance})
		}
		if f.count(doc) > 1 {
			seen[doc] = true
		}
	}
	return neighbors
}
