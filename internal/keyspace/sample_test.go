package keyspace

import "testing"

func TestSampleGivesEveryKeyItsTurn(t *testing.T) {
	const turns = 3
	f := newFixture(t)
	m := f.entry.Mem
	var last []Sighting
	for _, keys := range []int{1, 5, 40, 700, 6000} {
		for range 2 * keys {
			f.step(keys, 10)
		}
		for _, seen := range last {
			if f.table.Holds(m, seen) {
				if _, live := f.deadlines[string(f.key(seen.Address))]; !live {
					t.Fatal("the table holds a record that is gone")
				}
			}
		}
		times := map[string]int{}
		for total := 0; total < turns*len(f.deadlines); total += len(last) {
			last = f.table.Sample(m, 1+f.rng.IntN(100), false, last[:0])
			for _, seen := range last {
				if times[string(f.key(seen.Address))]++; !f.table.Holds(m, seen) {
					t.Fatal("the table does not hold a record that it has just shown")
				}
			}
		}
		volatile := map[string]bool{}
		for _, seen := range f.table.Sample(m, keys, true, nil) {
			volatile[string(f.key(seen.Address))] = true
		}
		for key, deadline := range f.deadlines {
			if times[key] < turns || times[key] > turns+1 || deadline != 0 && !volatile[key] {
				t.Fatalf("of %d keys, %s was seen %d times, and as volatile: %v", keys, key, times[key], volatile[key])
			}
		}
	}
}
