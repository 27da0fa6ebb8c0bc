package search_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

func TestVectorTypesAndErrors(t *testing.T) {
	t.Parallel()
	c := sorreltest.Connect(t, sorreltest.Start(t).Addr)
	search := func(want string, args ...string) {
		t.Helper()
		if err := c.Send(slices.Concat([]string{"FT.SEARCH"}, args, []string{"DIALECT", "2"})...); err != nil {
			t.Fatal(err)
		}
		c.Hear(want)
	}
	// Each blob is the vector (3, 4).
	for typ, blob := range map[string]string{
		"FLOAT32": "\x00\x00\x40\x40\x00\x00\x80\x40", "FLOAT64": "\x00\x00\x00\x00\x00\x00\x08\x40\x00\x00\x00\x00\x00\x00\x10\x40",
		"FLOAT16": "\x00\x42\x00\x44", "BFLOAT16": "\x40\x40\x80\x40", "INT8": "\x03\x04", "UINT8": "\x03\x04",
	} {
		for metric, distance := range map[string]string{"L2": "2", "IP": "-23", "COSINE": `0\.0(4|3[6-9])\d*`} {
			c.Expect("FLUSHALL", "OK")
			c.Expect("FT.CREATE j ON JSON SCHEMA $.v[*] AS v VECTOR HNSW 6 DIM 2 TYPE "+typ+" DISTANCE_METRIC "+metric, "OK")
			c.Expect(`JSON.SET a $ {"v":[[0,1],[4,3]]}`, "OK")
			if metric == "COSINE" {
				c.Expect(`JSON.SET a $.v[0] [1,0]`, "OK")
			}
			c.Expect(`JSON.SET b $ {"v":[[1,2,3]]}`, "OK")
			search(`^\[:1, "a", \["d", "`+distance+`"\]\]$`, "j", "*=>[KNN 5 @v $q AS d]", "PARAMS", "2", "q", blob, "RETURN", "1", "d")
		}
	}
	c.Expect("FT.CREATE h SCHEMA t TAG v VECTOR HNSW 6 DIM 2 TYPE UINT8 DISTANCE_METRIC L2", "OK")
	c.Expect("HSET fits v ab t x", ":2")
	c.Expect("HSET long v abc t x", ":2")
	c.Expect("FT.INFO h", `num_docs, :1,.*hash_indexing_failures, :1,`)
	for query, want := range map[string]string{
		"*=>[KNN 0 @v $q]":                                              `^\[:0\]`,
		"*=>[KNN 1 @v $long]":                                           `blob size \(3\) does not match index's expected size \(2\)`,
		"*=>[KNN 1 @v $q EF_RUNTIME 0]":                                 "Invalid value",
		"*=>[KNN 1 @v $q EF_RUNTIME 1 ef_runtime 2]":                    "twice",
		"*=>[KNN 1 @v $q SEARCH_WINDOW_SIZE 1]":                         "Invalid option",
		"*=>[KNN 1 @v $q EPSILON 1]":                                    "non-range",
		"*=>[KNN 1 @v $q BATCH_SIZE 1]":                                 "non-hybrid",
		"@t:{x}=>[KNN 1 @v $q HYBRID_POLICY ADHOC_BF BATCH_SIZE 1]":     "irrelevant",
		"@t:{x}=>[KNN 1 @v $q]=>{$HYBRID_POLICY:BATCHES;$BATCH_SIZE:1}": "fits",
		"@t:{y}=>[KNN 1 @v $q]":                                         `^\[:0\]`,
		"@v:[VECTOR_RANGE 1 $q]=>{$EPSILON:0.5}":                        "fits",
		"@v:[VECTOR_RANGE 0.5 $q]":                                      `^\[:0\]`,
	} {
		search(want, "h", query, "PARAMS", "4", "q", "aa", "long", "aaa", "NOCONTENT")
	}
}

// sparseVector has 128 components, of which 16 vary.
func sparseVector(rng *rand.Rand) string {
	blob := make([]byte, 4*128)
	for i := range 16 {
		binary.LittleEndian.PutUint32(blob[4*i:], math.Float32bits(rng.Float32()))
	}
	return string(blob)
}

// nearestKeys returns the answers to the same few queries each time.
func nearestKeys(t *testing.T, c sorreltest.Client, query string) (keys []string) {
	rng := rand.New(rand.NewPCG(2, 2))
	for i := range 20 {
		reply, err := c.Call("FT.SEARCH", "i", query, "PARAMS", "2", "q", sparseVector(rng), "NOCONTENT", "DIALECT", "2")
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range reply.Strings()[1:] {
			keys = append(keys, fmt.Sprint(i, key))
		}
	}
	return keys
}

func TestVectorGraphsSurviveARestart(t *testing.T) {
	t.Parallel()
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	c := sorreltest.Connect(t, sorreltest.Start(t, "--dir", dir, "--enable-debug-command", "yes").Addr)
	empty := c.Info("used_memory_dataset")
	// The poor graph makes mistakes, and only the same graph makes the same ones.
	const shape = " DIM 128 TYPE FLOAT32 DISTANCE_METRIC L2 "
	c.Expect("FT.CREATE i SCHEMA n NUMERIC v AS flat VECTOR FLAT 6"+shape+"v AS graph VECTOR HNSW 6"+shape+
		"v AS poor VECTOR HNSW 10"+shape+"M 3 EF_CONSTRUCTION 8", "OK")
	var writes [][]string
	for i := range 900 {
		writes = append(writes, []string{"HSET", fmt.Sprint("k", i), "n", fmt.Sprint(i % 10), "v", sparseVector(rng)})
	}
	if _, err := c.Pipeline(writes...); err != nil {
		t.Fatal(err)
	}
	for _, query := range []string{"*=>[KNN 10 @% $q]", "@n:[1 3]=>[KNN 10 @% $q]", "@n:[1 3]=>[KNN 10 @% $q HYBRID_POLICY BATCHES]"} {
		want := nearestKeys(t, c, strings.Replace(query, "%", "flat", 1))
		got := nearestKeys(t, c, strings.Replace(query, "% $q", "graph $q EF_RUNTIME 100", 1))
		if got = slices.DeleteFunc(got, func(key string) bool { return !slices.Contains(want, key) }); len(want) != 200 || len(got) < 190 {
			t.Errorf("%s: the graph finds %d of %d", query, len(got), len(want))
		}
	}
	const hasty = "*=>[KNN 10 @poor $q]"
	before := nearestKeys(t, c, hasty)
	c.Expect("SAVE", "OK")
	c.Expect("DEBUG RELOAD", "OK")
	wrong := func(keys, want []string) int {
		return len(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(want, key) }))
	}
	if errors, changes := wrong(before, nearestKeys(t, c, "*=>[KNN 10 @flat $q]")), wrong(nearestKeys(t, c, hasty), before); errors < 30 || changes > errors/10 {
		t.Errorf("the graph made %d mistakes, and %d answers have changed", errors, changes)
	}
	full := c.Info("used_memory_dataset")
	c.Expect("FT.DROPINDEX i", "OK")
	sorreltest.Await(t, "the vectors to be freed", func() bool { return c.Info("used_memory_dataset")-empty < (full-empty)/2 })

	redis := client.Connect(t, testserver.StartRedis(t, "--dir", dir).Addr, 2)
	if reply, err := redis.Call("DBSIZE"); err != nil || reply.String() != ":900" {
		t.Errorf("Redis has %v keys of the snapshot: %v", reply, err)
	}
}
