package array

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

type model struct {
	values map[uint64]string
	next   uint64
}

func (m *model) length() (length uint64) {
	for index := range m.values {
		length = max(length, index+1)
	}
	return length
}

func (m *model) ring(size uint64, value string) {
	if length := m.length(); length > size || length < size && m.next != 0 && m.next < length {
		var kept []string
		for at := m.next % length; uint64(len(kept)) < min(size, length); {
			at = min(at-1, length-1)
			if _, ok := m.values[at]; !ok {
				break
			}
			kept = append(kept, m.values[at])
		}
		clear(m.values)
		for i, v := range kept {
			m.values[uint64(len(kept)-1-i)] = v
		}
		m.next = uint64(len(kept))
	}
	m.values[m.next%size] = value
	m.next = m.next%size + 1
}

// randomIndex clusters around a few places at every level of the tree.
func randomIndex(rng *rand.Rand) uint64 {
	near := rng.Uint64N(1 << rng.IntN(14))
	switch rng.IntN(6) {
	case 0:
		return MaxIndex - near
	case 1:
		return 1<<rng.IntN(64) + near
	}
	return near
}

func step(t *testing.T, rng *rand.Rand, r *record.Record, m *model) {
	limits := []Limits{{10, 5}, {10, 5}, {0, 5}, {256, 200}}[rng.IntN(4)]
	index := randomIndex(rng)
	value := func() string { return strings.Repeat(strconv.Itoa(rng.IntN(100)), rng.IntN(1<<rng.IntN(8))) }
	switch choice := rng.IntN(200); {
	case choice == 0:
		for size := 1 + rng.Uint64N(300); rng.IntN(100) > 0; size += uint64(rng.IntN(30) / 29) {
			v := value()
			if m.ring(size, v); Ring(r, size, [][]byte{[]byte(v)}, limits) != m.next-1 {
				t.Fatalf("Ring does not write at %d", m.next-1)
			}
		}
	case choice < 5:
		m.next = index
		Seek(r, index)
	case choice < 60:
		high, before := index+min(rng.Uint64N(1<<rng.IntN(1+rng.IntN(1+rng.IntN(63)))), MaxIndex-index), len(m.values)
		maps.DeleteFunc(m.values, func(i uint64, _ string) bool { return index <= i && i <= high })
		if got := Delete(r, index, high, limits); got != before-len(m.values) {
			t.Fatalf("deleted %d elements, want %d", got, before-len(m.values))
		}
	default:
		for n := 1 + rng.IntN(1<<rng.IntN(7)); n > 0 && index <= MaxIndex; n, index = n-1, index+1 {
			_, had := m.values[index]
			if m.values[index] = value(); Set(r, index, []byte(m.values[index]), limits) == had {
				t.Fatalf("Set misreports index %d", index)
			}
		}
	}
}

func compare(t *testing.T, r *record.Record, m *model) {
	if Count(r) != len(m.values) || Length(r) != m.length() || Next(r) != m.next {
		t.Errorf("got count %d, length %d, cursor %d", Count(r), Length(r), Next(r))
	}
	rng := rand.New(rand.NewPCG(uint64(len(m.values)), 0))
	indexes := slices.Sorted(maps.Keys(m.values))
	for _, ends := range [][2]uint64{{0, MaxIndex}, {randomIndex(rng), randomIndex(rng)}, {randomIndex(rng), randomIndex(rng)}} {
		from, to := ends[0], ends[1]
		want := slices.DeleteFunc(slices.Clone(indexes), func(i uint64) bool { return i < min(from, to) || i > max(from, to) })
		if from > to {
			slices.Reverse(want)
		}
		var got []uint64
		for index, value := range Range(r, from, to) {
			if got = append(got, index); string(value) != m.values[index] {
				t.Errorf("index %d holds %q, want %q", index, value, m.values[index])
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("from %d to %d: got %d, want %d", from, to, got, want)
		}
	}
	for range 100 {
		index := randomIndex(rng)
		prefetch(r, strconv.AppendUint(nil, index, 10))
		want, present := m.values[index]
		if got, ok := Get(r, index); ok != present || string(got) != want {
			t.Errorf("Get(%d) = %q, %v", index, got, ok)
		}
	}
}

func TestAgainstModel(t *testing.T) {
	recordtest.Model[model]{
		Type:    Type,
		Step:    func(rng *rand.Rand, r *record.Record, m *model) { step(t, rng, r, m) },
		Clone:   func(m *model) *model { return &model{maps.Clone(m.values), m.next} },
		Compare: compare,
	}.Run(t, 1, &model{values: map[uint64]string{}}, 300, 20)
}

func BenchmarkArray(b *testing.B) {
	const n = 1 << 20
	r, a := recordtest.New(b, Type)
	limits, value, rng := Limits{10, 5}, [][]byte{[]byte("eight by")}, rand.New(rand.NewPCG(1, 0))
	for i := range uint64(n) {
		Set(r, i, value[0], limits)
	}
	run := func(name string, f func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f()
			}
			b.ReportMetric(float64(a.Stats().Used)/float64(Count(r)), "B/element")
		})
	}
	run("get", func() { Get(r, rng.Uint64N(n)) })
	run("set", func() { Set(r, rng.Uint64N(n), value[0], limits) })
	run("ring", func() { Ring(r, n, value, limits) })
	run("range100", func() {
		for range Range(r, 5000, 5099) {
			continue
		}
	})
	run("append", func() { Set(r, uint64(Count(r)), value[0], limits) })
}
