package query

import (
	"bytes"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/search/schema"
)

func options(t testing.TB, dialect int) Options {
	d, err := schema.Parse(bytes.Fields([]byte("SCHEMA t TEXT u TEXT NOSTEM g TAG INDEXMISSING n NUMERIC l GEO s GEOSHAPE FLAT " +
		"v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2")))
	if err != nil {
		t.Fatal(err)
	}
	return Options{Schema: d, Dialect: dialect, Params: map[string][]byte{"p": []byte("A-b"), "k": []byte("3"), "w": []byte("POINT(1 1)")}}
}

var examples = []struct {
	dialect    int
	text, want string
}{
	{1, `x y | z w`, `UNION { INTERSECT { x y } INTERSECT { z w } }`},
	{1, `x y | "z" w`, `INTERSECT { UNION { INTERSECT { x y } z } w }`},
	{2, `x y | "z" w`, `UNION { INTERSECT { x y } INTERSECT { EXACT { z } w } }`},
	{1, `-x y`, `NOT{ INTERSECT { x y } }`},
	{2, `-x y`, `INTERSECT { NOT{ x } y }`},
	{1, `@t:x y @u:z`, `INTERSECT { @t:INTERSECT { @t:x @t:y } @u:z }`},
	{2, `@t|u:x the Y`, `INTERSECT { @t|u:x y }`},
	{2, `xx* *yy *zz* %w% w'x?'`, `INTERSECT { PREFIX{xx*} SUFFIX{*yy} INFIX{*zz*} FUZZY{w} WILDCARD{x?} }`},
	{2, `@g:{ Red   car | x\-y | $p | "q|r" }`, `TAG:@g { red car x-y a-b q|r }`},
	{2, `@n:[(1 -$k] @n!=2`, `INTERSECT { NUMERIC {1.000000 < @n <= -3.000000} NOT{ NUMERIC {2.000000 <= @n <= 2.000000} } }`},
	{2, `@l:[1 2 3 KM] | ismissing(@g)`, `UNION { GEO l:{1.000000,2.000000 --> 3.000000 km} ISMISSING{g} }`},
	{3, `@s:[within $w]`, `GEOSHAPE{2 POINT(1 1)}`},
	{2, `(x y)=>{$weight: 2; $slop: 1}`, `INTERSECT { x y } => { $weight: 2; $slop: 1; $inorder: false; }`},
	{2, `~x=>[KNN $k @v $p EF_RUNTIME 5 AS d]`,
		"VECTOR { OPTIONAL{ x } } => {K=3 nearest vectors to `$p` in vector index associated with field @v, EF_RUNTIME = 5, yields distance as `d`}"},
	{2, `the`, `<empty>`},
	{2, `x (y`, `Syntax error at offset 4 near y`},
	{2, `x @zz:y`, `Unknown field at offset 2 near zz`},
	{2, `@t:{x}`, `Expected a TAG field at offset 0 near t`},
	{2, `$q`, "No such parameter `q`"},
	{1, `*=>[KNN 1 @v $p]`, `Syntax error at offset 1 near`},
	{2, strings.Repeat("(", 1e5), string(errTooDeep)},
	{1, strings.Repeat("-", 1e5), string(errTooDeep)},
	{2, strings.Repeat("x ", MaxClauses-1) + "ismissing(@g)", `The query has more than 65536 clauses`},
	{1, strings.Repeat(`x=>{$weight:2}|y "z" `, 2) + strings.Repeat("x ", MaxClauses), `The query has more than 65536 clauses`},
}

func TestUsesOfParametersAreBounded(t *testing.T) {
	opts := options(t, 2)
	opts.Params["p"] = make([]byte, 1<<20)
	for uses, fits := range map[int]bool{64: true, 65: false} {
		if _, err := Parse(strings.Repeat("@v:[VECTOR_RANGE 1 $p] ", uses), opts); (err == nil) != fits {
			t.Errorf("%d uses give %v", uses, err)
		}
	}
}

func TestParse(t *testing.T) {
	for _, example := range examples {
		opts := options(t, example.dialect)
		root, err := Parse(example.text, opts)
		got := Explain(root, opts.Schema)
		if err != nil {
			got = err.Error()
		}
		if got = strings.Join(strings.Fields(got), " "); got != example.want {
			t.Errorf("%.60s in dialect %d:\n got %.200s\nwant %s", example.text, example.dialect, got, example.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, example := range examples {
		f.Add(example.text[:min(len(example.text), 100)], example.dialect == 1)
	}
	opts := options(f, 2)
	f.Fuzz(func(t *testing.T, text string, legacy bool) {
		opts := opts
		if legacy {
			opts.Dialect = 1
		}
		root, err := Parse(text, opts)
		if err == nil && (&Expansion{Schema: opts.Schema}).Expand(root) == nil && !strings.HasSuffix(Explain(root, opts.Schema), "\n") {
			t.Error("the explanation is cut short")
		}
	})
}
