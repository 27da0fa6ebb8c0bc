package index

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/search/query"
)

var benchDocs = flag.Int("docs", 1_000_000, "the documents in the benchmark of queries")

// products makes documents of 20 words out of 100,000 with Zipf's frequencies, two tags and a number.
func products(n int) []Document {
	rng := rand.New(rand.NewPCG(1, 1))
	word := func() string { return "w" + strconv.Itoa(int(math.Pow(1e5, rng.Float64()))) }
	docs := make([]Document, n)
	for i := range docs {
		p := plain{
			title: several(4, word), body: several(16, word), numbers: []float64{float64(rng.IntN(100_000))},
			tags: []string{"c" + strconv.Itoa(rng.IntN(20)), "b" + strconv.Itoa(rng.IntN(10_000))},
		}
		p.fill(&docs[i])
	}
	return docs
}

// load indexes documents for as long as more says, and merges as a busy server does.
func load(b *testing.B, more func(done int) bool) *Store {
	def := define(b, "SCHEMA title TEXT body TEXT tag TAG n NUMERIC")
	s, a, docs := NewStore(def, new(tallyMeter)), &Analyzer{MinStem: 4}, products(50_000)
	var d Document
	for i := 0; more(i); i++ {
		d.Key, d.Score, d.Fields = fmt.Appendf(d.Key[:0], "product:%d", i), 1, docs[i%len(docs)].Fields
		if s.Analyze(a, def, &d); s.Apply([]*Document{&d}, Stamp{}) {
			s.Tidy(false, func() {})
		}
	}
	return s
}

func BenchmarkIndexing(b *testing.B) {
	stats := load(b, func(int) bool { return b.Loop() }).Statistics()
	b.ReportMetric(float64(stats.Bytes())/float64(stats.Docs), "B/doc")
}

func BenchmarkQueries(b *testing.B) {
	s := load(b, func(done int) bool { return done < *benchDocs })
	for s.Tidy(true, func() {}) {
		continue
	}
	var searcher Searcher
	run := func(name, text string, order ...SortKey) {
		b.Run(name, func(b *testing.B) {
			root, err := query.Parse(text, query.Options{Schema: s.schema, Dialect: 2})
			for err == nil && b.Loop() {
				_, err = searcher.Search(s, &Query{Root: root, Limit: 10, Order: order, MaxExpansions: 50_000})
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
	run("rare tag", "@tag:{b77}")
	run("common tag", "@tag:{c7}")
	run("narrow range", "@n:[500 510]")
	run("wide range", "@n:[0 30000]")
	run("tag and range", "@tag:{c7} @n:[0 10000]")
	run("sorted tag", "@tag:{c7}", SortKey{Field: s.schema.Field("n"), Descending: true})
	run("rare word", "w9000")
	run("common word", "w10")
	run("two words", "w10 w300")
	run("either word", "w200 | w300")
	run("phrase", `"w5 w10"`)
	run("prefix", "w123*")
}
