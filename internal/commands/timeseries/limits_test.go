package timeseries_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestRulesRespectKeyPatterns(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	admin := sorreltest.Connect(t, addr)
	as := func(name, patterns string) sorreltest.Client {
		admin.Expect("ACL SETUSER "+name+" on nopass +@all "+patterns, "OK")
		c := sorreltest.Connect(t, addr)
		c.Expect("AUTH "+name+" x", "OK")
		return c
	}
	writer, reader, owner := as("writer", "~src* %R~dst"), as("reader", "~dst*"), as("owner", "~src ~dst")
	for _, command := range []string{"CREATE src", "CREATE dst LABELS a b", "CREATERULE src dst AGGREGATION sum 10"} {
		admin.Expect("TS."+command, "OK")
	}
	owner.Expect("TS.MADD src 1 1 src 11 2", `^\[:1, :11\]`)
	before := admin.Ask("DUMP src").Text + admin.Ask("DUMP dst").Text
	for _, command := range []string{
		"TS.ADD src 12 1", "TS.ADD src 25 1", "TS.ADD src 2 1", "TS.MADD src 12 1", "TS.INCRBY src 1 TIMESTAMP 30",
		"TS.DECRBY src 1 TIMESTAMP 11", "TS.DEL src 0 5", "RENAME src src2", "RENAMENX src src2",
	} {
		writer.Expect(command, "NOPERM")
	}
	admin.Expect("ACL LOG 1", `"dst".*"writer"`)
	for _, command := range []string{
		"TS.GET dst LATEST", "TS.RANGE dst - + LATEST", "TS.REVRANGE dst - + LATEST", "TS.MGET LATEST FILTER a=b",
		"TS.MRANGE - + LATEST FILTER a=b", "TS.MRANGE - + LATEST FILTER a=b GROUPBY a REDUCE sum", "RENAME dst dst2",
	} {
		reader.Expect(command, "^-NOPERM")
	}
	if admin.Ask("DUMP src").Text+admin.Ask("DUMP dst").Text != before {
		t.Error("a refused command has changed a series")
	}
	reader.Expect("TS.GET dst", `^\[:0,`)
	reader.Expect("TS.INFO dst", `sourceKey"?, \$?nil`)
	as("blind", "~src").Expect("TS.INFO src", `rules"?, \[\]`)
	writer.Expect("TS.INFO src", `"dst"`)
	owner.Expect("TS.GET dst LATEST", `^\[:10,`)

	admin.Expect("DEL dst", ":1") // which ends the rule
	writer.Expect("TS.ADD src 12 1", "^:12")

	admin.Expect("CONFIG SET ts-compaction-policy avg:1M:1d", "OK")
	owner.Expect("TS.ADD dst 1 1", "^-NOPERM")
	admin.Expect("EXISTS dst dst_AVG_60000", ":0")
	reader.Expect("TS.ADD dst 1 1", "^:1")
}

func TestTheIndexCountsTowardMaxMemory(t *testing.T) {
	c := sorreltest.Connect(t, sorreltest.Start(t, "--maxmemory", "8mb").Addr)
	var labels strings.Builder
	for i := range 10_000 { // about 100 KB in a series, and 3 MB in the index
		fmt.Fprintf(&labels, " %d #", i)
	}
	for _, name := range []string{"a", "b", "c"} {
		c.Expect("TS.CREATE "+name+" LABELS"+strings.ReplaceAll(labels.String(), "#", name), "OK")
	}
	c.Expect("TS.CREATE d", "^-OOM")
}
