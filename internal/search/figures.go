package search

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// figures are the parts of FT.INFO that differ from shard to shard.
type figures struct {
	Store       index.Statistics
	Terms       int
	Indexing    bool
	Seen, Total int64
	// Failures has those of the whole index, and then those of each field.
	Failures []failures
}

func (r *request) figures() (figures, error) {
	r.call.ShowChanges()
	// The scan is read first: once it is over, the counts are complete.
	scan := r.index.progress()
	own := figures{Store: r.store.Statistics(), Terms: r.store.CountTerms(), Indexing: scan.running, Seen: scan.seen, Total: scan.total}
	if r.Own != nil {
		own.Store.Docs = r.store.CountDocs(r.Own)
	}
	for _, field := range slices.Concat([]*schema.Field{nil}, r.Fields) {
		tally := r.index.failuresOf(field)
		if r.Allow != nil && !r.Allow([]byte(tally.Key)) {
			tally.Last, tally.Key = "", ""
		}
		own.Failures = append(own.Failures, tally)
	}
	return own, nil
}

// add adds those of another shard. Shards have many of the same terms, so the most of those count.
func (f *figures) add(other *figures) {
	a, b := &f.Store, &other.Store
	a.Postings, a.Positions, a.Documents, a.Keys = a.Postings+b.Postings, a.Positions+b.Positions, a.Documents+b.Documents, a.Keys+b.Keys
	a.Values, a.Vectors, a.Records, a.Occurrences = a.Values+b.Values, a.Vectors+b.Vectors, a.Records+b.Records, a.Occurrences+b.Occurrences
	a.Segments, a.Docs, a.Added = a.Segments+b.Segments, a.Docs+b.Docs, a.Added+b.Added
	f.Terms, f.Indexing, f.Seen, f.Total = max(f.Terms, other.Terms), f.Indexing || other.Indexing, f.Seen+other.Seen, f.Total+other.Total
	for i, tally := range other.Failures {
		sum := &f.Failures[i]
		if sum.Count += tally.Count; tally.Last != "" {
			sum.Last, sum.Key = tally.Last, tally.Key
		}
	}
}
