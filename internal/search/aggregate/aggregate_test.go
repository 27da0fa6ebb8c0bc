package aggregate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/expr"
)

type document map[string]expr.Value

// table is a source that counts the values which it gives.
type table struct {
	documents []document
	loaded    int
}

func (t *table) Len() int { return len(t.documents) }

func (t *table) Total() int { return len(t.documents) }

func (t *table) Loader(inputs []Input) (Loader, error) {
	return func(i int, row []expr.Value) (bool, error) {
		for _, in := range inputs {
			if t.loaded++; in.Origin == Key {
				row[in.Slot] = expr.String("k" + strconv.Itoa(i))
			} else {
				row[in.Slot] = t.documents[i][in.Name]
			}
		}
		return true, nil
	}, nil
}

func fruit() *table {
	n, s := expr.Number, expr.String
	return &table{documents: []document{
		{"name": s("apple"), "color": s("red"), "n": n(4), "tags": s("a,b")},
		{"name": s("lemon"), "color": s("yellow"), "n": n(2), "tags": s("b")},
		{"name": s("cherry"), "color": s("red"), "n": n(10), "tags": s("")},
		{"name": s("berry"), "color": s("red"), "n": n(4), "tags": s("b,c")},
		{"name": s("stone"), "tags": s("c")},
	}}
}

func options() Options {
	return Options{Interrupted: func() error { return nil }, Affords: func(int64) bool { return true }, MaxRows: 1 << 20, Rand: rand.New(rand.NewPCG(1, 2))}
}

func runClauses(source Source, clauses string, o Options) (*Result, error) {
	var r Request
	p := engine.ParseArgs(bytes.Fields([]byte(clauses)))
	for r.Clause(&p) {
		continue
	}
	if err := p.End(); err != nil {
		return nil, err
	}
	plan, err := Compile(&r, Schema{Attribute: func(name string) (bool, bool) { return name != "unknown", false }})
	if err != nil {
		return nil, err
	}
	return plan.Run(source, o)
}

// rendered gives the total, then the strings of each row.
func rendered(res *Result) string {
	lines := []string{strconv.Itoa(res.Total)}
	for res.Len() > 0 {
		var w resp.Writer
		res.WriteRow(&w)
		words := strings.Fields(strings.ReplaceAll(string(w.Buf), "$-1", "null"))
		lines = append(lines, strings.Join(slices.DeleteFunc(words, func(s string) bool { return s[0] == '$' || s[0] == '*' }), " "))
	}
	return strings.Join(lines, "; ")
}

func TestPipelines(t *testing.T) {
	const red = "FILTER exists(@color)&&@color=='red' GROUPBY 0 REDUCE "
	for clauses, want := range map[string]string{
		"LOAD 4 @name AS it __key LIMIT 1 2":                       "5; it lemon __key k1; it cherry __key k2",
		"SORTBY 4 @n DESC @name ASC":                               "5; n 10 name cherry; n 4 name apple; n 4 name berry; n 2 name lemon; name stone",
		"LIMIT 1 1 SORTBY 1 @n":                                    "5; n 4",
		"SORTBY 1 @name MAX 1 APPLY upper(@name) AS name":          "5; name APPLE",
		"FILTER exists(@n) LIMIT 0 1 WITHCOUNT":                    "4; n 4",
		"GROUPBY 1 @color LIMIT 0 0":                               "3",
		"GROUPBY 1 @color REDUCE SUM 1 @n":                         "3; color red __generated_aliassumn 18; color yellow __generated_aliassumn 2; color null __generated_aliassumn 0",
		"APPLY split(@tags) AS t GROUPBY 1 @t REDUCE COUNT 0 AS c": "4; t a c 1; t b c 3; t null c 1; t c c 2",
		"LIMIT 0 2 GROUPBY 1 @color GROUPBY 0 REDUCE COUNT 0 AS c": "1; c 2",

		red + "AVG 1 @n AS a REDUCE MIN 1 @n AS lo REDUCE MAX 1 @n AS hi REDUCE STDDEV 1 @n AS s": "1; a 6 lo 4 hi 10 s 3.46410161514",
		red + "QUANTILE 2 @n 0.5 AS m REDUCE QUANTILE 2 @n 1 AS top REDUCE TOLIST 1 @n AS l":      "1; m 4 top 10 l 4 10",
		red + "COUNT_DISTINCT 1 @n AS d REDUCE COUNT_DISTINCTISH 1 @name AS e":                    "1; d 2 e 3",
		red + "FIRST_VALUE 1 @name AS f REDUCE FIRST_VALUE 4 @name BY @n DESC AS g":               "1; f apple g cherry",
		red + "RANDOM_SAMPLE 2 @color 2 AS s":                                                     "1; s red red",
		red + "COLLECT 11 FIELDS 2 @name @origin SORTBY 2 @n DESC LIMIT 0 1 AS c":                 "1; c name cherry",
		red + "COLLECT 7 FIELDS 1 @n DISTINCT SORTBY 1 @n AS c":                                   "1; c n 4 n 10",
	} {
		if res, err := runClauses(fruit(), clauses, options()); err != nil {
			t.Errorf("%s: %v", clauses, err)
		} else if got := rendered(res); got != want {
			t.Errorf("%s:\n got %s\nwant %s", clauses, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for clauses, want := range map[string]string{
		"LOAD 2 @a": "none provided", "LOAD x": "Could not convert", "GROUPBY 1 color": "Did you mean", "GROUPBY 1 @unknown": "No such property",
		"GROUPBY 0 LOAD 1 @n": "cannot be applied", "GROUPBY 1 @color SORTBY 1 @n": "not loaded", "GROUPBY 2 @n @n": "more than once",
		"GROUPBY 0 REDUCE NONE 0": "No such reducer", "GROUPBY 0 REDUCE SUM 0": "Missing arguments", "GROUPBY 0 REDUCE SUM 2 @n @n": "Unknown argument",
		"GROUPBY 0 REDUCE QUANTILE 2 @n 2": "between", "SORTBY 2 @n UP": "MISSING ASC", "SORTBY 1 @n SORTBY 1 @n": "Multiple", "LIMIT 0 -1": "numeric",
		"LIMIT 0 9999999": "exceeds", "APPLY @n+1 AS m": "EXISTS", "FILTER 1+": "offset 2", strings.Repeat("FILTER 1 ", MaxSteps+1): "steps",
	} {
		if _, err := runClauses(fruit(), clauses, options()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want an error with %q", clauses, err, want)
		}
	}
}

func numbered(n int, rng *rand.Rand) *table {
	t := &table{}
	for i := range n {
		t.documents = append(t.documents, document{"i": expr.Number(float64(i)), "n": expr.Number(float64(rng.IntN(50)))})
	}
	return t
}

func TestSortingAgainstFullSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		source, offset, count := numbered(rng.IntN(200), rng), rng.IntN(20), rng.IntN(20)
		sorted := slices.SortedStableFunc(slices.Values(source.documents), func(a, b document) int { return expr.Compare(a["n"], b["n"]) })
		want, page := strconv.Itoa(len(sorted)), sorted[min(offset, len(sorted)):min(offset+count, len(sorted))]
		for _, d := range page {
			want += "; i " + d["i"].Text() + " n " + d["n"].Text()
		}
		res, err := runClauses(source, fmt.Sprint("LOAD 1 @i SORTBY 1 @n LIMIT ", offset, " ", count), options())
		if err != nil || rendered(res) != want {
			t.Fatalf("%d rows from %d: got %v, want %s", count, offset, err, want)
		}
		if source.loaded != len(sorted)+len(page) {
			t.Fatalf("%d values are loaded for %d rows of %d", source.loaded, len(page), len(sorted))
		}
	}
}

func TestEstimateOfManyDistinctValues(t *testing.T) {
	const n = 20_000
	res, err := runClauses(numbered(n, options().Rand), "GROUPBY 0 REDUCE COUNT_DISTINCTISH 1 @i", options())
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := res.values[0].Float(); math.Abs(got-n) > n/10 {
		t.Errorf("got %v, want about %d", got, n)
	}
}

func TestLimitsEndARun(t *testing.T) {
	errLate := errors.New("late")
	late, poor, few := options(), options(), options()
	late.Interrupted, poor.Affords, few.MaxRows = func() error { return errLate }, func(int64) bool { return false }, 2
	explosion := "APPLY split('0,1,2,3,4,5,6,7,8,9')"
	groups := " GROUPBY 9"
	var applies string
	for i := range 9 {
		applies, groups = applies+fmt.Sprint(explosion, " AS l", i, " "), groups+fmt.Sprint(" @l", i)
	}
	for want, o := range map[string]Options{"late": late, "memory": poor, "maximum": few} {
		clauses := cmp.Or(map[string]string{"maximum": "LOAD 1 @n"}[want], applies+groups)
		if _, err := runClauses(fruit(), clauses, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestWhatAReplyRepeatsCountsAsMemory(t *testing.T) {
	nested := "APPLY 1 AS l" + strings.Repeat(" GROUPBY 0 REDUCE COLLECT 1002 FIELDS 1000"+strings.Repeat(" @l", 1000)+" AS l", 8)
	for _, clauses := range []string{nested, "APPLY 1 AS " + strings.Repeat("n", 1<<20)} {
		if _, err := runClauses(numbered(2000, options().Rand), "LIMIT 0 "+strconv.Itoa(min(len(clauses)/500, 2000))+" "+clauses, options()); !errors.Is(err, errMemory) {
			t.Errorf("%.50s: got %v", clauses, err)
		}
	}
}

func FuzzClauses(f *testing.F) {
	f.Add("LOAD * APPLY split(@tags) AS t GROUPBY 1 @t REDUCE COLLECT 5 FIELDS * SORTBY 1 @n REDUCE FIRST_VALUE 3 @n BY @name SORTBY 2 @t DESC MAX 2 FILTER @t LIMIT 0 1 WITHCURSOR COUNT 1")
	f.Fuzz(func(t *testing.T, clauses string) {
		o := options()
		o.Profile, o.Affords = true, func(int64) bool { return false }
		if res, err := runClauses(fruit(), clauses, o); err == nil {
			if res.Write(&resp.Writer{RESP3: true}, math.MaxInt); len(res.values) != 0 {
				t.Fatalf("%d values belong to no row", len(res.values))
			}
		}
	})
}
