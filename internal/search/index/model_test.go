package index

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/text"
	"github.com/sorrel-db/sorrel/internal/types/geo"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the test against a scan")
	scale = flag.Int("scale", 1, "how many times more documents it writes")
)

func define(t testing.TB, args string) *schema.Definition {
	d, err := schema.Parse(bytes.Fields([]byte(args)))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// plain is a document as a scan sees it.
type plain struct {
	key         string
	title, body []string
	tags        []string
	numbers     []float64
	place       geo.Point
	deadline    int64
}

const plainSchema = "SCHEMA title TEXT WEIGHT 100 body TEXT tag TAG SORTABLE INDEXMISSING n NUMERIC place GEO"

func (p *plain) fill(d *Document) {
	texts := func(parts []string, separator string) document.Values {
		if len(parts) == 0 {
			return document.Values{}
		}
		return document.Values{Present: true, Texts: [][]byte{[]byte(strings.Join(parts, separator))}}
	}
	d.Content = document.Content{Key: []byte(p.key), Score: 1, Deadline: p.deadline, Fields: []document.Values{
		texts(p.title, " "), texts(p.body, " "), texts(p.tags, ","),
		{Present: len(p.numbers) > 0, Numbers: p.numbers}, {Present: true, Numbers: []float64{float64(p.place.Hash())}},
	}}
}

type world struct {
	*testing.T
	*rand.Rand
	def      *schema.Definition
	store    *Store
	analyzer Analyzer
	searcher Searcher
	docs     map[string]*plain
	keys     int
}

// skewed draws a few numbers often and many seldom.
func (w *world) skewed(n float64) int { return int(math.Pow(n, w.Float64())) }
func (w *world) word() string         { return "w" + strconv.Itoa(w.skewed(300)) }
func (w *world) tag() string          { return "t" + strconv.Itoa(w.skewed(500)/2) }
func (w *world) number() float64      { return float64(w.IntN(2000)-1000) / 4 }

func several[T any](n int, draw func() T) (all []T) {
	for range n {
		all = append(all, draw())
	}
	return all
}

func (w *world) write(count int) {
	var d Document
	for range count {
		p := &plain{
			key: "k" + strconv.Itoa(w.IntN(w.keys)), title: several(w.IntN(4), w.word), body: several(w.IntN(9), w.word),
			tags: several(w.IntN(4), w.tag), numbers: several(w.skewed(4)-w.IntN(2), w.number),
			place: geo.Point{Longitude: w.Float64() * 2, Latitude: 50 + w.Float64()}.Hash().Point(), deadline: int64(max(w.IntN(40)-37, 0)),
		}
		p.fill(&d)
		if d.Gone = w.IntN(8) == 0; d.Gone {
			delete(w.docs, p.key)
		} else if _, failure := w.store.Analyze(&w.analyzer, w.def, &d); failure != nil {
			w.Fatal(failure)
		} else {
			w.docs[p.key] = p
		}
		w.store.Apply([]*Document{&d}, Stamp{})
	}
}

// A clause is a query's text and its meaning.
type clause struct {
	text    string
	matches func(p *plain) bool
}

func (w *world) clause(depth int) clause {
	if depth == 0 || w.IntN(3) == 0 {
		return w.leaf()
	}
	a, b := w.clause(depth-1), w.clause(depth-1)
	switch w.IntN(6) {
	case 0:
		return clause{"-(" + a.text + ")", func(p *plain) bool { return !a.matches(p) }}
	case 1:
		return clause{"(" + a.text + " ~(" + b.text + "))", a.matches}
	case 2, 3:
		return clause{"(" + a.text + " | " + b.text + ")", func(p *plain) bool { return a.matches(p) || b.matches(p) }}
	}
	return clause{"(" + a.text + " " + b.text + ")", func(p *plain) bool { return a.matches(p) && b.matches(p) }}
}

func (w *world) leaf() clause {
	word, other, tag, low := w.word(), w.word(), w.tag(), w.number()
	high, slop := low+float64(w.skewed(400)-1), w.IntN(3)
	anyWord := func(text string, fits func(string) bool) clause {
		return clause{text, func(p *plain) bool { return slices.ContainsFunc(p.title, fits) || slices.ContainsFunc(p.body, fits) }}
	}
	apart := func(text string, fits func(distance int) bool) clause {
		return clause{text, func(p *plain) bool {
			words := slices.Concat(p.title, p.body)
			for i := range words {
				for j := range words {
					if words[i] == word && words[j] == other && fits(j-i) {
						return true
					}
				}
			}
			return false
		}}
	}
	center, fuzzy := geo.Point{Longitude: w.Float64() * 2, Latitude: 50 + w.Float64()}, text.NewFuzzy([]byte(word), 1)
	leaves := []clause{
		anyWord(word, func(s string) bool { return s == word }),
		anyWord(word+"*", func(s string) bool { return strings.HasPrefix(s, word) }),
		anyWord("*"+word[1:]+"1", func(s string) bool { return strings.HasSuffix(s, word[1:]+"1") }),
		anyWord("w'"+word+"?'", func(s string) bool { return s[:len(s)-1] == word }),
		anyWord("%"+word+"%", func(s string) bool { _, ok := fuzzy.Distance([]byte(s)); return ok }),
		apart(`"`+word+" "+other+`"`, func(distance int) bool { return distance == 1 }),
		apart(fmt.Sprintf("(%s %s)=>{$slop:%d}", word, other, slop), func(distance int) bool { return max(distance, -distance) <= slop+1 }),
		apart(fmt.Sprintf("(%s %s)=>{$slop:%d;$inorder:true}", word, other, slop), func(distance int) bool { return distance > 0 && distance <= slop+1 }),
		{"@title:" + word, func(p *plain) bool { return slices.Contains(p.title, word) }},
		{"@body:" + word, func(p *plain) bool { return slices.Contains(p.body, word) }},
		{"@tag:{" + tag + "}", func(p *plain) bool { return slices.Contains(p.tags, tag) }},
		{"@tag:{t0|" + tag + "*}", func(p *plain) bool {
			return slices.ContainsFunc(p.tags, func(s string) bool { return s == "t0" || strings.HasPrefix(s, tag) })
		}},
		{"ismissing(@tag)", func(p *plain) bool { return len(p.tags) == 0 }},
		{fmt.Sprintf("@n:[%g %g]", low, high), func(p *plain) bool {
			return slices.ContainsFunc(p.numbers, func(n float64) bool { return n >= low && n <= high })
		}},
		{fmt.Sprintf("@n>%g", low), func(p *plain) bool { return slices.ContainsFunc(p.numbers, func(n float64) bool { return n > low }) }},
		{fmt.Sprintf("@place:[%g %g %g km]", center.Longitude, center.Latitude, high-low+1), func(p *plain) bool {
			return geo.Distance(center, p.place) <= (high-low+1)*1000
		}},
		{"(*)", func(*plain) bool { return true }},
	}
	return leaves[w.IntN(len(leaves))]
}

func (w *world) search(q Query) (keys []string, result *Result) {
	result, err := w.searcher.Search(w.store, &q)
	if err != nil {
		w.Fatal(err)
	}
	for _, h := range result.Hits {
		keys = append(keys, string(h.Key()))
	}
	return keys, result
}

// compare checks the matches of a query against a scan, and its first few against all of them in order.
func (w *world) compare(c clause) {
	const now = 2
	root, err := query.Parse(c.text, query.Options{Schema: w.def, Dialect: 2})
	if err != nil {
		w.Fatalf("%s: %v", c.text, err)
	}
	q := Query{Root: root, Limit: Unlimited, Now: now, MinPrefix: 2, MaxExpansions: 1000, Scorer: Scorer(w.IntN(2) * w.IntN(int(Hamming))), TanhFactor: 4}
	number, tag := SortKey{Field: w.def.Field("n"), Descending: w.IntN(2) == 0}, SortKey{Field: w.def.Field("tag"), Descending: w.IntN(2) == 0}
	q.Order = [][]SortKey{nil, nil, {number}, {number, tag}, {tag, number}}[w.IntN(5)]
	if w.IntN(8) == 0 {
		q.Allow = func(key []byte) bool { return key[len(key)-1] != '7' }
	}
	var want []string
	for key, p := range w.docs {
		if c.matches(p) && (p.deadline == 0 || p.deadline >= now) && (q.Allow == nil || q.Allow([]byte(key))) {
			want = append(want, key)
		}
	}
	all, result := w.search(q)
	if slices.Sort(want); result.Total != len(want) || !slices.Equal(slices.Sorted(slices.Values(all)), want) {
		w.Fatalf("%s: found %d of a total of %d, a scan finds %d", c.text, len(all), result.Total, len(want))
	}
	if len(q.Order) > 0 && q.Order[0] == number && !slices.IsSortedFunc(all, func(a, b string) int { return cmp.Compare(w.rank(a, number), w.rank(b, number)) }) {
		w.Fatalf("%s: not in the order of %v", c.text, number)
	}
	q.Limit = 1 + w.IntN(20)
	if first, result := w.search(q); result.Total != len(want) || !slices.Equal(first, all[:min(q.Limit, len(all))]) {
		w.Fatalf("%s by %v or scorer %d: the first are %v, but of all they are %v", c.text, q.Order, q.Scorer, first, all[:min(q.Limit, len(all))])
	}
}

func (w *world) rank(key string, by SortKey) float64 {
	switch numbers := w.docs[key].numbers; {
	case len(numbers) == 0:
		return math.Inf(1)
	case by.Descending:
		return -numbers[0]
	default:
		return numbers[0]
	}
}

// validate checks that the keys, the places and the segments agree.
func (w *world) validate() {
	s, alive, length := w.store, 0, uint64(0)
	for _, seg := range s.segments {
		before := alive
		for doc := range seg.live.each {
			if found, at := s.locate(seg.keys.at(int(doc))); found != seg || at != doc {
				w.Fatalf("%s is not where its key leads", seg.keys.at(int(doc)))
			}
			alive, length = alive+1, length+uint64(seg.lengths.at(doc))
		}
		if alive-before != seg.alive || !slices.IsSortedFunc(seg.words.sorted, func(a, b uint32) int {
			return bytes.Compare(seg.words.terms.at(int(a)), seg.words.terms.at(int(b)))
		}) {
			w.Fatal("a segment is miscounted or out of order")
		}
	}
	if alive != len(w.docs) || alive != s.docs || alive+len(s.free) != len(s.places) || length != s.totalLength {
		w.Fatalf("%d documents are alive, the store counts %d and there should be %d", alive, s.docs, len(w.docs))
	}
}

func newWorld(t *testing.T, keys int) *world {
	w := &world{T: t, Rand: rand.New(rand.NewPCG(*seed, 0)), def: define(t, plainSchema), docs: map[string]*plain{}, keys: keys}
	w.store, w.analyzer.MinStem = NewStore(w.def, new(tallyMeter)), 4
	return w
}

func TestQueriesAgreeWithAScan(t *testing.T) {
	w, queries, rounds := newWorld(t, 7000**scale), 30, []int{40, 5000, 300, 6000, 2000, 10}
	if testing.Short() {
		queries, rounds = 6, []int{40, 800, 100, 600}
	}
	for round, writes := range rounds {
		w.write(writes * *scale)
		for pauses := 0; round%2 == 1 && w.store.Tidy(true, func() {
			if pauses++; pauses%50 == 0 && pauses < 2000 {
				w.write(1) // documents come and go during a merge
			}
		}); {
			w.validate()
		}
		w.validate()
		for range queries {
			w.compare(w.clause(w.IntN(4)))
		}
	}
}

func TestMemoryIsGivenBack(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes many documents")
	}
	w := newWorld(t, 3000)
	settled := func() int64 {
		for w.store.Tidy(true, func() {}) {
			continue
		}
		return w.store.Statistics().Bytes()
	}
	w.write(6000)
	first := settled()
	if w.write(20000); settled() > first*3/2 {
		t.Errorf("rewriting the documents has grown the index from %d bytes to %d", first, settled())
	}
	for _, key := range slices.Collect(maps.Keys(w.docs)) {
		w.store.Apply([]*Document{{Content: document.Content{Key: []byte(key)}, Gone: true}}, Stamp{})
	}
	if left := settled(); left > 4096 {
		t.Errorf("an empty index has %d bytes", left)
	}
}
