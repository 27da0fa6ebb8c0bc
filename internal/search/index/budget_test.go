package index

import (
	"fmt"
	"runtime"
	"testing"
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
