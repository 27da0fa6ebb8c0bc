package server

import "testing"

func TestIndexesGetLittleHeadroom(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		usual         int
		live, indexes int64
		want          int
	}{{100, 50 * mb, 0, 100}, {100, 0, 80 * mb, 100}, {100, 160 * mb, 80 * mb, 56}, {100, 80 * mb, 90 * mb, 12}, {50, 80 * mb, 80 * mb, 10}, {-1, 80 * mb, 80 * mb, -1}} {
		if got := gcPercent(c.usual, c.live, c.indexes); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
