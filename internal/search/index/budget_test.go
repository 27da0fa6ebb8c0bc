package index

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/sorrel-db/sorrel/internal/search/query"
)

type tallyMeter struct{ charged, limit int64 }

func (m *tallyMeter) ChargeIndex(bytes int64) { m.charged += bytes }
func (m *tallyMeter) MemoryLimit() int64      { return m.limit }

func allocated() int64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.TotalAlloc)
}

// What the meter does not count is the newest input and the merge in progress. Both must stay small beside the limit.
func TestLittleMemoryGoesUncharged(t *testing.T) {
	const limit = 64 << 20
	def, meter := define(t, "SCHEMA title TEXT body TEXT tag TAG n NUMERIC"), &tallyMeter{limit: limit}
	s, a, docs := NewStore(def, meter), &Analyzer{MinStem: 4}, products(5000)
	var d Document
	for i := range 30_000 {
		d.Key, d.Score, d.Fields = fmt.Appendf(d.Key[:0], "product:%d", i), 1, docs[i%len(docs)].Fields
		s.Analyze(a, def, &d)
		if s.Apply([]*Document{&d}, Stamp{}); i%500 == 0 && s.Statistics().Bytes()-meter.charged > limit/64 {
			t.Fatalf("with no merge yet, %d documents hold %d bytes and %d are charged", i, s.Statistics().Bytes(), meter.charged)
		}
	}
	loose := meter.charged
	for before := allocated(); s.Tidy(false, func() {}); before = allocated() {
		if took := allocated() - before; took > limit/8 {
			t.Fatalf("a merge allocates %d bytes", took)
		}
	}
	if meter.charged != s.Statistics().Bytes() || meter.charged > loose*3/4 {
		t.Errorf("the charge has gone from %d to %d, for %d bytes", loose, meter.charged, s.Statistics().Bytes())
	}
	if s.Close(); meter.charged != 0 {
		t.Errorf("a closed store is charged %d bytes", meter.charged)
	}
}

func TestTheAnswersOfVectorClausesAreWorkingMemory(t *testing.T) {
	def := define(t, "SCHEMA title TEXT body TEXT tag TAG n NUMERIC")
	s := NewStore(def, &tallyMeter{})
	var d Document
	d.Key, d.Score, d.Fields = []byte("product:1"), 1, products(1)[0].Fields
	s.Analyze(&Analyzer{}, def, &d)
	s.Apply([]*Document{&d}, Stamp{})
	view := s.currentView()
	id := view.segments[0].ids[0]
	for name, keep := range map[string]func(r *run){
		"documents": func(r *run) { r.listed("VECTOR", []DocID{id}) },
		"distances": func(r *run) { r.yield(&query.VectorClause{Yield: "d"}, []Neighbor{{ID: id}}) },
	} {
		for room, want := range map[int]error{1: ErrMemory, 100: nil} {
			r := new(Searcher).begin(s, &Query{})
			r.view, r.planBytes = view, maxWorkingBytes-room
			if keep(r); !errors.Is(r.err, want) {
				t.Errorf("keeping %s with room for %d bytes gives %v", name, room, r.err)
			}
		}
	}
}
