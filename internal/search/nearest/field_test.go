package nearest

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/vector"
)

// Vectors have this many components, so that a few hundred are too many for a scan, of which the
// first few vary.
const dim, varied = 256, 6

// rig is a field of FLOAT64 and L2, and a model of it.
type rig struct {
	*Field
	arena *arena.Arena
	rng   *rand.Rand
	docs  map[index.DocID][]float64
}

func newRig(t testing.TB, algorithm string) *rig {
	a := arena.New()
	t.Cleanup(a.Close)
	options := &schema.VectorOptions{Algorithm: algorithm, Type: "FLOAT64", Metric: "L2", Dimensions: dim,
		Links: 8, BuildEffort: 30, SearchEffort: 20, Epsilon: 0.01}
	return &rig{New(options, a.NewMem()), a, rand.New(rand.NewPCG(5, 6)), map[index.DocID][]float64{}}
}

func (r *rig) draw(vectors int) []float64 {
	numbers := make([]float64, vectors*dim)
	for i := range vectors * varied {
		numbers[i/varied*dim+i%varied] = float64(r.rng.IntN(1000))
	}
	return numbers
}

func (r *rig) put(doc index.DocID, numbers []float64) {
	r.docs[doc] = numbers
	r.Put(doc, []byte(strconv.Itoa(int(doc))), &document.Values{Numbers: numbers})
}

// recall returns the share of the right answers that some queries get. It fails on a wrong distance.
func (r *rig) recall(t *testing.T, clause query.VectorClause) float64 {
	found, wanted := 0, 0
	for range 10 {
		target, distances := r.draw(1), map[index.DocID]float64{}
		var want []index.Neighbor
		for doc, numbers := range r.docs {
			least := math.Inf(1)
			for v := range slices.Chunk(numbers, dim) {
				sum := 0.0
				for i := range varied {
					sum += (v[i] - target[i]) * (v[i] - target[i])
				}
				least = min(least, sum)
			}
			if distances[doc] = least; !clause.Ranged || least <= clause.Radius {
				want = append(want, index.Neighbor{ID: doc, Distance: least})
			}
		}
		slices.SortFunc(want, func(a, b index.Neighbor) int { return cmp.Compare(a.Distance, b.Distance) })
		want = want[:min(len(want), cmp.Or(clause.K, len(want)))]
		clause.Blob = slices.Clone(r.blobOf(&document.Values{Numbers: target}, 0))
		got, err := r.Search(&index.VectorQuery{VectorClause: &clause})
		if err != nil || len(got) > len(want) || !clause.Ranged && len(got) < len(want) {
			t.Fatalf("got %d of %d, and %v", len(got), len(want), err)
		}
		for _, n := range got {
			if least, ok := distances[n.ID]; !ok || n.Distance < least {
				t.Fatalf("%v is gone, comes twice or is really at %v", n, least)
			}
			if delete(distances, n.ID); slices.Contains(want, n) {
				found++
			}
		}
		wanted += len(want)
	}
	return float64(found) / float64(wanted)
}

func (r *rig) expectRecall(t *testing.T, least float64) {
	t.Helper()
	knn, ranged := r.recall(t, query.VectorClause{K: 10}), r.recall(t, query.VectorClause{Ranged: true, Radius: 2e5})
	if err := r.graph.Check(r.mem); err != nil || !(knn >= least && ranged >= least) {
		t.Errorf("KNN finds %.3f and ranges %.3f; the graph's fault is %v", knn, ranged, err)
	}
}

func TestAgainstModel(t *testing.T) {
	steps := 1200
	if testing.Short() {
		steps = 300
	}
	for algorithm, recall := range map[string]float64{schema.Flat: 1, schema.HNSW: 0.95} {
		r := newRig(t, algorithm)
		for range steps {
			switch doc, n := index.DocID(r.rng.IntN(400)), r.rng.IntN(4); {
			case n == 0:
				r.Remove(doc)
				delete(r.docs, doc)
			case n == 1 && len(r.docs[doc]) > 0:
				r.put(doc, append(r.draw(1), r.docs[doc][dim:]...))
			default:
				r.put(doc, r.draw(n))
			}
		}
		r.expectRecall(t, recall)
		for doc := range r.docs {
			r.Remove(doc)
		}
		if outside, _ := r.Bytes(); outside+r.arena.Stats().Used != 0 {
			t.Errorf("%s: an empty field holds memory", algorithm)
		}
	}
}

func (r *rig) saved() (saved []byte) {
	for next := -1; next != 0; {
		saved, next = r.Save(saved, max(next, 0))
	}
	return saved
}

// linksByDoc describes level 0 of a graph with one vector for each document.
func (r *rig) linksByDoc() (links [][2]index.DocID) {
	for id := range vector.ID(r.graph.Len()) {
		for _, other := range r.graph.Links(r.mem, id, 0) {
			links = append(links, [2]index.DocID{r.label(id).doc, r.label(other).doc})
		}
	}
	slices.SortFunc(links, func(a, b [2]index.DocID) int { return slices.Compare(a[:], b[:]) })
	return links
}

func TestRestoring(t *testing.T) {
	docs := 600
	if testing.Short() {
		docs = 200
	}
	old := newRig(t, schema.HNSW)
	for doc := range index.DocID(docs) {
		old.put(doc, old.draw(1))
	}
	for _, changed := range []int{0, 5, 60, 100} {
		r := newRig(t, schema.HNSW)
		if r.rng = rand.New(rand.NewPCG(7, 8)); r.Remember(old.saved()) != nil {
			t.Fatal("the graph is not read")
		}
		for _, doc := range r.rng.Perm(docs) {
			if r.put(index.DocID(doc), old.docs[index.DocID(doc)]); doc%100 < changed {
				r.put(index.DocID(doc), r.draw(1))
			}
		}
		if r.expectRecall(t, 1); !slices.Equal(r.saved(), old.saved()) {
			t.Error("a half-restored graph is saved")
		}
		for doc := index.DocID(0); !r.Settle(); doc++ {
			r.put(doc, r.draw(1))
		}
		if r.expectRecall(t, 0.95); changed == 0 && !slices.Equal(r.linksByDoc(), old.linksByDoc()) {
			t.Error("the graph is not as it was")
		}
	}
}

func FuzzRemember(f *testing.F) {
	old := newRig(f, schema.HNSW)
	for doc := range index.DocID(12) {
		old.put(doc, old.draw(1))
	}
	f.Add(old.saved())
	f.Fuzz(func(t *testing.T, saved []byte) {
		r := &rig{New(old.options, old.mem), old.arena, old.rng, map[index.DocID][]float64{}}
		defer r.Close()
		if err := r.Remember(saved); err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
		for doc, numbers := range old.docs {
			r.put(doc, numbers)
		}
		for done := false; !done; {
			done = r.Settle()
		}
		if err := r.graph.Check(r.mem); err != nil {
			t.Fatal(err)
		}
	})
}
