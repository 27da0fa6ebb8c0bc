package hash

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

type modelField struct {
	value    string
	deadline int64
}

type model struct {
	fields map[string]modelField
	now    int64
}

func (md *model) expire(t *testing.T, h Hash, limit int) {
	n := h.Expire(md.now, limit, func(name []byte) {
		if f := md.fields[string(name)]; f.deadline == 0 || f.deadline >= md.now {
			t.Errorf("%q expires at %d with deadline %d", name, md.now, f.deadline)
		}
		delete(md.fields, string(name))
	})
	var due int64
	for _, f := range md.fields {
		due = earlier(due, f.deadline)
	}
	if got := dueOf(nil, h.value()); got != due || n > limit || n < limit && due != 0 && due < md.now {
		t.Errorf("at %d, %d of at most %d expired, leaving %d due; want %d", md.now, n, limit, got, due)
	}
}

func (md *model) step(t *testing.T, rng *rand.Rand, h Hash, names int, limits Limits) {
	md.now++
	n := rng.IntN(names)
	name := fmt.Appendf(nil, "%0*d", 1+n%7/6*300, n)
	deadline := rng.Int64N(2) * (md.now + rng.Int64N(int64(4*names)))
	old, found := md.fields[string(name)]
	var s Slot
	if h.Find(name, &s); s.Found != found {
		t.Fatalf("%s: found = %v", name, s.Found)
	}
	switch op := rng.IntN(20); {
	case op == 0:
		md.expire(t, h, 1+rng.IntN(8))
	case op < 4 && found:
		h.Remove(&s)
		delete(md.fields, string(name))
	case op < 9 && found:
		h.SetDeadline(name, &s, deadline)
		md.fields[string(name)] = modelField{old.value, deadline}
	default:
		text := strings.Repeat(string(rune('a'+op)), []int{0, 5, 5, 200}[rng.IntN(4)])
		h.Put(&s, Field{Key: name, Value: []byte(text), Deadline: deadline}, limits)
		md.fields[string(name)] = modelField{text, deadline}
	}
}

func TestModel(t *testing.T) {
	for seed, c := range []struct {
		names    int
		limits   Limits
		encoding string
	}{
		{4, Limits{512, 1000}, "listpackex"},
		{200, Limits{512, 1000}, "listpackex"},
		{200, Limits{60, 1000}, "hashtable"},
		{6, Limits{512, 64}, "hashtable"},
		{3000, Limits{1 << 30, 1000}, "hashtable"},
	} {
		var last string
		recordtest.Model[model]{
			Type:  Type,
			Step:  func(rng *rand.Rand, r *record.Record, md *model) { md.step(t, rng, Of(r), c.names, c.limits) },
			Clone: func(md *model) *model { return &model{maps.Clone(md.fields), md.now} },
			Compare: func(t *testing.T, r *record.Record, md *model) {
				got := map[string]modelField{}
				for f := range Of(r).All() {
					got[string(f.Key)] = modelField{string(f.Value), f.Deadline}
				}
				if last = Type.Encoding(r); !maps.Equal(got, md.fields) || Type.Len(r) != len(got) {
					t.Errorf("%d fields, want %d", len(got), len(md.fields))
				}
			},
		}.Run(t, uint64(seed), &model{fields: map[string]modelField{}}, 30, 10+c.names/8)
		if last != c.encoding {
			t.Errorf("%+v ends as %s", c, last)
		}
	}
}

func TestFiveShortFieldsFit112Bytes(t *testing.T) {
	r, _ := recordtest.New(t, Type)
	r.Rename([]byte("usr:00001234"))
	for name, size := range map[string]int{"name": 12, "email": 20, "age": 2, "city": 10, "joined": 10} {
		Of(r).Set(Field{Key: []byte(name), Value: make([]byte, size)}, Limits{512, 64})
	}
	if size := Type.Size(r); size > 112 {
		t.Errorf("88 bytes of key, names and values take %d", size)
	}
}

func BenchmarkHash(b *testing.B) {
	for _, n := range []int{5, 100, 1 << 20} {
		r, _ := recordtest.New(b, Type)
		h, limits, text := Of(r), Limits{512, 64}, make([]byte, 16)
		var names []byte
		name := func(i int) []byte { return names[i%n*14:][:14] }
		for i := range n {
			names = fmt.Appendf(names, "member:%07d", i)
			h.Set(Field{Key: name(i), Value: text}, limits)
		}
		var s Slot
		b.Run(fmt.Sprint("Find/", n), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				h.Find(name(i), &s)
			}
			b.ReportMetric(float64(Type.Size(r))/float64(n), "B/field")
		})
		b.Run(fmt.Sprint("Overwrite/", n), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				h.Set(Field{Key: name(i), Value: text}, limits)
			}
		})
		b.Run(fmt.Sprint("RemoveAdd/", n), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				h.Find(name(i), &s)
				h.Remove(&s)
				h.Set(Field{Key: name(i), Value: text}, limits)
			}
		})
	}
}
