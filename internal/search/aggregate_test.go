package search_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// spaced splits a command whose arguments have "·" for a space.
func spaced(command string) []string {
	args := strings.Fields(command)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "·", " ")
	}
	return args
}

// converse compares whole replies. An empty one stands for any but an error.
func converse(t testing.TB, c sorreltest.Client, commandsAndReplies ...string) {
	t.Helper()
	for i := 0; i < len(commandsAndReplies); i += 2 {
		args := spaced(commandsAndReplies[i])
		got, err := c.Do(args...)
		if want := commandsAndReplies[i+1]; err != nil || want != "" && got.String() != want || want == "" && got.String()[0] == '-' {
			t.Errorf("%s:\n got %s, %v\nwant %s", commandsAndReplies[i], got, err, want)
		}
	}
}

func stockShop(t testing.TB, addr string) sorreltest.Client {
	c := sorreltest.Connect(t, addr)
	converse(t, c,
		"FT.CREATE shop SCHEMA name TEXT color TAG SORTABLE price NUMERIC", "",
		"HSET a:1 name Running·shoes color Red price 1.50 note new", "",
		"HSET a:2 name shoes·that·run·far color red price 4", "",
		"HSET b:3 name hat color blue price 9", "")
	return c
}

func TestAggregateReadsDocuments(t *testing.T) {
	t.Parallel()
	converse(t, stockShop(t, sorreltest.Start(t).Addr),
		"FT.AGGREGATE shop * GROUPBY 1 @color REDUCE SUM 1 @price AS sum", `[:2, ["color", "red", "sum", "5.5"], ["color", "blue", "sum", "9"]]`,
		"FT.AGGREGATE shop shoes LOAD 4 __key color note price LIMIT 0 1", `[:2, ["__key", "a:1", "color", "Red", "note", "new", "price", "1.5"]]`,
		"FT.AGGREGATE shop hat LOAD * APPLY @price*$n AS total PARAMS 2 n 2", `[:1, ["price", "9", "total", "18", "name", "hat", "color", "blue"]]`,
		"FT.AGGREGATE shop hat|far ADDSCORES SCORER DOCSCORE APPLY matched_terms() AS m", `[:2, ["__score", "1", "m", ["far"]], ["__score", "1", "m", ["hat"]]]`,
		"FT.AGGREGATE shop * SORTBY 2 @color DESC MAX 2 LOAD 1 __key", `[:3, ["color", "red", "__key", "a:2"], ["color", "red", "__key", "a:1"]]`,
		"FT.AGGREGATE shop * FILTER 1 SORTBY 2 @color DESC MAX 2 LOAD 1 __key", `[:3, ["color", "red", "__key", "a:2"], ["color", "red", "__key", "a:1"]]`,
		"FT.AGGREGATE shop * SORTBY 1 @price MAX 2 GROUPBY 0 REDUCE SUM 1 @price AS sum", `[:1, ["sum", "5.5"]]`,
		"FT.CREATE docs ON JSON SCHEMA $.n AS n NUMERIC $.t[*] AS t TAG", "",
		`JSON.SET j $ {"n":2,"t":["x","y"],"ok":true,"o":{}}`, "",
		"FT.AGGREGATE docs * LOAD 6 n t $.ok AS ok $.o APPLY @n+@ok AS m", `[:1, ["n", "2", "t", "x", "ok", "1", "$.o", "{}", "m", "3"]]`,
		"FT.AGGREGATE docs * LOAD 1 t APPLY upper(@t) AS u DIALECT 3", `[:1, ["t", "[\"x\",\"y\"]", "u", "X"]]`,
		"HELLO 3", "",
		"FT.AGGREGATE shop * SORTBY 2 @price DESC MAX 1",
		`{+attributes: [], +format: +STRING, +results: [{+extra_attributes: {"price": "9"}, +values: []}], +total_results: :3, +warning: []}`,
	)
}

func TestProfileCountsTheRowsOfEachStep(t *testing.T) {
	t.Parallel()
	c := stockShop(t, sorreltest.Start(t).Addr)
	c.Expect("FT.PROFILE shop AGGREGATE QUERY * FILTER @price>2 GROUPBY 0", `.*Loader.*:3\].*Filter.*:2\].*Grouper.*:1\].*`)
}

func TestCursors(t *testing.T) {
	t.Parallel()
	var clock sorreltest.Clock
	addr := sorreltest.StartWith(t, server.Options{Clock: clock.Now}, "--search-index-cursor-limit", "2").Addr
	c, limited := stockShop(t, addr), sorreltest.Connect(t, addr)
	open := func(c sorreltest.Client, options string) string {
		reply := c.Ask("FT.AGGREGATE shop * LOAD 1 __key WITHCURSOR COUNT 1 " + options).String()
		return strings.TrimSuffix(reply[strings.LastIndex(reply, ":")+1:], "]")
	}
	converse(t, c, "ACL SETUSER u on nopass ~a:* +@all", "")
	converse(t, limited, "AUTH u x", "")
	all, own := open(c, ""), open(limited, "")
	converse(t, limited, "FT.CURSOR READ shop "+all, "-Cursor not found, id: "+all, "FT.CURSOR READ shop "+own+" COUNT 5", `[[:2, ["__key", "a:2"]], :0]`)
	own = open(limited, "")
	converse(t, c,
		"FT.AGGREGATE shop * WITHCURSOR COUNT 1", "-INDEX_CURSOR_LIMIT of 2 has been reached for an index",
		"ACL SETUSER u resetkeys ~a:1", "", "DEL a:2", "",
		"FT.CURSOR READ shop "+all, `[[:3, ["__key", "a:2"]], :`+all+`]`,
		"FT.CURSOR DEL shop "+all, "+OK", "FT.CURSOR DEL shop "+all, "-Cursor does not exist")
	converse(t, limited, "FT.CURSOR READ shop "+own, "-Cursor not found, id: "+own)

	brief := open(c, "MAXIDLE 1000")
	clock.Advance(2 * time.Second)
	converse(t, c, "FT.CURSOR READ shop "+brief, "-Cursor not found, id: "+brief)
	clock.Advance(time.Hour)
	sorreltest.Await(t, "idle cursors are closed", func() bool { return strings.Contains(c.Ask("FT.INFO shop").String(), "global_total, :0") })
}

func TestHighlighting(t *testing.T) {
	t.Parallel()
	converse(t, stockShop(t, sorreltest.Start(t).Addr),
		"FT.SEARCH shop run·sho* RETURN 3 name AS n HIGHLIGHT TAGS ( ) SORTBY price", `[:2, "a:1", ["n", "(Running) (shoes)"], "a:2", ["n", "(shoes) that (run) far"]]`,
		"FT.SEARCH shop shoes·-running·@color:{red} VERBATIM SUMMARIZE LEN 3 HIGHLIGHT", `[:1, "a:2", ["name", "<b>shoes</b> that... ", "color", "red", "price", "4"]]`,
		"FT.CREATE zh PREFIX 1 zh LANGUAGE chinese SCHEMA t TEXT", "", "HSET zh t 我喜欢编程", "",
		"FT.SEARCH zh 编程 HIGHLIGHT", `[:1, "zh", ["t", "\u6211\u559c\u6b22<b>\u7f16\u7a0b</b>"]]`,
	)
}

func TestSpelling(t *testing.T) {
	t.Parallel()
	addr := sorreltest.Start(t, "--enable-debug-command", "yes").Addr
	c := stockShop(t, addr)
	converse(t, c,
		"FT.SPELLCHECK shop shoos·hat·@color:{rad}", `[[+TERM, "shoos", [["0.6666666666666666", "shoes"]]]]`,
		"FT.DICTADD d cat car cat dog", ":3", "FT.DICTDEL d dog cow", ":1", "DEBUG RELOAD", "", "FT.DICTDUMP d", `["car", "cat"]`,
		"FT.SPELLCHECK shop cat TERMS EXCLUDE d", "[]", "FT.SPELLCHECK shop cat TERMS INCLUDE e", "-Dict does not exist: e",
		"FT.SPELLCHECK shop rat TERMS INCLUDE d", `[[+TERM, "rat", [["0.3333333333333333", "hat"], ["0", "cat"]]]]`,
		"ACL SETUSER u on nopass ~a:* +@all", "", "AUTH u x", "", "FT.SPELLCHECK shop rat", `[[+TERM, "rat", []]]`,
	)
	converse(t, sorreltest.Connect(t, addr), "FLUSHALL", "", "FT.DICTDUMP d", "[]")
}

func TestHybrid(t *testing.T) {
	t.Parallel()
	c := sorreltest.Connect(t, sorreltest.Start(t).Addr)
	converse(t, c, "FT.CREATE i SCHEMA t TEXT n NUMERIC v VECTOR FLAT 6 TYPE UINT8 DIM 1 DISTANCE_METRIC L2", "",
		"HSET a t red n 1 v d", "", "HSET b t red·shoes·here n 2 v a", "", "HSET c t blue n 3 v b", "")
	for options, want := range map[string]string{
		"KNN 2 K 2 COMBINE RRF 2 CONSTANT 1": `[["__key", "b", "__score", "0.833333333333"], ["__key", "a", "__score", "0.5"], ["__key", "c", "__score", "0.333333333333"]]`,

		"RANGE 2 RADIUS 1 YIELD_SCORE_AS s COMBINE LINEAR 6 ALPHA 0 BETA 2 YIELD_SCORE_AS f LOAD 1 @n": `[["s", "1", "f", "2", "n", "2"], ["s", "0.5", "f", "1", "n", "3"], ["f", "0", "n", "1"]]`,
		"KNN 2 K 1 FILTER @n:[3·3] COMBINE RRF 2 WINDOW 1 GROUPBY 0 REDUCE SUM 1 @n AS sum":            `[["sum", "4"]]`,
	} {
		args := spaced("FT.HYBRID i SEARCH red VSIM @v $v " + options + " PARAMS 2 v a")
		if got, err := c.Do(args...); err != nil || !strings.Contains(got.String(), "+results, "+want+", +warnings, []") {
			t.Errorf("%s:\n got %s, %v\nwant %s", options, got, err, want)
		}
	}
	converse(t, c,
		"FT.HYBRID i SEARCH red VSIM @t $v PARAMS 2 v a", "-Expected a VECTOR field `t`",
		"FT.HYBRID i SEARCH red VSIM @v $v KNN 0 PARAMS 2 v a", "-Missing required argument K",
		"FT.HYBRID i SEARCH red VSIM @v $w PARAMS 2 v a", "-No such parameter `w`")
	c.Expect("FT.HYBRID i SEARCH red VSIM @v $v PARAMS 2 v a WITHCURSOR", `\[\+SEARCH, :[1-9]\d*, \+VSIM, :[1-9]\d*\]`)
}

func FuzzPipelineCommands(f *testing.F) {
	f.Add("FT.HYBRID i SEARCH x YIELD_SCORE_AS s VSIM @v $v RANGE 2 RADIUS 9 FILTER 3 * POLICY ADHOC COMBINE LINEAR 2 WINDOW 3 LOAD * APPLY matched_terms() PARAMS 2 v a")
	f.Add("FT.AGGREGATE i *=>[KNN·1·@v·$v] LOAD 2 t v SORTBY 1 @__v_score WITHCURSOR PARAMS 2 v a DIALECT 2")
	f.Add("FT.SPELLCHECK i y|-z DISTANCE 2")
	c := sorreltest.Connect(f, sorreltest.Start(f, "--search-timeout", "100").Addr)
	converse(f, c, "FT.CREATE i SCHEMA t TEXT v VECTOR FLAT 6 TYPE UINT8 DIM 1 DISTANCE_METRIC L2", "", "HSET a t x v a", "")
	f.Fuzz(func(t *testing.T, command string) {
		args := spaced(command)
		if len(args) == 0 || args[0] != "FT.HYBRID" && args[0] != "FT.AGGREGATE" && args[0] != "FT.SPELLCHECK" {
			return
		}
		if _, err := c.Do(args...); err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkAggregate(b *testing.B) {
	const documents = 200_000
	c, rng := sorreltest.Connect(b, sorreltest.Start(b, "--search-timeout", "0").Addr), rand.New(rand.NewPCG(1, 2))
	converse(b, c, "FT.CREATE i SCHEMA g TAG SORTABLE u TAG n NUMERIC SORTABLE", "")
	var batch [][]string
	for i := range documents {
		if batch = append(batch, spaced(fmt.Sprint("HSET k", i, " g g", rng.IntN(50), " u u", rng.IntN(20_000), " n ", rng.IntN(1e6)))); len(batch) == 1000 {
			if _, err := c.Pipeline(batch...); err != nil {
				b.Fatal(err)
			}
			batch = batch[:0]
		}
	}
	for name, steps := range map[string]string{
		"group": "GROUPBY 1 @g REDUCE COUNT 0 REDUCE AVG 1 @n",
		"load":  "GROUPBY 1 @u REDUCE SUM 1 @n AS s SORTBY 2 @s DESC",
		"apply": "APPLY floor(@n/1000) AS b FILTER @b>100 GROUPBY 1 @b REDUCE COUNT_DISTINCT 1 @g LIMIT 0 1",
		"sort":  "SORTBY 2 @n DESC LOAD 1 u",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				converse(b, c, "FT.AGGREGATE i * "+steps, "")
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*documents), "ns/row")
		})
	}
}
