package stress

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/differential"
)

// typeLoad returns commands on all types. It leaves out those that empty a database, which would
// hide a leak and drop the indexes.
func typeLoad(g *differential.Generator, now time.Time, rng *rand.Rand) (commands [][]string) {
	for range 40 {
		if step := g.Next(); !slices.ContainsFunc(step, func(c differential.Command) bool {
			return slices.Contains([]string{"FLUSHALL", "FLUSHDB", "SWAPDB"}, strings.ToUpper(c.Args[0]))
		}) {
			commands = append(commands, differential.Soon(step, now, rng)...)
		}
	}
	return commands
}

// cacheLoad returns writes of new keys, which only expiry and eviction take away.
func cacheLoad(rng *rand.Rand) (commands [][]string) {
	for range 10 {
		key, value := "cache:"+strconv.Itoa(rng.Int()), strings.Repeat("v", rng.IntN(1<<rng.IntN(15)+1))
		commands = append(commands, pick(rng,
			words("SET", key, value),
			words("SET", key, value, "PX", "700"),
			words("RPUSH", key, value, value),
			words("HSETEX", key, "PX", "700", "FIELDS", "1", "f", value),
			words("XADD", key, "*", "f", value),
			[]string{"EVAL", "return redis.call('ZADD', KEYS[1], " + strconv.Itoa(rng.IntN(20)) + ", ARGV[1])", "1", key, value}))
	}
	return commands
}

// searchLoad returns changes to documents and a vector set, and queries. Its cursors are never read.
func searchLoad(rng *rand.Rand) (commands [][]string) {
	const documents = 100
	for range 6 {
		write, element := document(rng, rng.IntN(documents), rng.IntN(2) == 0), strconv.Itoa(rng.IntN(documents))
		commands = append(commands, write,
			pick(rng, words("PEXPIRE", write[1], "900"), words("DEL", write[1]), words("TOUCH", write[1]), words("PERSIST", write[1])),
			words("VADD vectors FP32", randomBlob(rng), element, "SETATTR", `{"n":`+element+`}`),
			pick(rng, words("VREM vectors", strconv.Itoa(rng.IntN(documents))), words("VSIM vectors FP32", randomBlob(rng), "FILTER", ".n > 20")),
			words("FT.SEARCH", pick(rng, "hashes", "jsons"), pick(rng, queries()...), "PARAMS", "6", "q", randomBlob(rng), "p", square, "n", "5",
				"DIALECT", "2", "TIMEOUT", "0"))
	}
	return append(commands, words("FT.AGGREGATE hashes * GROUPBY 1 @num REDUCE COUNT 0 WITHCURSOR COUNT 1 MAXIDLE 500 TIMEOUT 0"))
}

// vanish connects, starts something that leaves state in the server, and goes without a word.
func vanish(addr string, rng *rand.Rand) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	name := "gone:" + strconv.Itoa(rng.Int())
	request := pick(rng,
		client.Encode(words("SUBSCRIBE", name), words("PSUBSCRIBE", name+"*")),
		client.Encode(words("BLPOP", name, "0")),
		client.Encode(words("XREAD BLOCK 0 STREAMS", name, "$")),
		client.Encode(words("WATCH", name), words("MULTI"), words("SET", name, "1")),
		client.Encode(words("HELLO 3"), words("CLIENT TRACKING ON BCAST PREFIX", name)),
		client.Encode(words("MONITOR")),
		client.Encode(words("WAIT 5 0")),
		client.Encode(words("KEYS *"), words("COMMAND DOCS GET")),
		fmt.Appendf(nil, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$900000\r\n%050000d", 0))
	if _, err = conn.Write(request); err == nil && rng.IntN(2) == 0 {
		err = conn.(*net.TCPConn).SetLinger(0) // a reset in place of an orderly close
	}
	conn.Close()
	return err
}
