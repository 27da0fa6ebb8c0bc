package timeseries

import (
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

func TestTidyingDropsOnlyWhatIsGone(t *testing.T) {
	r, _ := recordtest.New(t, series.Type)
	x, k := newIndex(), new(engine.Key)
	series.Of(r).SetLabels([][]byte{[]byte("a"), []byte("b")})
	k.Record = *r
	for i := range 1000 {
		k.Name = strconv.AppendInt(nil, int64(i), 10)
		x.add(k)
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
}
