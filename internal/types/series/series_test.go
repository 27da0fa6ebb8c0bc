package series

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

// model maps times to the bits of values.
type model map[int64]uint64

func randomValue(rng *rand.Rand) float64 {
	return [...]float64{float64(rng.IntN(100)), float64(rng.IntN(1e6)) / 100, float64(rng.Float32()), rng.NormFloat64() * 1e20, math.Copysign(0, -1), 1 << 52}[rng.IntN(6)]
}

func step(rng *rand.Rand, r *record.Record, m *model) {
	s := Of(r)
	last, _ := s.Last()
	time := [...]int64{last.Time + 10, last.Time + 10, last.Time + rng.Int64N(300), last.Time, rng.Int64N(last.Time + 1)}[rng.IntN(5)]
	switch n := rng.IntN(400); {
	case n == 0:
		maps.DeleteFunc(*m, func(t int64, _ uint64) bool { return t < s.Floor() })
		s.SetOptions(Options{Retention: rng.Int64N(2) * 200_000, ChunkBytes: 48 << rng.IntN(3), Uncompressed: rng.IntN(2) == 0})
		s.SetLabels([][]byte{[]byte("a"), make([]byte, rng.IntN(200))})
	case n < 4:
		from, to := time-rng.Int64N(2000), time
		maps.DeleteFunc(*m, func(t int64, _ uint64) bool { return t < s.Floor() || from <= t && t <= to })
		s.Delete(max(from, 0), to)
	case time >= s.Floor():
		v := randomValue(rng)
		s.Put(Sample{time, v}, KeepLast)
		(*m)[time] = math.Float64bits(v)
	}
}

func TestAgainstAMap(t *testing.T) {
	for seed := range uint64(3) {
		recordtest.Model[model]{
			Type: Type, Step: step,
			Clone: func(m *model) *model { clone := maps.Clone(*m); return &clone },
			Compare: func(t *testing.T, r *record.Record, m *model) {
				s, reader := Of(r), new(Reader)
				times := slices.DeleteFunc(slices.Sorted(maps.Keys(*m)), func(t int64) bool { return t < s.Floor() })
				for _, reverse := range []bool{false, true} {
					rows, _ := reader.Run(s, &Query{To: MaxTime, Limit: math.MaxInt, Reverse: reverse}, 0)
					same := func(s Sample, t int64) bool { return s.Time == t && math.Float64bits(s.Value) == (*m)[t] }
					if !slices.EqualFunc(rows, times, same) || s.Len(&reader.Buffer) != len(times) {
						t.Errorf("%d samples differ from the model's %d", len(rows), len(times))
					}
					slices.Reverse(times)
				}
			},
		}.Run(t, seed, &model{}, 8, 1000)
	}
}

func TestRegularSamplesTakeUnderTwoBytes(t *testing.T) {
	const n = 50_000
	rng, level := rand.New(rand.NewPCG(1, 2)), 2000
	for name, value := range map[string]func(i int) float64{
		"counter":    func(i int) float64 { return float64(i * 1500) },
		"percentage": func(int) float64 { return float64(rng.IntN(101)) },
		"gauge":      func(int) float64 { level += rng.IntN(41) - 20; return float64(level) / 100 },
	} {
		r, _ := recordtest.New(t, Type)
		Of(r).SetOptions(Options{ChunkBytes: 4096})
		for i := range n {
			Of(r).Put(Sample{1_700_000_000_000 + int64(i)*1000, value(i)}, Block)
		}
		each := float64(Type.Size(r)) / n
		if t.Logf("%s: %.2f bytes", name, each); each >= 2 {
			t.Fail()
		}
	}
}
