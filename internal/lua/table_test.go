package lua

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

// validate checks that each entry is where a search finds it, and in only one part.
func validate(t *testing.T, table *Table) {
	t.Helper()
	if len(table.entries) > int(table.room) || (table.index != nil) != (table.room > maxLinear) {
		t.Fatalf("%d entries, room %d, index %d", len(table.entries), table.room, len(table.index))
	}
	for i, e := range table.entries {
		if table.find(e.key) != i || table.item(e.key.Float()) != nil {
			t.Fatalf("key %v is misplaced", e.key)
		}
	}
	if n := table.Len(); n > 0 && table.At(n).IsNil() || !table.At(n+1).IsNil() {
		t.Fatalf("%d is no border", n)
	}
}

func TestTableAgainstMap(t *testing.T) {
	l := New(1 << 30)
	for seed := range uint64(60) {
		r, model := rand.New(rand.NewPCG(seed, 0)), map[string]Value{}
		l.Begin(Recycle)
		table, span := l.NewTable(r.IntN(6), r.IntN(6)), 2+r.IntN(100)
		name := func(key Value) string { return key.Type().String() + key.String() }
		for step := range 600 {
			n, value := r.IntN(span), Int(step)
			key := []Value{Int(n), Int(n), Number(float64(n) / 2), String(strconv.Itoa(n)), Bool(n%2 == 0)}[r.IntN(5)]
			if table.Get(key) != model[name(key)] {
				t.Fatalf("seed %d: wrong value at %v", seed, key)
			}
			if model[name(key)] = value; r.IntN(600) < step {
				value = Nil()
				delete(model, name(key))
			}
			l.RawSet(table, key, value)
			validate(t, table)
		}
		for key, value := range table.All {
			if model[name(key)] != value {
				t.Fatalf("seed %d: traversal gives %v = %v", seed, key, value)
			}
			delete(model, name(key))
		}
		if l.End(); len(model) > 0 {
			t.Fatalf("seed %d: traversal misses %v", seed, model)
		}
	}
}
