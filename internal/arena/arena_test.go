package arena

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"
)

func TestClasses(t *testing.T) {
	if got := classOf(maxSlabBlock) + 1; got != slabClasses {
		t.Fatalf("slabClasses should be %d", got)
	}
	for size := 1; size < 1<<34; size += 1 + size/1000 {
		c := classOf(size)
		if classSize[c] < size || classSize[c-1] >= size {
			t.Fatalf("size %d got class %d of %d bytes", size, c, classSize[c])
		}
		if c >= slabClasses && classSize[c]%pageSize != 0 {
			t.Fatalf("class %d is not whole pages", c)
		}
	}
	for c, shape := range slabShapes[1:] {
		if int(shape.pages)*pageSize/8 > 1<<16-1 {
			t.Errorf("class %d: free-list offsets overflow", c+1)
		}
	}
}

func fill(b []byte, mark byte) {
	b[0], b[len(b)/2], b[len(b)-1] = mark, mark, mark
}

func filled(b []byte, mark byte) bool {
	return b[0] == mark && b[len(b)/2] == mark && b[len(b)-1] == mark
}

func TestBlocksKeepTheirBytes(t *testing.T) {
	a := New()
	defer a.Close()
	var wg sync.WaitGroup
	for seed := range uint64(3) {
		wg.Go(func() {
			rng, m := rand.New(rand.NewPCG(seed, 0)), a.NewMem()
			var refs [500]Ref
			for step := range 20000 {
				i := rng.IntN(len(refs))
				if refs[i] != 0 {
					refs[i] = m.Compact(refs[i])
					if !filled(m.Read(refs[i]), byte(i)) {
						t.Errorf("seed %d: block %d was overwritten", seed, i)
						return
					}
					m.Free(refs[i])
				}
				size := 1 + rng.IntN(1<<rng.IntN(19))
				if step%5000 == 0 {
					size = maxRunBytes + 1
				}
				var b []byte
				refs[i], b = m.Alloc(size)
				fill(b, byte(i))
				if step%100 == 0 {
					a.Trim()
				}
			}
			for _, r := range refs {
				m.Free(r)
			}
		})
	}
	wg.Wait()
	if used := a.Stats().Used; used != 0 {
		t.Errorf("%d bytes are still counted", used)
	}
}

func TestCompactionFreesSlabs(t *testing.T) {
	a := New()
	defer a.Close()
	m, rng := a.NewMem(), rand.New(rand.NewPCG(1, 0))
	refs := make([]Ref, 200000)
	for i := range refs {
		refs[i], _ = m.Alloc(56)
	}
	rng.Shuffle(len(refs), func(i, j int) { refs[i], refs[j] = refs[j], refs[i] })
	for _, r := range refs[20000:] {
		m.Free(r)
	}
	for _, r := range refs[:20000] {
		m.Compact(r)
	}
	if s := a.Stats(); s.Used != 20000*56 || s.Slack > s.Used/5 {
		t.Errorf("after compaction: %+v", s)
	}
	if early, late := a.Unneeded(), a.Unneeded(); early != 0 || late != a.Stats().Idle {
		t.Errorf("unneeded: %d at once and %d later, of %+v", early, late, a.Stats())
	}
	for a.Trim() > 0 {
	}
	if idle := a.Stats().Idle; idle != 0 {
		t.Errorf("%d idle bytes after trimming", idle)
	}
}

func TestUndo(t *testing.T) {
	a := New()
	defer a.Close()
	m := a.NewMem()
	for _, size := range []int{100, 100000} {
		r, b := m.Alloc(size)
		clear(b)
		before := a.Stats().Used
		var u Undo
		u.Begin(m)
		copy(m.WritePart(r, 10, 3), "abc")
		copy(m.WritePart(r, 11, 3), "xyz")
		m.Splice(r, size, 0, 0, size)
		u.Rollback()
		if !bytes.Equal(m.Read(r), make([]byte, r.Size())) || a.Stats().Used != before {
			t.Errorf("size %d: rollback left a trace", size)
		}
		u.Begin(m)
		m.Free(r)
		u.Commit()
		if used := a.Stats().Used; used != 0 {
			t.Errorf("size %d: commit left %d bytes", size, used)
		}
	}
}

func TestWhatIsReportedIsPublished(t *testing.T) {
	a := New()
	defer a.Close()
	a.SetStep(1 << 10)
	for range 3 {
		a.NewMem().Alloc(600)
	}
	if used := a.Stats().Used; used < 1800 || a.Published() != used {
		t.Errorf("%d bytes are used and %d published", used, a.Published())
	}
}
