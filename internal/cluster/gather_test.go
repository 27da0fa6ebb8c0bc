package cluster_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/clustertest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// twins are a cluster and one server that have the same data. Their commands have "|" between arguments.
type twins struct {
	*clustertest.Cluster
	t      *testing.T
	single sorreltest.Client
	rng    *rand.Rand
}

func (w *twins) do(c sorreltest.Client, command string) client.Reply {
	w.t.Helper()
	args := strings.Split(command, "|")
	for i, arg := range args {
		if x, y, ok := strings.Cut(arg, "·"); ok {
			a, _ := strconv.ParseFloat(x, 32)
			b, _ := strconv.ParseFloat(y, 32)
			args[i] = string(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(a))), math.Float32bits(float32(b))))
		}
	}
	reply, err := c.Do(args...)
	if err != nil {
		w.t.Fatal(err)
	}
	if n := len(reply.Elems); args[0] == "FT.HYBRID" && n > 2 {
		reply.Elems = reply.Elems[:n-2] // the time that it took
	}
	return reply
}

// same sends a command to the server and to a node, and wants the same reply, which is no error.
func (w *twins) same(c sorreltest.Client, command string) {
	w.t.Helper()
	want, got := w.do(w.single, command), w.do(c, command)
	// A slow machine may take longer over a move than a query waits.
	for tries := 0; strings.HasPrefix(got.Text, "TRYAGAIN") && tries < 5; tries++ {
		got = w.do(c, command)
	}
	if want.IsError() || got.String() != want.String() {
		w.t.Fatalf("%s:\n got %.1500s\nwant %.1500s", command, got, want)
	}
}

func (w *twins) words(n int) string {
	var all []string
	for range n {
		all = append(all, []string{"red", "green", "running", "runs", "shoe", "shoes", "hat", "blue"}[w.rng.IntN(1+w.rng.IntN(8))])
	}
	return strings.Join(all, " ")
}

func startTwins(t *testing.T, opts clustertest.Options) *twins {
	t.Parallel()
	w := &twins{clustertest.Start(t, opts), t, sorreltest.Connect(t, sorreltest.Start(t).Addr), rand.New(rand.NewPCG(7, 7))}
	for i, command := range []string{
		"FT.CREATE|ix|PREFIX|1|d:|SCORE_FIELD|s|SCHEMA|t|TEXT|g|TAG|n|NUMERIC|u|TEXT|v|VECTOR|FLAT|6|TYPE|FLOAT32|DIM|2|DISTANCE_METRIC|L2",
		"FT.ALTER|ix|SCHEMA|ADD|m|NUMERIC", "FT.ALIASADD|nick|ix", "FT.SYNUPDATE|ix|heads|hat|cap", "FT.DICTADD|dict|rod|bleu",
	} {
		w.same(w.Nodes[i%opts.Shards].Client, command)
	}
	// No two documents tie, since their order would then depend on where they are.
	for i, n := range w.rng.Perm(150) {
		key := "d:" + strconv.Itoa(i)
		w.same(w.Owner(key).Client, fmt.Sprintf("HSET|%s|t|%s|g|g%d|n|%d|u|u%03d|s|%f|m|%d|v|%f·%f",
			key, w.words(2+i%7), w.rng.IntN(5), n, n*7%150, w.rng.Float64(), n%10, w.rng.Float64(), w.rng.Float64()))
		key = "s:" + strconv.Itoa(i%30)
		w.same(w.Owner(key).Client, fmt.Sprintf("TS.ADD|%s|%d|%f|LABELS|all|yes|room|r%d", key, i/30*10+w.rng.IntN(3), w.rng.NormFloat64(), i%30%4))
	}
	w.same(w.Owner("d:x").Client, "HSET|d:x|t|unique|n|nonsense")
	return w
}

func (w *twins) queries() []string {
	point := fmt.Sprintf("|PARAMS|2|p|%f·%f", w.rng.Float64(), w.rng.Float64())
	page := fmt.Sprintf("|LIMIT|%d|%d", w.rng.IntN(12), 1+w.rng.IntN(12))
	return []string{
		"FT.SEARCH|ix|" + w.words(2) + "|WITHSCORES|HIGHLIGHT" + page,
		"FT.SEARCH|nick|cap|WITHSCORES|EXPLAINSCORE|NOCONTENT",
		"FT.SEARCH|ix|sho*|WITHSCORES|NOCONTENT|SCORER|BM25STD.NORM" + page,
		"FT.SEARCH|ix|*|WITHSCORES|RETURN|1|n" + page,
		"FT.SEARCH|ix|@g:{g1}|LIMIT|0|0",
		"FT.SEARCH|ix|@n:[20 120]|SORTBY|m|SORTBY|n|DESC|WITHSORTKEYS|WITHSCORES" + page,
		"FT.SEARCH|ix|-hat|SORTBY|u|DESC|RETURN|1|u" + page,
		"FT.SEARCH|ix|*=>[KNN 15 @v $p AS d]|SORTBY|d|RETURN|1|d|DIALECT|2" + page + point,
		"FT.SEARCH|ix|red=>[KNN 15 @v $p]|SORTBY|n|NOCONTENT|DIALECT|2" + page + point,
		"FT.SEARCH|ix|@g:{g2}=>[KNN 9 @v $p]|NOCONTENT|DIALECT|2" + point,
		"FT.AGGREGATE|ix|*|GROUPBY|1|@g|REDUCE|COUNT|0|REDUCE|AVG|1|@n|REDUCE|QUANTILE|2|@n|0.5|REDUCE|COUNT_DISTINCT|1|@m|SORTBY|1|@g",
		"FT.AGGREGATE|ix|green|ADDSCORES|LOAD|*|SORTBY|2|@n|DESC" + page,
		"FT.AGGREGATE|ix|shoe|LOAD|1|@__key|APPLY|matched_terms()|AS|terms|FILTER|@m>3|SORTBY|1|@u" + page,
		"FT.AGGREGATE|ix|*=>[KNN 20 @v $p AS d]|GROUPBY|0|REDUCE|MAX|1|@d|REDUCE|SUM|1|@n|DIALECT|2" + point,
		"FT.HYBRID|ix|SEARCH|blue|YIELD_SCORE_AS|a|VSIM|@v|$p|YIELD_SCORE_AS|b|COMBINE|LINEAR|2|WINDOW|8|LOAD|2|@__key|@u" + point,
		"FT.TAGVALS|ix|g", "FT.SPELLCHECK|ix|rad shoe blua|TERMS|INCLUDE|dict", "FT._LIST", "FT.SYNDUMP|ix",
		"TS.QUERYINDEX|all=yes|room!=r1", "TS.MGET|WITHLABELS|FILTER|room=(r0,r2)", "TS.MRANGE|-|+|AGGREGATION|avg|20|FILTER|all=yes",
		"TS.MREVRANGE|-|+|COUNT|4|WITHLABELS|FILTER|all=yes|GROUPBY|room|REDUCE|sum", "TS.MGET|FILTER|all=no",
	}
}

func (w *twins) compare(c sorreltest.Client) {
	w.t.Helper()
	for _, query := range w.queries() {
		w.same(c, query)
	}
}

func TestQueriesAnswerAsOneServer(t *testing.T) {
	w := startTwins(t, clustertest.Options{Shards: 3})
	c := w.Nodes[1].Client
	for _, n := range w.Nodes {
		w.compare(n.Client)
	}
	c.Expect("FT.INFO ix", `num_docs\W+150\b.*hash_indexing_failures\W+1\b`)
	c.Expect("FT.PROFILE ix SEARCH QUERY red", `(Iterators profile.*){3}Coordinator`)
	c.Expect("FT.SEARCH absent *", "No such index")
	c.Expect("FT.CREATE ix SCHEMA a TAG", "Index already exists")
	c.Expect("FT._ADOPT 9 9 x x", "only for the nodes")

	var rows int
	for reply := c.Ask("FT.AGGREGATE ix * LOAD 1 @n WITHCURSOR COUNT 40"); ; reply = c.Ask("FT.CURSOR READ ix " + reply.Elems[1].Text) {
		if rows += len(reply.Elems[0].Elems) - 1; reply.Elems[1].Text == "0" {
			break
		}
	}
	if rows != 150 {
		t.Errorf("the cursor has given %d rows", rows)
	}

	for _, command := range []string{"FT.SEARCH ix *", "TS.MGET FILTER all=yes", "FT.DROPINDEX ix"} {
		c.Expect("MULTI", "OK")
		c.Expect(command, "QUEUED")
		c.Expect("EXEC", "concerns all shards")
	}

	// Only the node that is asked knows the user.
	w.same(c, "ACL|SETUSER|some|on|nopass|+@all|~d:1*|(+ft.search %R~d:2*)|~s:1*")
	w.same(c, "AUTH|some|x")
	for _, query := range w.queries() {
		if !strings.HasPrefix(query, "TS.M") {
			w.same(c, query)
		}
	}
	c.Expect("TS.MGET FILTER all=yes", "NOPERM")
	w.same(c, "AUTH|default|x")

	w.single.Ask("HELLO 3")
	c.Ask("HELLO 3")
	w.compare(c)

	w.same(c, "FT.DROPINDEX|ix|DD")
	var keys int
	for _, n := range w.Nodes {
		n.Expect("FT.SEARCH nick *", "No such index")
		size, _ := strconv.Atoi(n.Ask("DBSIZE").Text)
		keys += size
	}
	if keys != 31 {
		t.Errorf("%d keys are left", keys)
	}
}

func TestQueriesAnswerWhileSlotsMove(t *testing.T) {
	w := startTwins(t, clustertest.Options{Shards: 2})
	late := w.Add()
	// The newcomer ends up with all slots, and so with the only definitions that count.
	for i, ranges := range []string{"0 3999", "8192 16383", "4000 8191"} {
		status := "CLUSTER MIGRATION STATUS ID " + late.Ask("CLUSTER MIGRATION IMPORT "+ranges).Text
		for done := false; !done; w.compare(w.Nodes[i/2*2].Client) {
			done = strings.Contains(late.Ask(status).String(), `"completed"`)
		}
	}
	spare := w.Add()
	w.compare(spare.Client)

	// A slot that moves key by key is on two nodes, and neither answers for it.
	late.Expect("CLUSTER SETSLOT 5 MIGRATING "+spare.ID, "OK")
	late.Expect("FT.SEARCH ix * TIMEOUT 50", "^-(TRYAGAIN|Timeout)")
	late.Expect("CLUSTER SETSLOT 5 STABLE", "OK")
	w.compare(late.Client)
}

func TestReplicasAnswerAndKeepDefinitions(t *testing.T) {
	w := startTwins(t, clustertest.Options{Shards: 2, Replicas: 1})
	w.AwaitInSync()
	heir := w.Nodes[2]
	w.compare(heir.Client)
	heir.Expect("CLUSTER FAILOVER", "OK")
	heir.AwaitReply("ROLE", "master")
	w.Settle()
	w.same(heir.Client, "FT.DICTDEL|dict|rod")
	w.compare(w.Nodes[1].Client)
}

func TestAMissingShardFailsAndCatchesUp(t *testing.T) {
	w := startTwins(t, clustertest.Options{Shards: 3, Args: []string{"--appendonly", "yes", "--cluster-require-full-coverage", "no"}})
	c, lost := w.Nodes[0].Client, w.Nodes[2]

	// A flush takes the shard's definitions, and it gets them back from the others.
	keys := lost.Ask("KEYS *").Elems
	lost.Expect("FLUSHALL", "OK")
	for _, key := range keys {
		w.single.Ask("DEL " + key.Text)
	}
	w.compare(lost.Client)

	lost.Stop()
	for _, command := range slices.Concat(w.queries(), []string{"FT.INFO|ix", "FT.CREATE|other|SCHEMA|a|TAG"}) {
		local := command == "FT._LIST" || command == "FT.SYNDUMP|ix"
		if reply := w.do(c, command); strings.HasPrefix(reply.Text, "CLUSTERDOWN") == local {
			t.Errorf("%s: %.300s", command, reply)
		}
	}
	lost.Start()
	lost.Expect("CONFIG RESETSTAT", "OK")
	w.Settle()
	w.Nodes[0].AwaitReply("FT.TAGVALS ix g", "g1")
	w.compare(c)
	if strings.Contains(lost.Ask("INFO commandstats").Text, "ft._adopt") {
		t.Error("the restart has lost the edition")
	}
}
