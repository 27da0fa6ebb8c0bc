package sketch

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

func item(i int) []byte { return strconv.AppendInt(nil, int64(i), 10) }

func startCuckoo(r *record.Record, c Cuckoo) {
	Start(r, c)
	AddPart(r, Array{}, c.LayerBytes(0))
}

func startCMS(r *record.Record, c CMS) {
	size, _ := c.Bytes()
	Start(r, c)
	AddPart(r, Array{}, size)
}

func startTopK(r *record.Record, t TopK) {
	size, _ := t.Bytes()
	Start(r, t)
	AddPart(r, Array{}, size)
	AddLeaders(r)
}

// skewed feeds a stream with a long tail, in which low numbers are the most frequent.
func skewed(n int, add func([]byte)) map[int]uint32 {
	zipf, counts := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 20000), map[int]uint32{}
	for range n {
		i := int(zipf.Uint64())
		counts[i]++
		add(item(i))
	}
	return counts
}

func TestCuckooErrorRate(t *testing.T) {
	const n = 20000
	for _, c := range []Cuckoo{
		{Buckets: 16384, BucketSize: 2, MaxKicks: 20, Expansion: 1},
		{Buckets: 8192, BucketSize: 3, MaxKicks: 500, Expansion: 1}, // with a bucket across two pages
		{Buckets: 256, BucketSize: 4, MaxKicks: 20, Expansion: 2},   // overfilled twenty times
	} {
		r, _ := recordtest.New(t, CuckooType)
		startCuckoo(r, c)
		for i := range n {
			if err := CuckooAdd(r, item(i), unlimited{}); err != nil {
				t.Fatal(err)
			}
		}
		wrong := 0
		for i := range n {
			if CuckooCount(r, item(i)) == 0 {
				t.Fatalf("%+v has lost %d", c, i)
			}
			wrong += int(min(CuckooCount(r, item(n+i)), 1))
		}
		if limit := n * 2 * int(c.BucketSize) * Parts(r) / 255; wrong > limit {
			t.Errorf("%+v: %d false positives, above %d", c, wrong, limit)
		}
	}
}

func TestCMSErrorRate(t *testing.T) {
	const n, depth = 50000, 5
	for _, width := range []uint64{2000, 20} {
		r, _ := recordtest.New(t, CMSType)
		startCMS(r, CMS{Width: width, Depth: depth})
		counts, beyond := skewed(n, func(b []byte) { CMSAdd(r, b, 1) }), 0
		for i, want := range counts {
			if got := CMSAdd(r, item(i), 0); got < want {
				t.Fatalf("width %d: %d is counted %d times of %d", width, i, got, want)
			} else if uint64(got-want) > 2*n/width {
				beyond++
			}
		}
		if beyond > len(counts)>>depth {
			t.Errorf("width %d: %d of %d estimates are beyond the bound", width, beyond, len(counts))
		}
	}
}

func TestTopKFindsTheLeaders(t *testing.T) {
	for _, c := range []struct {
		width uint64
		found int
	}{{1000, 10}, {50, 8}, {8, 3}} {
		r, _ := recordtest.New(t, TopKType)
		startTopK(r, TopK{K: 10, Width: c.width, Depth: 5, Decay: 0.9})
		counts := skewed(30000, func(b []byte) { TopKAdd(r, b, 1) })
		for i := range c.found {
			if got := TopKCount(r, item(i)); !TopKHas(r, item(i)) || got > counts[i] || got < counts[i]*9/10 {
				t.Errorf("width %d: %d leads: %v, and count %d of %d", c.width, i, TopKHas(r, item(i)), got, counts[i])
			}
		}
	}
}

// One cell is the worst collision: nothing in the sketch changes until a draw succeeds. Wearing a
// count down takes the same number of arrivals on average, whether they come singly or together.
func TestTopKDecayOnAStillSketch(t *testing.T) {
	const held, arrivals, trials, decay = 30, 1000, 100, 0.9
	want := (math.Pow(decay, -held) - 1) / (1 - decay)
	for _, step := range []uint32{1, 10, arrivals} {
		r, _ := recordtest.New(t, TopKType)
		startTopK(r, TopK{K: 1, Width: 1, Depth: 1, Decay: decay})
		spent := 0.0
		for trial := range trials {
			*write[Cell](r.Mem, *Part[Array](r, 0), 0) = Cell{Mark: 1, Count: held}
			for range arrivals / step {
				TopKAdd(r, item(trial), step)
			}
			spent += float64(arrivals+1-TopKCount(r, item(trial))) / trials
		}
		if math.Abs(spent-want) > want/10 {
			t.Errorf("in steps of %d it takes %.0f arrivals, not %.0f", step, spent, want)
		}
	}
}
