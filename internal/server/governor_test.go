package server

import (
	"math"
	"testing"
)

func TestIndexesGetLittleHeadroom(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		usual         int
		live, indexes int64
		want          int
	}{{100, 50 * mb, 0, 100}, {100, 0, 80 * mb, 100}, {100, 160 * mb, 80 * mb, 56}, {100, 80 * mb, 90 * mb, 12}, {50, 80 * mb, 80 * mb, 10}, {-1, 80 * mb, 80 * mb, -1}} {
		if got := (heapState{live: c.live, indexes: c.indexes}).percent(c.usual); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestTheHeapGetsWhatTheLimitLeaves(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		name        string
		state       heapState
		least, most int64
	}{
		{"no limit", heapState{live: 60 * mb, indexes: 55 * mb}, math.MaxInt64, math.MaxInt64},
		{"a limit beyond any machine", heapState{live: 60 * mb, indexes: 55 * mb, limit: math.MaxInt64}, math.MaxInt64, math.MaxInt64},
		{"far below it", heapState{live: 12 * mb, indexes: 10 * mb, limit: 100 * mb, arena: 10 * mb}, 90 * mb, 110 * mb},
		{"at it", heapState{live: 58 * mb, indexes: 55 * mb, overhead: 6 * mb, limit: 100 * mb, arena: 45 * mb}, 68 * mb, 72 * mb},
		{"a replica above it", heapState{live: 200 * mb, indexes: 200 * mb, limit: 100 * mb, arena: 200 * mb}, 210 * mb, 225 * mb},
		{"a large script", heapState{live: 555 * mb, indexes: 55 * mb, limit: 100 * mb, arena: 45 * mb}, 1000 * mb, 1110 * mb},
	} {
		if got := c.state.ceiling(); got < c.least || got > c.most {
			t.Errorf("%s: got %d MB", c.name, got/mb)
		}
	}
}
