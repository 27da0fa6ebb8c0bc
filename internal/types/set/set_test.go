package set

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

var defaults = Limits{Ints: 512, Members: 128, MemberBytes: 64}

type model = map[string]bool

func stepWith(t *testing.T, limits Limits, draw func(*rand.Rand) string) func(*rand.Rand, *record.Record, *model) {
	return func(rng *rand.Rand, r *record.Record, m *model) {
		s, member := Of(r), draw(rng)
		var had bool
		switch op := rng.IntN(10); {
		case op < 6:
			had = !s.Add(limits, []byte(member))
			defer func() { (*m)[member] = true }()
		case op < 9 || len(*m) == 0:
			had = s.Remove([]byte(member))
		default:
			member, had = string(s.Pop(rng, nil)), true
		}
		if had != (*m)[member] {
			t.Fatalf("%q: the set had it: %v; the model: %v", member, had, !had)
		}
		delete(*m, member)
	}
}

func compare(t *testing.T, r *record.Record, m *model) {
	s, listed, scanned := Of(r), model{}, model{}
	for member := range s.All() {
		listed[string(member)] = s.Has(member)
	}
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		cursor = s.Scan(cursor, 10, func(member []byte) { scanned[string(member)] = true })
	}
	if s.Len() != len(*m) || !maps.Equal(listed, *m) || !maps.Equal(scanned, *m) {
		t.Fatalf("%d members, %d listed and %d scanned differ from the model's %d", s.Len(), len(listed), len(scanned), len(*m))
	}
}

func TestAgainstModel(t *testing.T) {
	integer := func(rng *rand.Rand) string { return strconv.Itoa(rng.IntN(2000) - 1000) }
	for name, c := range map[string]struct {
		limits   Limits
		encoding string
		draw     func(*rand.Rand) string
	}{
		"widening": {Limits{Ints: 5000}, "intset", func(rng *rand.Rand) string {
			return fmt.Sprint((rng.Int64N(400) - 200) << (rng.IntN(300)/297*18 + rng.IntN(900)/899*36))
		}},
		"many integers": {defaults, "hashtable", integer},
		"integers and words": {Limits{1000, 1000, 300}, "listpack", func(rng *rand.Rand) string {
			if rng.IntN(100) > 0 {
				return strconv.Itoa(rng.IntN(200))
			}
			return strings.Repeat("0", rng.IntN(300))
		}},
		"words": {defaults, "hashtable", func(rng *rand.Rand) string { return strings.Repeat("w"+integer(rng), 1+rng.IntN(200)/199*50) }},
	} {
		t.Run(name, func(t *testing.T) {
			var encoding string
			recordtest.Model[model]{
				Type: Type, Step: stepWith(t, c.limits, c.draw),
				Clone: func(m *model) *model { c := maps.Clone(*m); return &c },
				Compare: func(t *testing.T, r *record.Record, m *model) {
					compare(t, r, m)
					encoding = Type.Encoding(r)
				},
			}.Run(t, 1, &model{}, 40, 100)
			if encoding != c.encoding {
				t.Errorf("the set ends as %s, want %s", encoding, c.encoding)
			}
		})
	}
}

func filled(t testing.TB, format string, from, to int) Set {
	r, _ := recordtest.New(t, Type)
	for i := from; i < to; i++ {
		Of(r).Add(defaults, fmt.Appendf(nil, format, i))
	}
	return Of(r)
}

func TestSift(t *testing.T) {
	for _, n := range []int{4, 64, 400, 10000} {
		others := []Set{filled(t, "%d", n/4, 2*n), filled(t, "%d", n/2, 3*n)}
		for inside, want := range map[bool][2]int{true: {n / 2, n - 1}, false: {0, n/4 - 1}} {
			var got []int
			new(Combiner).Sift(filled(t, "%d", 0, n), others, inside, func(members [][]byte) bool {
				for _, member := range members {
					i, _ := strconv.Atoi(string(member))
					got = append(got, i)
				}
				return true
			})
			slices.Sort(got)
			if len(slices.Compact(got)) != len(got) || len(got) != want[1]-want[0]+1 || got[0] != want[0] || got[len(got)-1] != want[1] {
				t.Errorf("n = %d, inside = %v: got %d members, want those from %d to %d", n, inside, len(got), want[0], want[1])
			}
		}
	}
}

func TestHoldingBuildsWhatAddingDoes(t *testing.T) {
	var w Combiner
	for _, format := range []string{"%d", "-1%010d", "member:%07d", "%0200d"} {
		for _, n := range []int{1, 100, 129, 400, 513, 5000} {
			source, built, want := filled(t, format, 0, n), filled(t, format, 0, 0), model{}
			for round := range 3 {
				w.Sift(source, nil, true, func(members [][]byte) bool {
					w.Hold(built, defaults, members)
					return true
				})
				if round > 0 {
					w.Flush(built, defaults)
				}
			}
			for member := range source.All() {
				want[string(member)] = true
			}
			compare(t, built.r, &want)
			if err := Type.Check(built.r); err != nil || Type.Encoding(built.r) != Type.Encoding(source.r) {
				t.Errorf("%d of %s: %s, want %s: %v", n, format, Type.Encoding(built.r), Type.Encoding(source.r), err)
			}
		}
	}
}

func TestMemoryOfLargeSet(t *testing.T) {
	const n = 200_000
	if size := Type.Size(filled(t, "member:%07d", 0, n).r); size > 20*n {
		t.Errorf("%d members of 14 bytes take %d bytes", n, size)
	}
}

func BenchmarkSet(b *testing.B) {
	for _, format := range []string{"%d", "member:%07d"} {
		for _, n := range []int{5, 100, 1_000_000} {
			s, member := filled(b, format, 0, n), fmt.Appendf(nil, format, n)
			b.Run(fmt.Sprintf("add-has-remove/%s/%d", Type.Encoding(s.r), n), func(b *testing.B) {
				for b.Loop() {
					s.Add(defaults, member)
					s.Has(member)
					s.Remove(member)
				}
				b.ReportMetric(float64(Type.Size(s.r))/float64(n), "B/member")
			})
		}
	}
}
