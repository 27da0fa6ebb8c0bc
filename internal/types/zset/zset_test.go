package zset

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

type model map[string]float64

func (m model) sorted() (pairs []Pair) {
	for member, score := range m {
		pairs = append(pairs, Pair{[]byte(member), score})
	}
	Sort(pairs)
	return pairs
}

func randomScore(rng *rand.Rand) float64 {
	switch rng.IntN(4) {
	case 0:
		return []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), 5e-324, -math.MaxFloat64}[rng.IntN(6)]
	case 1:
		return rng.NormFloat64()
	}
	return float64(rng.Int64N(1<<rng.IntN(50)) * (rng.Int64N(2)*2 - 1))
}

func step(t *testing.T, members int, limits Limits) func(*rand.Rand, *record.Record, *model) {
	return func(rng *rand.Rand, r *record.Record, m *model) {
		id := rng.IntN(members)
		member := strings.Repeat("m", []int{0, 0, 0, 0, 5, 7, 12, 125, 200}[id%9]) + strings.TrimPrefix(fmt.Sprint(id), "0")
		old, found := (*m)[member]
		switch op := rng.IntN(400); {
		case op == 0:
			Type.Walk(r.Mem, r.Value(), 0, arena.Visiting(r.Mem.Free))
			r.Splice(0, len(r.Value()), 0)
			pairs := m.sorted()
			slices.Reverse(pairs)
			Load(r, append(pairs, pairs[:min(1, len(pairs))]...), limits)
		case op < 4:
			span := Span{0, len(*m)}.Window(rng.Int64N(int64(len(*m)+1)), rng.Int64N(int64(members/8)), op == 1)
			for _, p := range m.sorted()[span.From:span.To] {
				delete(*m, string(p.Member))
			}
			RemoveSpan(r, span)
		case op < 80:
			if delete(*m, member); Remove(r, []byte(member)) != found {
				t.Fatalf("Remove(%q) is not %v", member, found)
			}
		default:
			score, rules := randomScore(rng), Rules(rng.IntN(2))*Increment
			want := score
			if found && rules == Increment {
				want += old
			}
			if got, outcome := Add(r, []byte(member), score, rules, limits); outcome == NotANumber && math.IsNaN(want) {
				return
			} else if got != want || (outcome == Added) == found {
				t.Fatalf("Add(%q, %v) = %v, %v; want %v", member, score, got, outcome, want)
			}
			(*m)[member] = want
		}
	}
}

func compare(t *testing.T, r *record.Record, m *model) {
	pairs, i := m.sorted(), 0
	for member, score := range All(r) {
		below, through := CountBelow(r, score, false), CountBelow(r, score, true)
		if string(member) != string(pairs[i].Member) || score != pairs[i].Score ||
			pairs[below].Score != score || below > 0 && pairs[below-1].Score == score ||
			pairs[through-1].Score != score || through < len(pairs) && pairs[through].Score == score {
			t.Fatalf("rank %d: %q with %v in [%d, %d), want %v", i, member, score, below, through, pairs[i])
		}
		i++
	}
	scanned := model{}
	visit := func(member []byte, score float64) { scanned[string(member)] = score }
	for cursor := Scan(r, 0, 10, visit); cursor != 0; {
		cursor = Scan(r, cursor, 10, visit)
	}
	if i != len(pairs) || Len(r) != i || !maps.Equal(scanned, *m) {
		t.Fatalf("%d members in order, %d scanned and Len %d; want %d", i, len(scanned), Len(r), len(pairs))
	}
}

func TestAgainstModel(t *testing.T) {
	for _, c := range []struct {
		members int
		limits  Limits
	}{{12, Limits{128, 300}}, {200, Limits{200, 300}}, {200, Limits{128, 300}}, {12, Limits{}}, {3000, Limits{128, 64}}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			recordtest.Model[model]{
				Type: Type, Step: step(t, c.members, c.limits), Compare: compare,
				Clone: func(m *model) *model { return new(maps.Clone(*m)) },
			}.Run(t, 1, &model{}, 20, 100+c.members/4)
		})
	}
}

func TestCountBefore(t *testing.T) {
	for _, slope := range []float64{0, 1} {
		r, _ := recordtest.New(t, Type)
		name := func(i int) []byte { return fmt.Appendf(nil, "%05d", i) }
		for i := range 1000 {
			Add(r, name(2*i), slope*float64(i), 0, Limits{})
		}
		for i := range 2000 {
			if before, through := CountBefore(r, name(i), false), CountBefore(r, name(i), true); before != (i+1)/2 || through != i/2+1 {
				t.Fatalf("slope %v: %d members before %d and %d up to it", slope, before, i, through)
			}
		}
	}
}

func benchMember(buf *[14]byte, i int) []byte {
	for at := range buf {
		buf[len(buf)-1-at], i = byte('0'+i%10), i/10
	}
	return buf[:]
}

func filled(t testing.TB, n int) (*record.Record, *arena.Arena) {
	r, a := recordtest.New(t, Type)
	rng := rand.New(rand.NewPCG(1, 1))
	var buf [14]byte
	for i := range n {
		Add(r, benchMember(&buf, i), float64(rng.IntN(1e9)), 0, Limits{128, 64})
	}
	return r, a
}

func TestBytesPerMember(t *testing.T) {
	const n = 50_000
	if _, a := filled(t, n); a.Stats().Used > 49*n {
		t.Errorf("a 14-byte member takes %.1f bytes", float64(a.Stats().Used)/n)
	}
}

func BenchmarkOperations(b *testing.B) {
	for _, n := range []int{10, 100, 1_000_000} {
		r, a := filled(b, n)
		b.Logf("%d members: %+v", n, a.Stats())
		rng, limits := rand.New(rand.NewPCG(2, 2)), Limits{128, 64}
		var buf [14]byte
		run := func(name string, op func(member []byte)) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					op(benchMember(&buf, rng.IntN(n)))
				}
			})
		}
		run("score", func(member []byte) { Score(r, member) })
		run("rank", func(member []byte) { Rank(r, member) })
		run("update", func(member []byte) { Add(r, member, float64(rng.IntN(1e9)), 0, limits) })
		run("add-pop", func(member []byte) {
			member[0] = 'n'
			Add(r, member, -1, 0, limits)
			Each(r, Span{0, 1}, false, func([]byte, float64) {})
			RemoveSpan(r, Span{0, 1})
		})
		run("remove-add", func(member []byte) {
			Remove(r, member)
			Add(r, member, float64(rng.IntN(1e9)), 0, limits)
		})
	}
}
