package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

const (
	productIndex = "FT.CREATE products ON HASH PREFIX 1 product: SCHEMA title TEXT body TEXT category TAG brand TAG price NUMERIC SORTABLE"
	// Each kind of query runs in batches that double, until one takes this much CPU time.
	queryTime = time.Second
)

// A searchQuery is a kind of query. Its text differs from step to step, and its matches stay about as many.
type searchQuery struct {
	name, format string
	// first is the least number for the format, which also gets that number plus width.
	first, choices, width int
	options               []string
}

func searchQueries() []searchQuery {
	return []searchQuery{
		{"rare tag", "@brand:{b%[1]d}", 0, 10_000, 0, nil},
		{"common tag", "@category:{c%[1]d}", 0, 20, 0, nil},
		{"sorted tag", "@category:{c%[1]d}", 0, 20, 0, []string{"SORTBY", "price", "DESC"}},
		{"narrow range", "@price:[%d %d]", 0, 90_000, 10, nil},
		{"wide range", "@price:[%d %d]", 0, 70_000, 30_000, nil},
		{"tag and range", "@category:{c7} @price:[%d %d]", 0, 90_000, 10_000, nil},
		{"rare word", "w%[1]d", 8000, 2000, 0, nil},
		{"common word", "w%[1]d", 10, 3, 0, nil},
		{"two words", "w10 w%[1]d", 280, 40, 0, nil},
		{"either word", "w%d|w%d", 200, 40, 100, nil},
		{"phrase", `"w5 w%[1]d"`, 10, 3, 0, nil},
		{"prefix", "w%[1]d*", 120, 10, 0, nil},
	}
}

func (q searchQuery) command(choice int) []string {
	text := fmt.Sprintf(q.format, q.first+choice, q.first+choice+q.width)
	return slices.Concat([]string{"FT.SEARCH", "products", text, "SCORER", "BM25STD", "DIALECT", "2"}, q.options)
}

// products has words out of 100,000 with Zipf's frequencies.
func products(n int) workload.Dataset {
	const grain = 1 << 30
	words := func(s *workload.Step, n int) string {
		var text []byte
		for range n {
			text = strconv.AppendInt(append(text, " w"...), int64(math.Pow(1e5, float64(s.Pick(grain))/grain)), 10)
		}
		return string(text[1:])
	}
	return workload.Dataset{Steps: n, Fill: func(s *workload.Step) {
		s.Do("HSET", workload.Name("product:", s.Index), "title", words(s, 4), "body", words(s, 16),
			"category", "c"+strconv.Itoa(s.Pick(20)), "brand", "b"+strconv.Itoa(s.Pick(10_000)), "price", strconv.Itoa(s.Pick(100_000)))
	}}
}

func searchTrials(o options) []trial {
	if o.searchModule == "" {
		return nil
	}
	const set = "indexing and queries"
	metrics := []metric{{name: "µs per HSET", set: set}, {name: "resident MB", set: "resident size"}}
	for _, q := range searchQueries() {
		metrics = append(metrics, metric{name: q.name + ", µs", set: set}, metric{name: q.name + ", matches", noRatio: true})
	}
	return []trial{
		{id: "search/products", needs: "FT.SEARCH", module: o.searchModule, metrics: metrics,
			measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
				return measureSearch(ctx, server, o.scaled(1_000_000))
			}},
		{id: "search/uncovered", needs: "FT.SEARCH", module: o.searchModule,
			metrics: []metric{{name: "ns per SET, no index"}, {name: "ns per HSET, no index"}, {name: "ns per SET, with one"}, {name: "ns per HSET, with one"}},
			measure: func(_ context.Context, _ *bench, server *process.Server) ([]float64, error) {
				return measureUncovered(server, o.scaled(3_000_000))
			}},
	}
}

func doAll(server *process.Server, commands ...string) (err error) {
	for i := 0; i < len(commands) && err == nil; i++ {
		_, err = server.Do(strings.Fields(commands[i])...)
	}
	return err
}

func measureSearch(ctx context.Context, server *process.Server, documents int) ([]float64, error) {
	if err := doAll(server, "FT.CONFIG SET TIMEOUT 0", "FT.CONFIG SET MAXPREFIXEXPANSIONS 50000", productIndex); err != nil {
		return nil, err
	}
	// What a server puts off until the writes have ended counts too.
	before, err := server.CPU()
	if err == nil {
		err = server.Load(products(documents))
	}
	if err != nil {
		return nil, err
	}
	resident, err := settledRSS(ctx, server, 2*settleTime)
	if err != nil {
		return nil, err
	}
	after, err := server.CPU()
	values := []float64{float64((after - before).Microseconds()) / float64(documents), resident / megabyte}
	for _, q := range searchQueries() {
		var micros, matches float64
		if err == nil {
			micros, matches, err = measureQuery(server, q)
		}
		values = append(values, micros, matches)
	}
	return values, err
}

func measureQuery(server *process.Server, q searchQuery) (micros, matches float64, _ error) {
	reply, err := server.Do(append(q.command(0), "LIMIT", "0", "0")...)
	if err != nil {
		return 0, 0, err
	}
	if matches, err = strconv.ParseFloat(strings.TrimSpace(reply[strings.LastIndex(reply, ":")+1:]), 64); err != nil {
		return 0, 0, fmt.Errorf("%s has no total: %w", q.name, err)
	}
	for steps := 4; err == nil && micros*float64(steps/2) < float64(queryTime.Microseconds())/2; steps *= 2 {
		micros, err = microsPerStep(server, workload.Dataset{Steps: steps, Fill: func(s *workload.Step) { s.Do(q.command(s.Pick(q.choices))...) }})
	}
	return micros, matches, err
}

func measureUncovered(server *process.Server, steps int) (values []float64, _ error) {
	const keys = 1000
	writes := []workload.Dataset{
		{Steps: steps, Fill: func(s *workload.Step) { s.Do("SET", s.Key("string:", keys), "value") }},
		{Steps: steps, Fill: func(s *workload.Step) { s.Do("HSET", s.Key("session:", keys), "title", "value") }},
	}
	for _, preparation := range []string{"PING", productIndex} {
		if err := doAll(server, preparation); err != nil {
			return nil, err
		}
		for _, data := range writes {
			micros, err := microsPerStep(server, data)
			if err != nil {
				return nil, err
			}
			values = append(values, 1000*micros)
		}
	}
	return values, nil
}
