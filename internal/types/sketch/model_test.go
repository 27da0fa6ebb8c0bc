package sketch

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

// tally is the true count of each item, and all of the value's bytes after the last step. An
// estimate would hide a small write that a rollback or copy misses; the bytes do not.
type tally struct {
	counts map[int]int
	image  []byte
}

func imageOf(r *record.Record) []byte {
	image := slices.Clone(r.Value()[:slotBytes])
	for i := range Parts(r) {
		image = append(image, r.Value()[(i+1)*slotBytes:][8:slotBytes]...) // all but the array's Ref
		image = Part[Array](r, i).Append(image, r)
	}
	return image
}

func runModel(t *testing.T, typ *record.Type, start func(*record.Record), step func(*rand.Rand, *record.Record, map[int]int), agrees func(r *record.Record, i, count int) bool) {
	recordtest.Model[tally]{
		Type: typ,
		Step: func(rng *rand.Rand, r *record.Record, m *tally) {
			if Parts(r) == 0 {
				start(r)
			}
			step(rng, r, m.counts)
			m.image = imageOf(r)
		},
		Clone: func(m *tally) *tally { return &tally{counts: maps.Clone(m.counts)} },
		Compare: func(t *testing.T, r *record.Record, m *tally) {
			if !slices.Equal(imageOf(r), m.image) {
				t.Error("the bytes have changed")
			}
			for i, count := range m.counts {
				if !agrees(r, i, count) {
					t.Errorf("wrong answer for %d, whose count is %d", i, count)
				}
			}
		},
	}.Run(t, 1, &tally{counts: map[int]int{}}, 20, 60)
}

func TestBloomModel(t *testing.T) {
	runModel(t, BloomType, func(r *record.Record) {
		l, _ := PlanLayer(3, 0.01, unlimited{})
		Start(r, Bloom{Expansion: 20})
		AddPart(r, l, l.Size)
	}, func(rng *rand.Rand, r *record.Record, counts map[int]int) {
		for range 2 {
			i := rng.IntN(5000)
			if _, err := BloomAdd(r, item(i), unlimited{}); err != nil {
				t.Fatal(err)
			}
			counts[i]++
		}
	}, func(r *record.Record, i, _ int) bool { return BloomHas(r, item(i)) })
}

func TestCuckooModel(t *testing.T) {
	for _, buckets := range []uint64{8, 16384} {
		runModel(t, CuckooType, func(r *record.Record) {
			startCuckoo(r, Cuckoo{Buckets: buckets, BucketSize: 3, MaxKicks: 10, Expansion: 1})
		}, func(rng *rand.Rand, r *record.Record, counts map[int]int) {
			switch i := rng.IntN(30); {
			case rng.IntN(30) == 0:
				CuckooCompact(r)
			case counts[i] > 0 && rng.IntN(2) == 0:
				if counts[i]--; !CuckooDelete(r, item(i)) {
					t.Fatal("lost", i)
				}
			default:
				if counts[i]++; CuckooAdd(r, item(i), unlimited{}) != nil {
					t.Fatal("no room for", i)
				}
			}
		}, func(r *record.Record, i, count int) bool { return int(CuckooCount(r, item(i))) >= count })
	}
}

func TestCMSModel(t *testing.T) {
	runModel(t, CMSType, func(r *record.Record) { startCMS(r, CMS{Width: 3000, Depth: 3}) },
		func(rng *rand.Rand, r *record.Record, counts map[int]int) {
			if i, n := rng.IntN(100), rng.IntN(10); rng.IntN(200) > 0 {
				CMSAdd(r, item(i), uint64(n))
				counts[i] += n
			} else if CMSMerge(r, []*record.Record{r, r}, []int64{3, -1}) {
				for i := range counts {
					counts[i] *= 2
				}
			}
		}, func(r *record.Record, i, count int) bool { return int(CMSAdd(r, item(i), 0)) >= count })
}

func TestTopKModel(t *testing.T) {
	name := func(i int) []byte { return append(item(i), make([]byte, i/299*40000)...) } // one needs pages
	for _, k := range []uint64{3, 200} {
		runModel(t, TopKType, func(r *record.Record) { startTopK(r, TopK{K: k, Width: 100, Depth: 3, Decay: 0.9}) },
			func(rng *rand.Rand, r *record.Record, counts map[int]int) {
				i, n := rng.IntN(300), rng.IntN(1<<rng.IntN(10))
				TopKAdd(r, name(i), uint32(n))
				counts[i] += n
			}, func(r *record.Record, i, count int) bool { return int(TopKCount(r, name(i))) <= count })
	}
}

func TestDigestModel(t *testing.T) {
	for _, compression := range []uint64{1, 300} {
		runModel(t, DigestType, func(r *record.Record) { StartDigest(r, compression) },
			func(rng *rand.Rand, r *record.Record, counts map[int]int) {
				for range 3 {
					v := rng.Float64()
					DigestAdd(r, v, v, Centroid{v, 1})
					counts[0]++
				}
				if fresh := Summarize(r); rng.IntN(2) == 0 && WantsMemo(r) {
					Memorize(r, fresh)
					if kept := Summarize(r); WantsMemo(r) || !reflect.DeepEqual(kept, fresh) {
						t.Errorf("the memo gives %v, and the centroids %v", kept, fresh)
					}
				}
			}, func(r *record.Record, _, count int) bool {
				weight := 0.0
				for _, c := range Summarize(r).Centroids {
					weight += c.Weight
				}
				return weight == float64(count) && Head[Digest](r).Observations() == weight
			})
	}
}
