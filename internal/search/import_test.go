package search

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/rdb"
)

// moduleItems reads integers, numbers with a point, and strings.
func moduleItems(text string) (items []rdb.ModuleItem) {
	for word := range strings.FieldsSeq(text) {
		if n, err := strconv.ParseInt(word, 10, 64); err == nil {
			items = append(items, rdb.ModuleItem{Integer: n})
		} else if f, err := strconv.ParseFloat(word, 64); err == nil {
			items = append(items, rdb.ModuleItem{IsReal: true, Real: f})
		} else {
			items = append(items, rdb.ModuleItem{IsText: true, Text: word + "\x00"})
		}
	}
	return items
}

const savedByRedis = "1 a 859 5 tt 1 t 1 3 0 0 2.0 g 0 8 768 -1 7 ; s 0 32 0 -1 1 v 0 16 0 -1 56 2 1 0 1 7 1 0 1024 11 111 33 n 0 2 37 1 " +
	"HASH 2 p: q: 1 @n>1 0 1 sf 0 0.5 9 1 foo 1 boy 2 g1 g2 1000000 1 al"

func TestImport(t *testing.T) {
	const want = "ON HASH PREFIX 2 p: q: FILTER @n>1 SCORE_FIELD sf SCORE 0.5 LANGUAGE german STOPWORDS 1 foo TEMPORARY 1000 SCHEMA " +
		"t AS tt TEXT WEIGHT 2 NOSTEM SORTABLE g AS g TAG CASESENSITIVE SEPARATOR ; INDEXEMPTY INDEXMISSING s AS s GEOSHAPE SPHERICAL " +
		"v AS v VECTOR HNSW 12 TYPE FLOAT64 DIM 7 DISTANCE_METRIC IP M 11 EF_CONSTRUCTION 111 EF_RUNTIME 33 n AS n NUMERIC SORTABLE UNF NOINDEX"
	items := moduleItems(savedByRedis)
	data, err := importDefinitions(23, items)
	var saved []savedIndex
	if err != nil || json.Unmarshal(data, &saved) != nil {
		t.Fatal(err)
	}
	if x := saved[0]; string(bytes.Join(x.Args, []byte(" "))) != want || string(x.Aliases[0]) != "al" || len(x.Synonyms[0].Groups) != 2 {
		t.Errorf("got %q, %q and %q", x.Args, x.Aliases, x.Synonyms)
	}
	for n := range items {
		if _, err := importDefinitions(23, items[:n]); err == nil {
			t.Errorf("the first %d items pass for all", n)
		}
	}
}

func FuzzImport(f *testing.F) {
	f.Add(23, savedByRedis)
	f.Fuzz(func(t *testing.T, version int, text string) {
		if data, err := importDefinitions(version, moduleItems(text)); err == nil && data != nil && !json.Valid(data) {
			t.Errorf("got %q", data)
		}
	})
}
