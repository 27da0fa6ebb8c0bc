package vector

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
)

var benchVectors = flag.Int("vectors", 10000, "the size of the benchmarks' indexes")

// rig is an index of clustered vectors, whose labels are their places in rows.
type rig struct {
	Index
	Scratch Scratch
	arena   *arena.Arena
	mem     *arena.Mem
	rng     *rand.Rand
	centres [][]float32
	rows    [][]byte
}

func newRig(t testing.TB, s Space, m, clusters int) *rig {
	r := &rig{Index: New(s, m, 4), arena: arena.New(), rng: rand.New(rand.NewPCG(3, 4))}
	t.Cleanup(r.arena.Close)
	r.mem = r.arena.NewMem()
	for range clusters {
		r.centres = append(r.centres, r.around(make([]float32, s.Dim), 1))
	}
	return r
}

func (r *rig) around(centre []float32, spread float64) []float32 {
	values := slices.Clone(centre)
	for i := range values {
		values[i] += float32(r.rng.NormFloat64() * spread)
	}
	return values
}

func (r *rig) draw() []byte {
	row, _ := r.Quantise(nil, r.around(r.centres[r.rng.IntN(len(r.centres))], 0.6))
	return row
}

func (r *rig) add(row []byte, effort int) {
	binary.LittleEndian.PutUint32(r.EditLabel(r.mem, r.Add(r.mem, &r.Scratch, row, effort)), uint32(len(r.rows)))
	r.rows = append(r.rows, row)
}

func (r *rig) grow(n, effort int) {
	for range n {
		r.add(r.draw(), effort)
	}
}

func (r *rig) shrink(n int) {
	for range n {
		r.Remove(r.mem, &r.Scratch, ID(r.rng.IntN(r.Len())))
	}
}

// truth answers a query without the package's searches.
func (r *rig) truth(q *Query) (all []Match) {
	for id := range ID(r.Len()) {
		if d := r.Distance(q.Row, r.Vector(r.mem, id)); q.accepts(id) && (!q.Ranged || d <= q.Radius) {
			all = append(all, Match{d, id})
		}
	}
	slices.SortFunc(all, nearer)
	return all[:min(len(all), q.Count)]
}

func (r *rig) recall(q Query, queries int) float64 {
	found, wanted := 0, 0
	for range queries {
		q.Row = r.draw()
		want := r.truth(&q)
		for _, m := range r.Search(r.mem, &r.Scratch, &q) {
			if slices.Contains(want, m) {
				found++
			}
		}
		wanted += len(want)
	}
	return float64(found) / float64(wanted)
}

func (r *rig) verify(t *testing.T) {
	t.Helper()
	if err := r.Check(r.mem); err != nil {
		t.Fatal(err)
	}
	for id := range ID(r.Len()) {
		if !bytes.Equal(r.Vector(r.mem, id), r.rows[binary.LittleEndian.Uint32(r.Label(r.mem, id))]) {
			t.Fatalf("vector %d has another's label", id)
		}
	}
	walked := int64(0)
	r.Walk(r.mem, 0, arena.Visiting(func(ref arena.Ref) { walked += int64(ref.Size()) }), nil)
	if used := r.arena.Stats().Used; walked != used {
		t.Fatalf("the walk finds %d bytes of %d", walked, used)
	}
}

func TestRecallSurvivesDeletion(t *testing.T) {
	r := newRig(t, Space{24, Q8, Cosine}, 8, 20)
	n := 2500
	if testing.Short() {
		n = 500
	}
	expect := func(after string) {
		r.verify(t)
		for name, q := range map[string]Query{
			"plain":    {Count: 10, Effort: 30},
			"filtered": {Count: 10, Effort: 30, Accept: func(id ID) bool { return id%5 == 0 }},
			"ranged":   {Count: n, Effort: 10, Ranged: true, Radius: 0.3, Slack: 0.01},
		} {
			if got := r.recall(q, 25); !(got >= 0.93) {
				t.Errorf("after %s, a %s search finds %.3f", after, name, got)
			}
		}
	}
	r.grow(n, 50)
	expect("adding")
	for range n {
		r.shrink(1)
		r.grow(1, 50)
	}
	expect("replacing")
	r.shrink(n * 3 / 4)
	expect("removing most")
	r.shrink(r.Len())
	r.verify(t)
}

func TestScansAreExact(t *testing.T) {
	r := newRig(t, Space{2100, Float32, Cosine}, 0, 3) // one row to a page, so the directory has two blocks
	r.grow(fan+20, 0)
	r.verify(t)
	r.shrink(40)
	r.verify(t)
	for _, q := range []Query{{Count: 7}, {Count: 1 << 30}, {Count: 1 << 30, Ranged: true, Radius: 0.5, Accept: func(id ID) bool { return id%2 == 0 }}} {
		q.Row = r.draw()
		if got, want := r.Search(r.mem, &r.Scratch, &q), r.truth(&q); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestCopiesOfAVectorHideNothing(t *testing.T) {
	r := newRig(t, Space{8, Float32, Cosine}, 8, 5)
	same := r.draw()
	for range 400 {
		r.add(same, 40)
		r.grow(1, 40)
	}
	r.verify(t)
	missed := 0
	for id := ID(1); int(id) < r.Len(); id += 2 {
		if r.Search(r.mem, &r.Scratch, &Query{Row: r.Vector(r.mem, id), Count: 1, Effort: 20})[0].ID != id {
			missed++
		}
	}
	if missed > 20 {
		t.Errorf("%d of 400 vectors do not find themselves", missed)
	}
}

func TestSearchAllocatesNothing(t *testing.T) {
	r := newRig(t, Space{16, Q8, Cosine}, 8, 5)
	r.grow(300, 20)
	for _, exact := range []bool{false, true} {
		q := &Query{Row: r.draw(), Count: 5, Exact: exact}
		if n := testing.AllocsPerRun(5, func() { r.Search(r.mem, &r.Scratch, q) }); n > 0 {
			t.Errorf("exact = %v: %v allocations", exact, n)
		}
	}
}

func TestLoading(t *testing.T) {
	from := newRig(t, Space{16, Q8, Cosine}, 8, 5)
	from.grow(500, 40)
	load := func(m int, spoil func(ground []uint64) []uint64) (*rig, error) {
		to := newRig(t, from.Space, m, 5)
		l := to.Load(to.mem)
		to.rows = from.rows
		for id := range ID(from.Len()) {
			levels := make([][]uint64, from.Level(from.mem, id)+1)
			for level := range levels {
				for _, other := range from.Links(from.mem, id, level) {
					levels[level] = append(levels[level], ^uint64(other))
				}
			}
			if id == 0 {
				levels[0] = spoil(levels[0])
			}
			copy(to.EditLabel(to.mem, l.Add(^uint64(id), from.rows[id], levels)), from.Label(from.mem, id))
		}
		return to, l.Finish(&to.Scratch)
	}
	for _, m := range []int{8, 6} {
		to, err := load(m, slices.Clone)
		if err != nil {
			t.Fatal(err)
		}
		if to.verify(t); to.recall(Query{Count: 10, Effort: 30}, 20) < 0.9 {
			t.Errorf("M = %d: recall is lost", m)
		}
	}
	for name, spoil := range map[string]func([]uint64) []uint64{
		"one way":  func(l []uint64) []uint64 { return l[1:] },
		"dangling": func(l []uint64) []uint64 { return append(l, 7) },
		"twice":    func(l []uint64) []uint64 { return append(l, l[0]) },
		"loop":     func(l []uint64) []uint64 { return append(l, ^uint64(0)) },
	} {
		if _, err := load(16, spoil); !errors.Is(err, ErrBadGraph) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	for _, dim := range []uint32{128, 768} {
		r := newRig(b, Space{dim, Q8, Cosine}, 16, 20)
		queries := make([][]byte, 1000)
		for i := range queries {
			queries[i] = r.draw()
		}
		b.Run(fmt.Sprint(dim, "/replace"), func(b *testing.B) {
			r.grow(*benchVectors-r.Len(), 200)
			for i := 0; b.Loop(); i++ {
				r.shrink(1)
				r.grow(1, 200)
			}
		})
		for _, effort := range []int{20, 50, 100} {
			b.Run(fmt.Sprint(dim, "/search", effort), func(b *testing.B) {
				r.grow(*benchVectors-r.Len(), 200)
				q := Query{Count: 10, Effort: effort}
				for i := 0; b.Loop(); i++ {
					q.Row = queries[i%len(queries)]
					r.Search(r.mem, &r.Scratch, &q)
				}
				b.ReportMetric(r.recall(q, 50), "recall")
			})
		}
	}
}
