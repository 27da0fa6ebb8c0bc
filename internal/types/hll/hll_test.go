package hll

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

func elements(from, n int) [][]byte {
	list := make([][]byte, n)
	for i := range list {
		list[i] = strconv.AppendInt(nil, int64(from+i), 10)
	}
	return list
}

func sketchOf(t testing.TB, n int) *record.Record {
	r, _ := recordtest.New(t, str.Type)
	str.Set(r, []byte(Empty))
	if _, err := (&Editor{Record: r, Draft: new([]byte), MaxSparse: 3000}).Add(elements(0, n)); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSelfTest(t *testing.T) {
	if err := SelfTest(sketchOf(t, 0), rand.New(rand.NewPCG(1, 0))); err != nil {
		t.Error(err)
	}
}

func TestAgainstModel(t *testing.T) {
	step := func(rng *rand.Rand, r *record.Record, model *Union) {
		if len(r.Value()) == 0 || rng.IntN(60) == 0 {
			str.Set(r, []byte(Empty))
			*model = Union{}
		}
		e := Editor{Record: r, Draft: new([]byte), MaxSparse: 1 << (9 + rng.IntN(6))}
		added, rose := elements(rng.IntN(1e6), rng.IntN(1<<rng.IntN(10))), false
		for _, element := range added {
			index, rank := place(element)
			rose = rose || rank > model.Ranks[index]
			model.Ranks[index] = max(model.Ranks[index], rank)
		}
		var err error
		if rng.IntN(5) == 0 {
			model.anyDense = IsDense(r.Value()) || rng.IntN(8) == 0
			err = e.Store(model)
		} else if changed, addErr := e.Add(added); changed != rose || addErr != nil {
			t.Fatalf("Add returns %v, %v; want %v", changed, addErr, rose)
		}
		if err == nil && rng.IntN(3) == 0 {
			_, err = Refresh(r)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	recordtest.Model[Union]{
		Type:  str.Type,
		Step:  step,
		Clone: func(u *Union) *Union { clone := *u; return &clone },
		Compare: func(t *testing.T, r *record.Record, model *Union) {
			var u Union
			if err := u.Add(r.Value()); err != nil || !Valid(r.Value()) || u.Ranks != model.Ranks {
				t.Errorf("the registers differ (error: %v)", err)
			}
			if n, fresh := Cached(r.Value()); fresh && n != model.Estimate() {
				t.Errorf("the cache holds %d, want %d", n, model.Estimate())
			}
		},
	}.Run(t, 1, &Union{}, 300, 4)
}

// checkFindRun compares the searches by words and vectors with one that takes a run at a time.
func checkFindRun(t *testing.T, s []byte) {
	previous := headerSize
	for at, first := headerSize, 0; at < len(s) && first < numRegisters; {
		r := runAt(s, at)
		if at+r.size > len(s) {
			return
		}
		for _, index := range []int{first, min(first+r.length, numRegisters) - 1} {
			for _, vectors := range []bool{false, HasVectors()} {
				if gotAt, gotFirst, got := findRun(s, index, vectors); gotAt != at || gotFirst != first || got != r {
					t.Fatalf("%x: register %d is found at %d, not %d (vectors: %v)", s, index, gotAt, at, vectors)
				}
			}
		}
		if got := runBefore(s, at); got != previous {
			t.Fatalf("%x: the run before %d is at %d, not %d", s, at, previous, got)
		}
		previous, at, first = at, at+r.size, first+r.length
	}
}

func TestFindRun(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	for range 3000 {
		s := []byte(Empty[:headerSize])
		for range rng.IntN(200) {
			s = append(s, []byte{0x40, 0x40, 0x41, 0x3f, 0xff, 0xc0, byte(rng.Uint32()) &^ 0x3c}[rng.IntN(7)])
		}
		checkFindRun(t, s)
	}
}

func FuzzSketch(f *testing.F) {
	for _, n := range []int{0, 3, 200, 5000} {
		f.Add(slices.Clone(sketchOf(f, n).Value()), uint16(3000))
	}
	f.Add([]byte(Empty+"x"), uint16(0))
	f.Add([]byte(Empty[:headerSize]+"\x5f\xff\x80\x5f"), uint16(3000))
	f.Add(append([]byte(magic), bytes.Repeat([]byte{0}, denseSize-len(magic))...), uint16(0))
	r := sketchOf(f, 0)
	f.Fuzz(func(t *testing.T, s []byte, maxSparse uint16) {
		if Prefetch(s, s); !Valid(s) {
			return
		}
		var u Union
		sound := u.Add(s) == nil
		if !IsDense(s) {
			checkFindRun(t, s)
			_, _ = Describe(nil, s)
		}
		for name, change := range map[string]func(e *Editor) error{
			"add":     func(e *Editor) error { _, err := e.Add(elements(0, 20)); return err },
			"store":   func(e *Editor) error { return e.Store(&u) },
			"dense":   (*Editor).MakeDense,
			"refresh": func(*Editor) error { _, err := Refresh(r); return err },
		} {
			str.Set(r, s)
			err := change(&Editor{Record: r, Draft: new([]byte), MaxSparse: int64(maxSparse)})
			if err != nil && !bytes.Equal(r.Value(), s) || !Valid(r.Value()) {
				t.Errorf("%s returns %v and leaves %x", name, err, r.Value())
			}
			if sound && s[len(s)-1]&0xc0 != longFlag && (err != nil || new(Union).Add(r.Value()) != nil) {
				t.Errorf("%s fails on a sound sketch, or damages it (error: %v)", name, err)
			}
		}
	})
}

func BenchmarkSketch(b *testing.B) {
	for _, n := range []int{10, 100, 1000, 100_000} {
		r, seen, draft := sketchOf(b, n), elements(0, n), new([]byte)
		b.Run(fmt.Sprint("add/", n), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				_, _ = (&Editor{Record: r, Draft: draft, MaxSparse: 3000}).Add(seen[i%n:][:1])
			}
		})
		b.Run(fmt.Sprint("estimate/", n), func(b *testing.B) {
			for b.Loop() {
				_, _ = Refresh(r)
			}
		})
	}
}
