package sketch

import (
	"math"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

type unlimited struct{}

func (unlimited) Affords(int64) bool { return true }

func TestBloomErrorRate(t *testing.T) {
	r, _ := recordtest.New(t, BloomType)
	l, _ := PlanLayer(20000, 0.005, unlimited{})
	Start(r, Bloom{Expansion: 2})
	AddPart(r, l, l.Size)
	const n = 100000
	for i := range n {
		if _, err := BloomAdd(r, []byte(strconv.Itoa(i)), unlimited{}); err != nil {
			t.Fatal(err)
		}
	}
	wrong := 0
	for i := range 2 * n {
		if has := BloomHas(r, []byte(strconv.Itoa(i))); has && i >= n {
			wrong++
		} else if !has && i < n {
			t.Fatal("lost", i)
		}
	}
	if wrong > n/100 {
		t.Error("false positives:", wrong)
	}
}

func TestDigestErrorRate(t *testing.T) {
	r, _ := recordtest.New(t, DigestType)
	StartDigest(r, 100)
	for i := range 10000 {
		v := float64(i * 7919 % 10000)
		DigestAdd(r, v, v, Centroid{v, 1})
	}
	s := Summarize(r)
	for _, rank := range []float64{10, 1000, 5000, 9900} {
		if got := s.ValueAt(rank); math.Abs(got-rank) > 100 {
			t.Error(rank, got)
		}
	}
}
