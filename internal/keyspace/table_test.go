package keyspace

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// fixture is one table, which takes the keys of all shards, and its model.
type fixture struct {
	*testing.T
	arena     *arena.Arena
	table     *Table
	entry     *Entry
	rng       *rand.Rand
	now       int64
	deadlines map[string]int64
}

func newFixture(t *testing.T) *fixture { return newOrderedFixture(t, ByChance) }

func newOrderedFixture(t *testing.T, order Order) *fixture {
	a := arena.New()
	t.Cleanup(a.Close)
	return &fixture{
		T: t, arena: a, table: &New(1, order, &Types{{}}).DB(0)[0],
		entry: new(Entry).Init(a.NewMem()),
		rng:   rand.New(rand.NewPCG(1, 0)), now: 1.7e12, deadlines: map[string]int64{},
	}
}

// step sets a random key, or deletes it with a probability in percent.
func (f *fixture) step(keys, deletes int) {
	key, e := strconv.Itoa(f.rng.IntN(keys)), f.entry
	_, want := f.deadlines[key]
	if e.Find(f.table, []byte(key), f.table.Hash([]byte(key))) != want {
		f.Fatalf("key %s: found is not %v", key, want)
	}
	deadline := f.rng.Int64N(2) * (f.now + f.rng.Int64N(1<<f.rng.IntN(40)))
	switch {
	case f.rng.IntN(100) < deletes:
		if want {
			f.remove()
		}
		return
	case want:
		e.Reset(record.String, deadline, f.rng.IntN(40))
	default:
		e.Create([]byte(key), record.String, deadline, f.rng.IntN(40))
		e.Link()
	}
	f.deadlines[key] = deadline
}

func (f *fixture) remove() {
	delete(f.deadlines, string(f.entry.Key()))
	f.entry.Unlink()
	f.entry.Free()
}

func (f *fixture) key(address uint64) []byte {
	f.entry.Open(address)
	return f.entry.Key()
}

func (f *fixture) check() {
	if err := f.table.Check(f.entry.Mem); err != nil || f.table.Keys != int64(len(f.deadlines)) {
		f.Fatalf("%d keys for %d: %v", f.table.Keys, len(f.deadlines), err)
	}
}

func (f *fixture) sweep() {
	for f.table.SweepDue(f.now) {
		for _, address := range f.table.Sweep(f.entry.Mem, f.now, nil) {
			key := f.key(address)
			if deadline := f.deadlines[string(key)]; deadline == 0 || deadline >= f.now {
				f.Fatalf("key %s was swept at %d, with deadline %d", key, f.now, deadline)
			}
			f.entry.Find(f.table, key, f.table.Hash(key))
			f.remove()
		}
		f.step(20000, 50)
	}
	for key, deadline := range f.deadlines {
		if deadline != 0 && deadline < f.now {
			f.Fatalf("the sweep left key %s", key)
		}
	}
}

func TestGrowSweepCompactShrink(t *testing.T) {
	f := newFixture(t)
	for round := range 60 {
		for range 4000 {
			f.step(20000, round*100/50)
		}
		f.now += f.rng.Int64N(1 << f.rng.IntN(34))
		f.sweep()
		v := arena.Compacting(f.entry.Mem, func() bool { return true })
		for w := new(Walk); !w.Step(f.entry.Mem, f.table, v); {
			f.step(20000, 50)
		}
		f.check()
	}
	for f.table.Keys > 0 {
		key := f.key(f.table.Random(f.entry.Mem, f.rng))
		f.entry.Find(f.table, key, f.table.Hash(key))
		f.remove()
	}
	if used := f.arena.Stats().Used; used != 0 {
		t.Errorf("an empty table holds %d bytes", used)
	}
}

func TestScanSurvivesResizing(t *testing.T) {
	for i, deletes := range []int{0, 100, 0, 100} {
		f := newOrderedFixture(t, []Order{ByChance, BySlot}[i/2])
		for range 100 + deletes*300 {
			f.step(20000, 0)
		}
		seen := map[string]int{}
		for i := range 500 {
			key := "steady" + strconv.Itoa(i)
			f.entry.Find(f.table, []byte(key), f.table.Hash([]byte(key)))
			f.entry.Create([]byte(key), record.String, 0, 0)
			f.entry.Link()
		}
		for cursor := Cursor(0); cursor.Shard() == 0; {
			var found []uint64
			found, cursor = f.table.Scan(f.entry.Mem, cursor, 1+f.rng.IntN(30), nil)
			for _, address := range found {
				seen[string(f.key(address))]++
			}
			for range 200 {
				f.step(20000, deletes)
			}
		}
		for i := range 500 {
			if n := seen["steady"+strconv.Itoa(i)]; n != 1 {
				t.Fatalf("with %d%% deletes, key %d was returned %d times", deletes, i, n)
			}
		}
	}
}
