package search_test

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestHugeSortLimit(t *testing.T) {
	play(t, connect(t),
		"FT.CREATE i SCHEMA n NUMERIC SORTABLE ; HSET a n 1 ; HSET b n 2 -> 1",
		"FT.AGGREGATE i * LIMIT 1 1 SORTBY 1 @n MAX 9223372036854775807 -> LIMIT exceeds maximum of …")
}

func TestFiltersAreBounded(t *testing.T) {
	play(t, connect(t),
		"FT.CREATE i SCHEMA n NUMERIC ; HSET a n 1 -> 1",
		"FT.SEARCH i * NOCONTENT"+strings.Repeat(" INKEYS 1 a", 256)+" -> 1 a",
		"FT.SEARCH i *"+strings.Repeat(" INKEYS 0", 257)+" -> Too many filters",
		"FT.SEARCH i *"+strings.Repeat(" FILTER n 0 1", 257)+" -> Too many filters")
}

// It counts the allocations of the whole process, so it is not parallel.
func TestRepeatedValuesAreNotCopiedWithoutBound(t *testing.T) {
	const repeats, valueBytes = 1000, 500_000
	c, value := sorreltest.Connect(t, sorreltest.Start(t, "--proto-max-bulk-len", "1mb").Addr), strings.Repeat("x", valueBytes)
	play(t, c, "FT.CREATE i SCHEMA n NUMERIC -> OK")
	if _, err := c.Do("HSET", "a", "n", "1", "t", value); err != nil {
		t.Fatal(err)
	}
	aliases := []string{strconv.Itoa(3 * repeats)}
	for i := range repeats {
		aliases = append(aliases, "t", "AS", fmt.Sprint("t", i))
	}
	for _, example := range []struct {
		command []string
		want    string
	}{
		{slices.Concat([]string{"FT.SEARCH", "i", "*", "RETURN"}, aliases), engine.ErrHugeReply.Error()},
		{slices.Concat([]string{"FT.AGGREGATE", "i", "*", "LOAD"}, aliases), engine.ErrHugeReply.Error()},
		{[]string{"FT.AGGREGATE", "i", "*", "PARAMS", "2", "p", value, "TIMEOUT", "0", "APPLY", "0" + strings.Repeat("+strlen($p)", repeats), "AS", "sum"}, "1 sum 500000000"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		reply, err := c.Do(example.command...)
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; err != nil || flatten(reply) != example.want || taken > repeats*valueBytes/2 {
			t.Errorf("%.12s allocates %d bytes and gives %.80s, %v", example.command[:4], taken, flatten(reply), err)
		}
	}
}
