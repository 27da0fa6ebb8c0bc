package timeseries

import (
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

type tally int64

func (n *tally) ChargeIndex(bytes int64) { *n += tally(bytes) }

func TestTidyingDropsOnlyWhatIsGone(t *testing.T) {
	r, _ := recordtest.New(t, series.Type)
	x, k, charged := newIndex(), new(engine.Key), new(tally)
	series.Of(r).SetLabels([][]byte{[]byte("a"), []byte("b")})
	k.Record = *r
	for i := range 1000 {
		k.Name = strconv.AppendInt(nil, int64(i), 10)
		x.add(k, charged)
	}
	for range 3 {
		x.tidy(func(name []byte, visit func(*engine.Key), done func()) {
			if string(name) == "7" {
				visit(k)
			}
			done()
		})
	}
	c, _ := parseCondition([]byte("a=b"))
	if names := x.candidates([]condition{c}); len(names) != 1 || names[0] != "7" || len(x.names) != 1 {
		t.Errorf("%d names are listed, and %d kept", len(names), len(x.names))
	}
	if want := tally(listingBytes + postingBytes + entryBytes + len("7ab")); *charged != want {
		t.Errorf("%d bytes are charged, want %d", *charged, want)
	}
}
