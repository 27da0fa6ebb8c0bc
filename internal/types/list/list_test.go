package list

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

// shape says what lists a run of the model test makes.
type shape struct {
	limit   Limit
	burst   int   // the most elements pushed or dropped in one step
	lengths []int // of the elements
	initial int
}

func (s shape) element(rng *rand.Rand) string {
	return strings.Repeat(strconv.Itoa(rng.IntN(4)), s.lengths[rng.IntN(len(s.lengths))])
}

func (s shape) push(rng *rand.Rand, l List, model []string, end End, n int) []string {
	added, elements := make([]string, n), make([][]byte, n)
	for i := range added {
		added[i] = s.element(rng)
		elements[i] = []byte(added[i])
	}
	if l.Push(s.limit, end, elements...); end == Back {
		return append(model, added...)
	}
	slices.Reverse(added)
	return append(added, model...)
}

func without(model []string, element string, from End, most int) []string {
	if from == Back {
		slices.Reverse(model)
	}
	model = slices.DeleteFunc(model, func(e string) bool {
		if e == element {
			most--
		}
		return e == element && most >= 0
	})
	if from == Back {
		slices.Reverse(model)
	}
	return model
}

func (s shape) step(rng *rand.Rand, r *record.Record, m *[]string) {
	l, model := Of(r), *m
	end, n, element := End(rng.IntN(2)), 1+rng.IntN(1+rng.IntN(s.burst)), s.element(rng)
	switch op := rng.IntN(100); {
	case len(model) == 0:
		model = s.push(rng, l, model, end, n+s.initial)
	case op < 25:
		model = s.push(rng, l, model, end, n)
	case op < 50:
		n = min(n, len(model))
		l.Drop(s.limit, end, n)
		model = model[n*int(end.Opposite()):][:len(model)-n]
	case op < 75:
		at := rng.IntN(len(model) + 1)
		l.Insert(s.limit, at, []byte(element))
		model = slices.Insert(model, at, element)
	case op < 94:
		at := rng.IntN(len(model))
		l.Set(s.limit, at, []byte(element))
		model[at] = element
	default:
		if op == 99 {
			n = math.MaxInt
		}
		l.Remove(s.limit, []byte(element), end, n)
		model = without(model, element, end, n)
	}
	*m = model
}

func compare(t *testing.T, r *record.Record, m *[]string) {
	l, model := Of(r), *m
	same := func(got []byte, want string) bool { return string(got) == want }
	if l.Len() != len(model) || !slices.EqualFunc(slices.Collect(l.All()), model, same) {
		t.Fatalf("the list of %d elements differs from the model of %d", l.Len(), len(model))
	}
	if n := len(model); n > 0 && !(same(l.Peek(Front), model[0]) && same(l.Peek(Back), model[n-1])) {
		t.Fatal("the ends differ")
	}
	backwards := l.CursorAt(Back)
	for i, want := range slices.Backward(model) {
		if !same(backwards.Next(), want) || i%7 == 0 && !same(l.At(i), want) {
			t.Fatalf("element %d differs", i)
		}
	}
}

func TestAgainstModel(t *testing.T) {
	for name, s := range map[string]shape{
		"tiny":       {limit: 4, burst: 3, lengths: []int{0, 1, 5}},
		"packed":     {limit: -2, burst: 20, lengths: []int{0, 3, 16, 253, 254}},
		"wide":       {limit: -5, burst: 8, lengths: []int{1, 700, 9000}},
		"converting": {limit: -1, burst: 10, lengths: []int{1, 10, 300, 512, 513, 2000}},
		"short":      {limit: -1, burst: 600, lengths: []int{1, 2, 16}, initial: 3000},
		"long":       {limit: 1, burst: 100, lengths: []int{3, 513, 600}, initial: 800},
		"deep":       {limit: -2, burst: 800, lengths: []int{500, 512}, initial: 18000},
	} {
		t.Run(name, func(t *testing.T) {
			rounds := 60
			if s.initial > 0 {
				rounds = 8
			}
			recordtest.Model[[]string]{
				Type: Type, Step: s.step, Compare: compare,
				Clone: func(m *[]string) *[]string { c := slices.Clone(*m); return &c },
			}.Run(t, 1, new([]string), rounds, 100)
		})
	}
}

func TestMemoryFollowsTheElements(t *testing.T) {
	const n = 100_000
	r, _ := recordtest.New(t, Type)
	l, kept, junk := Of(r), bytes.Repeat([]byte("k"), 16), bytes.Repeat([]byte("j"), 16)
	for range n / 10 {
		l.Push(-2, Back, kept, junk, junk, junk, junk, junk, junk, junk, junk, junk)
	}
	if size := Type.Size(r); size > n*19 {
		t.Errorf("%d elements of 16 bytes take %d bytes", n, size)
	}
	l.Remove(-2, junk, Front, math.MaxInt)
	if size := Type.Size(r); size > l.Len()*22 {
		t.Errorf("the remaining %d take %d bytes", l.Len(), size)
	}
}

func BenchmarkList(b *testing.B) {
	element := bytes.Repeat([]byte("e"), 16)
	for _, n := range []int{5, 100, 1_000_000} {
		r, _ := recordtest.New(b, Type)
		l := Of(r)
		for range n {
			l.Push(-2, Back, element)
		}
		b.Run(fmt.Sprint("queue/", n), func(b *testing.B) {
			for b.Loop() {
				l.Push(-2, Front, element)
				l.Peek(Back)
				l.Drop(-2, Back, 1)
			}
		})
		b.Run(fmt.Sprint("index/", n), func(b *testing.B) {
			for i := 0; b.Loop(); i += 7919 {
				l.At(i % n)
			}
		})
	}
}
