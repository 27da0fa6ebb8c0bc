package dict

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

type item struct {
	value    string
	deadline int64
	born     int
}

type model struct {
	items map[string]item
	steps int
}

func root(r *record.Record) *Table {
	if len(r.Value()) == 0 {
		return &Table{}
	}
	return arena.As[Table](r.Value())
}

func editRoot(r *record.Record) *Table {
	if len(r.Value()) == 0 {
		clear(r.Splice(0, 0, arena.SizeOf[Table]()))
	}
	return arena.As[Table](r.Edit())
}

func tableType() *record.Type {
	return &record.Type{
		Check: func(r *record.Record) error { return root(r).Check(r.Mem) },
		Walk: func(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
			return arena.As[Table](value).Walk(m, cursor, v)
		},
	}
}

// form is what the two forms have in common.
type form interface {
	Put(s *Slot, e Entry)
	SetDeadline(s *Slot, deadline int64)
	Remove(s *Slot)
}

type tableForm struct{ r *record.Record }

func (f tableForm) Put(s *Slot, e Entry)         { editRoot(f.r).Put(f.r.Mem, s, e) }
func (f tableForm) SetDeadline(s *Slot, d int64) { editRoot(f.r).SetDeadline(f.r.Mem, s, d) }
func (f tableForm) Remove(s *Slot)               { editRoot(f.r).Remove(f.r.Mem, s) }

func randomKey(rng *rand.Rand, keys int) []byte {
	n := rng.IntN(keys)
	if n == 0 {
		return nil
	}
	return fmt.Appendf(nil, "%0*d", []int{1, 1, 1, 9, 14, 20, 118, 127}[n%8]+n%3, n)
}

// step alternates between phases that fill the collection and phases that empty it.
func (md *model) step(rng *rand.Rand, f form, s *Slot, key []byte, phase int) {
	md.steps++
	old, found := md.items[string(key)]
	deadline := rng.Int64N(2) * rng.Int64N(1<<48)
	switch {
	case md.steps/phase%2 == 1 || rng.IntN(8) == 0:
		if delete(md.items, string(key)); s.Found {
			f.Remove(s)
		}
	case s.Found && rng.IntN(4) == 0:
		f.SetDeadline(s, deadline)
		md.items[string(key)] = item{old.value, deadline, old.born}
	default:
		if !found {
			old.born = md.steps
		}
		value := strings.Repeat(string(rune('a'+rng.IntN(26))), []int{0, 0, 8, 8, 8, 200, rng.IntN(130)}[rng.IntN(7)])
		f.Put(s, Entry{key, []byte(value), deadline})
		md.items[string(key)] = item{value, deadline, old.born}
	}
}

func (md *model) clone() *model { return &model{maps.Clone(md.items), md.steps} }

func (md *model) compare(t *testing.T, entries []Entry) {
	if len(entries) != len(md.items) {
		t.Errorf("%d entries, want %d", len(entries), len(md.items))
	}
	for _, e := range entries {
		if want, ok := md.items[string(e.Key)]; !ok || want.value != string(e.Value) || want.deadline != e.Deadline {
			t.Errorf("%q holds %q until %d, want %v", e.Key, e.Value, e.Deadline, want)
		}
	}
}

func TestTableModel(t *testing.T) {
	for _, keys := range []int{60, 1500} {
		recordtest.Model[model]{
			Type: tableType(), Clone: (*model).clone,
			Step: func(rng *rand.Rand, r *record.Record, md *model) {
				var s Slot
				key := randomKey(rng, keys)
				root(r).Find(r.Mem, key, &s)
				md.step(rng, tableForm{r}, &s, key, 6*keys)
			},
			Compare: func(t *testing.T, r *record.Record, md *model) { md.compare(t, slices.Collect(root(r).All(r.Mem))) },
		}.Run(t, 1, &model{items: map[string]item{}}, 30, keys)
	}
}

func TestLoadKeepsTheFirstOfEachKey(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{0, 1, 9, 41, 300, 60_000} {
		table, m, a := filled(t, 0)
		before, entries, md := a.Stats().Used, make([]Entry, n), model{items: map[string]item{}}
		for i := range entries {
			e := Entry{randomKey(rng, 2*n), make([]byte, rng.IntN(3)*rng.IntN(70)), rng.Int64N(2) * int64(i)}
			if _, found := md.items[string(e.Key)]; !found {
				md.items[string(e.Key)] = item{value: string(e.Value), deadline: e.Deadline}
			}
			entries[i] = e
		}
		plan := NewPlan(n, func(i int) []byte { return entries[i].Key })
		table.Load(m, plan, func(i int) Entry { return entries[i] })
		if err := table.Check(m); err != nil {
			t.Fatal(err)
		}
		md.compare(t, slices.Collect(table.All(m)))
		md.compare(t, Keep(plan, entries))
		for key := range md.items {
			table.Delete(m, []byte(key))
		}
		if leaked := a.Stats().Used - before; leaked != 0 {
			t.Errorf("%d entries leave %d bytes behind", n, leaked)
		}
	}
}

func TestSmallModel(t *testing.T) {
	typ := &record.Type{
		Check: func(r *record.Record) error { return Page(r.Value()).Check(r.Mem) },
		Walk: func(_ *arena.Mem, value []byte, _ uint64, v *arena.Visitor) uint64 {
			Page(value).Walk(v)
			return 0
		},
	}
	for _, keys := range []int{5, 400} {
		recordtest.Model[model]{
			Type: typ, Clone: (*model).clone,
			Step: func(rng *rand.Rand, r *record.Record, md *model) {
				var s Slot
				key := randomKey(rng, keys)
				Page(r.Value()).Find(r.Mem, key, &s)
				md.step(rng, Small{Record: r}, &s, key, 4*keys)
			},
			Compare: func(t *testing.T, r *record.Record, md *model) {
				entries := slices.Collect(Page(r.Value()).All(r.Mem))
				md.compare(t, entries)
				if !slices.IsSortedFunc(entries, func(a, b Entry) int { return md.items[string(a.Key)].born - md.items[string(b.Key)].born }) {
					t.Error("the order of insertion is lost")
				}
			},
		}.Run(t, 2, &model{items: map[string]item{}}, 60, keys)
	}
}

func member(i int) []byte { return fmt.Appendf(nil, "member:%07d", i) }

func filled(t testing.TB, n int) (*Table, *arena.Mem, *arena.Arena) {
	a := arena.New()
	t.Cleanup(a.Close)
	table, m := &Table{}, a.NewMem()
	for i := range n {
		table.Set(m, member(i), nil)
	}
	return table, m, a
}

func TestScanSurvivesGrowthAndShrinking(t *testing.T) {
	const stable = 500
	table, m, _ := filled(t, stable)
	seen := map[string]bool{}
	for cursor, round := uint64(0), 0; round == 0 || cursor != 0; round++ {
		cursor = table.Scan(m, cursor, 10, func(e Entry) { seen[string(e.Key)] = true })
		for i := stable; i < 4000; i++ {
			if round%2 == 0 {
				table.Set(m, member(i), nil)
			} else {
				table.Delete(m, member(i))
			}
		}
	}
	for i := range stable {
		if !seen[string(member(i))] {
			t.Fatalf("the scan missed %s", member(i))
		}
	}
}

func TestSample(t *testing.T) {
	const size = 300
	table, m, _ := filled(t, size)
	rng := rand.New(rand.NewPCG(3, 0))
	for _, count := range []int64{0, 1, 20, 200, size, 1000, -size * 400} {
		entries, numbers, n := map[string]int{}, map[int]int{}, int64(0)
		for e := range table.Sample(m, rng, count) {
			entries[string(e.Key)]++
			n++
		}
		for i := range Pick(rng, size, count) {
			numbers[i]++
		}
		want := SampleLen(size, count)
		if distinct := int(min(want, size)); n != want || len(entries) != distinct || len(numbers) != distinct {
			t.Errorf("count %d: %d entries, %d distinct, and %d distinct numbers", count, n, len(entries), len(numbers))
		}
		for key, times := range entries {
			if count < 0 && (times < 200 || times > 600) {
				t.Errorf("%s was drawn %d times, want about 400", key, times)
			}
		}
	}
}

func TestRandomAfterDeletingInScanOrder(t *testing.T) {
	table, m, a := filled(t, 20000)
	var keys [][]byte
	for e := range table.All(m) {
		keys = append(keys, slices.Clone(e.Key))
	}
	for _, key := range keys[200:] {
		table.Delete(m, key)
	}
	rng := rand.New(rand.NewPCG(4, 0))
	for range 200 {
		var s Slot
		table.Random(m, rng, &s)
		table.Remove(m, &s)
		if err := table.Check(m); err != nil {
			t.Fatal(err)
		}
	}
	if used := a.Stats().Used; used != 0 {
		t.Errorf("an empty table holds %d bytes", used)
	}
}

func BenchmarkTable(b *testing.B) {
	const n = 1 << 20
	table, m, a := filled(b, n)
	keys := make([]byte, 0, 14*n)
	for i := range n {
		keys = append(keys, member(i)...)
	}
	key := func(i int) []byte { return keys[i%n*14:][:14] }
	b.Run("Get", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			table.Get(m, key(i))
		}
		b.ReportMetric(float64(a.Stats().Used)/n, "B/entry")
	})
	b.Run("DeleteAdd", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			table.Delete(m, key(i))
			table.Set(m, key(i), nil)
		}
	})
}
