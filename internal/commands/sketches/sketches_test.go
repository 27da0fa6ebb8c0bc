package sketches_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

const noMemory = "Insufficient memory"

func start(t testing.TB, args ...string) sorreltest.Client {
	return sorreltest.Connect(t, sorreltest.Start(t, args...).Addr)
}

// call sends arguments that may hold any bytes.
func call(t testing.TB, c sorreltest.Client, args ...string) client.Reply {
	t.Helper()
	replies, err := c.Pipeline(args)
	if err != nil {
		t.Fatal(err)
	}
	return replies[0]
}

func items(to int) string {
	var b strings.Builder
	for i := 0; i < to; i++ {
		fmt.Fprint(&b, " ", i)
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	c := start(t, "--maxmemory", "0")
	for command, refusal := range map[string]string{
		"TOPK.RESERVE k 100001":                  "k must be at most 100000",
		"TOPK.RESERVE k 1 1 129 0.9":             "depth must be at most 128",
		"TOPK.RESERVE k 1 4294967295 128 0.9":    noMemory,
		"CMS.INITBYDIM k 1 129":                  "depth must be at most 128",
		"CMS.INITBYPROB k 0.1 1e-300":            "depth must be at most 128",
		"CMS.INITBYDIM k 4611686018427387904 4":  noMemory,
		"CMS.INITBYPROB k 1e-300 0.1":            noMemory,
		"CF.RESERVE k 1000 BUCKETSIZE 256":       "BUCKETSIZE: value",
		"CF.RESERVE k 1000 MAXITERATIONS 65536":  "MAXITERATIONS: value",
		"CF.RESERVE k 1073741825":                "Capacity must",
		"BF.RESERVE k 1e-300 1073741824":         noMemory,
		"TDIGEST.CREATE k COMPRESSION 10001":     "compression must be at most 10000",
		"TDIGEST.MERGE k 1 k COMPRESSION 100000": "compression must be at most 10000",
	} {
		c.Expect(command, refusal)
		c.Expect("EXISTS k", ":0")
	}
	c.Expect("TOPK.RESERVE top 100000 1 128 1", "OK")
	c.Expect("TOPK.INCRBY top a 100000 b 100001", "increment must")
	c.Expect("TOPK.INCRBY top a 100000 b 60000", "nil")
	c.Expect("TOPK.COUNT top a b", `^\[:40000, :0\]`)
	c.Expect("TDIGEST.CREATE digest COMPRESSION 10000", "OK")
	c.Expect("MEMORY USAGE digest", `^:\d{1,3}$`)
	c.Expect("CF.RESERVE cuckoo 2 BUCKETSIZE 1", "OK")
	c.Expect("CF.INSERT cuckoo ITEMS"+strings.Repeat(" a", 2100), `:-1\]$`)
	c.Expect("CF.DEBUG cuckoo", "filters:1024 ")
}

func cuckooHeader(buckets, layers uint64, bucketSize, kicks, expansion uint16) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, []uint64{1, buckets, 0, layers})
	b, _ = binary.Append(b, binary.LittleEndian, []uint16{bucketSize, kicks, expansion})
	return b
}

func bloomHeader(layers int, size uint64, hashes uint32) []byte {
	b, _ := binary.Append(make([]byte, 8), binary.LittleEndian, []uint32{uint32(layers), 5, 2})
	for range layers {
		b, _ = binary.Append(b, binary.LittleEndian, struct {
			Bytes, Bits, Items uint64
			Rate, BitsPerItem  float64
			Hashes             uint32
			Capacity           uint64
			Power              uint8
		}{size, size * 8, 0, 0.01, 9.6, hashes, 2, 0})
	}
	return b
}

func TestChunkHeaders(t *testing.T) {
	c := start(t, "--maxmemory", "64mb")
	for i, row := range []struct {
		family string
		header []byte
		want   string
	}{
		{"BF", bloomHeader(2, 8, 7), "OK"},
		{"BF", bloomHeader(1025, 8, 7), "bad data"},
		{"BF", bloomHeader(1, 8, 1<<31), "bad data"},
		{"BF", bloomHeader(1, 1<<40, 7), "bad data"},
		{"BF", bloomHeader(2, 8, 7)[:80], "bad data"},
		{"BF", bloomHeader(100, 1<<20, 7), noMemory},
		{"CF", cuckooHeader(4, 2, 2, 20, 2), "OK"},
		{"CF", cuckooHeader(4, 1025, 2, 20, 1), "Invalid header"},
		{"CF", cuckooHeader(4, 1, 256, 20, 1), "Invalid header"},
		{"CF", cuckooHeader(4, 1, 0, 20, 1), "Invalid header"},
		{"CF", cuckooHeader(4, 5, 2, 20, 32768), "Invalid header"},
		{"CF", cuckooHeader(1<<20, 100, 2, 20, 1), noMemory},
	} {
		got := call(t, c, row.family+".LOADCHUNK", "k", "1", string(row.header)).String()
		if made := c.Ask("DEL k").String() == ":1"; !strings.Contains(got, row.want) || made != (row.want == "OK") {
			t.Errorf("row %d: got %s, want %s; key made: %v", i, got, row.want, made)
		}
	}
}

func TestMaxMemory(t *testing.T) {
	for _, policy := range []string{"noeviction", "allkeys-lru"} {
		c := start(t, "--maxmemory", "64mb", "--maxmemory-policy", policy)
		for _, command := range []string{
			"BF.RESERVE k 0.01 100000000", "BF.INSERT k CAPACITY 100000000 ITEMS a", "CF.RESERVE k 100000000",
			"CF.INSERT k CAPACITY 100000000 ITEMS a", "CMS.INITBYDIM k 10000000 5", "TOPK.RESERVE k 1 10000000 5 0.9",
		} {
			c.Expect(command, noMemory)
			c.Expect("EXISTS k", ":0")
		}
		c.Expect("BF.RESERVE bloom 0.01 2000 EXPANSION 32768", "OK")
		c.Expect("BF.MADD bloom"+items(2100), noMemory)
		c.Expect("BF.CARD bloom", "^:2000$")
		c.Expect("CF.RESERVE cuckoo 4096 EXPANSION 32768", "OK")
		c.Expect("CF.INSERT cuckoo ITEMS a a a a", `^\[:1, :1, :1, :1\]`)
		c.Expect("CF.ADD cuckoo a", noMemory)
		c.Expect("CF.COUNT cuckoo a", "^:4$")
	}
}

func TestSettings(t *testing.T) {
	c := start(t, "--bf-error-rate", "0.001", "--bf-initial-size", "10", "--bf-expansion-factor", "3")
	c.Expect("BF.MADD b"+items(11), ":1")
	c.Expect("BF.DEBUG b", `capacity:10 size:10 ratio:0.0005".*capacity:30 size:1 `)
	c.Expect("CONFIG SET bf-expansion-factor 0", "OK")
	c.Expect("BF.MADD fixed"+items(11), "filter is full")
	c.Expect("CONFIG SET cf-initial-size 64 cf-bucket-size 4 cf-max-iterations 7 cf-expansion-factor 2 cf-max-expansions 2", "OK")
	c.Expect("CF.INSERT c ITEMS"+items(70), ":1")
	c.Expect("CF.DEBUG c", "bktsize:4 buckets:16 items:70 deletes:0 filters:2 max_iterations:7 expansion:2")
	c.Expect("CF.ADD c a", "Maximum expansions reached")
	for _, setting := range []string{
		"bf-error-rate 0", "bf-error-rate nan", "bf-initial-size 0", "bf-expansion-factor 32769", "cf-initial-size 1073741825",
		"cf-bucket-size 256", "cf-max-iterations 65536", "cf-expansion-factor 32769", "cf-max-expansions 0",
	} {
		c.Expect("CONFIG SET "+setting, "^-ERR")
	}
}

func TestTopKDecaysAlikeAfterRestore(t *testing.T) {
	c := start(t)
	c.Expect("TOPK.RESERVE a 3 4 2 0.9", "OK")
	traffic := strings.Repeat(items(30), 20)
	c.Ask("TOPK.ADD a" + traffic)
	call(t, c, "RESTORE", "b", "0", c.Ask("DUMP a").Text)
	c.Ask("TOPK.ADD a" + traffic)
	c.Ask("TOPK.ADD b" + traffic)
	if c.Ask("DUMP a").Text != c.Ask("DUMP b").Text {
		t.Error("the copy has gone its own way")
	}
}

func TestDigestGoesOnAlikeAfterRestore(t *testing.T) {
	c := start(t)
	for _, compression := range []string{"10", "100", "1000"} {
		c.Ask("FLUSHALL")
		c.Expect("TDIGEST.CREATE a COMPRESSION "+compression, "OK")
		c.Expect("TDIGEST.CREATE b COMPRESSION "+compression, "OK")
		for round := range 12 {
			values := items(round*round*20 + 1)
			c.Expect("TDIGEST.ADD a"+values, "OK")
			c.Expect("TDIGEST.ADD b"+values, "OK")
			call(t, c, "RESTORE", "b", "0", c.Ask("DUMP b").Text, "REPLACE")
			const quantiles = " 0.01 0.3 0.5 0.77 0.999"
			if a, b := c.Ask("TDIGEST.QUANTILE a"+quantiles).String(), c.Ask("TDIGEST.QUANTILE b"+quantiles).String(); a != b || c.Ask("DUMP a").Text != c.Ask("DUMP b").Text {
				t.Fatalf("compression %s, round %d: the copy has gone its own way: %s, %s", compression, round, a, b)
			}
		}
	}
}

func TestKeyPatternsTellReadingFromWriting(t *testing.T) {
	c := start(t)
	c.Expect("ACL SETUSER u on +@all %R~r %W~w", "OK")
	for _, command := range []string{"BF.ADD r a", "CF.DEL r a", "TOPK.ADD r a", "BF.EXISTS w a", "CMS.MERGE w 1 w", "TDIGEST.MERGE w 1 w", "TDIGEST.RESET r"} {
		c.Expect("ACL DRYRUN u "+command, "no permissions")
	}
	for _, command := range []string{"BF.ADD w a", "BF.EXISTS r a", "CMS.MERGE w 1 r", "TDIGEST.MERGE w 1 r"} {
		c.Expect("ACL DRYRUN u "+command, "OK")
	}
}

func TestDigestMergesIntoASource(t *testing.T) {
	c := start(t)
	for _, command := range []string{"CREATE a", "CREATE b", "ADD a 1 2", "ADD b 3", "MERGE a 3 b a b", "MERGE a 2 a b OVERRIDE"} {
		c.Expect("TDIGEST."+command, "OK")
	}
	c.Expect("TDIGEST.RANK a 1.5 2.5 9", `^\[:2, :4, :7\]`)
}

// FuzzChunkHeader checks that whatever header is accepted gives a filter that works and can be saved.
func FuzzChunkHeader(f *testing.F) {
	for _, seed := range [][]byte{bloomHeader(1, 8, 7), bloomHeader(2, 20000, 1), cuckooHeader(4, 2, 2, 20, 2), cuckooHeader(1, 1, 255, 65535, 0)} {
		f.Add(seed)
	}
	addr := sorreltest.Start(f, "--maxmemory", "16mb").Addr
	conn := client.Connect(f, addr, 2)
	f.Fuzz(func(t *testing.T, header []byte) {
		for _, family := range []string{"BF", "CF"} {
			r, err := conn.Pipeline([]string{"FLUSHALL", "SYNC"}, []string{family + ".LOADCHUNK", "k", "1", string(header)}, []string{"EXISTS", "k"})
			if err != nil || (r[1].String() == "+OK") != (r[2].String() == ":1") {
				t.Fatal(r, err)
			}
			if r[2].String() != ":1" {
				continue
			}
			r, err = conn.Pipeline([]string{family + ".ADD", "k", "a"}, []string{family + ".EXISTS", "k", "a"}, []string{"DUMP", "k"}, []string{"DEL", "k"})
			if err != nil || r[0].String() == ":1" && r[1].String() != ":1" {
				t.Fatal("the item is lost", err)
			}
			if r, err = conn.Pipeline([]string{"RESTORE", "k", "0", r[2].Text}); err != nil || r[0].String() != "+OK" && !strings.HasPrefix(r[0].Text, "OOM") {
				t.Fatal(r, err)
			}
		}
	})
}
