package admin_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func start(t *testing.T, args ...string) (a, b sorreltest.Client) {
	addr := sorreltest.Start(t, append(args, "--enable-debug-command", "yes")...).Addr
	return sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
}

func TestMonitor(t *testing.T) {
	c, monitor := start(t)
	monitor.Expect("MONITOR", "OK")
	c.Post("SELECT 2", "CONFIG GET port", "MULTI", "INCR n", "EXEC", "BLPOP q 0.001")
	_ = c.Send("ECHO", "a\r\n\"b")
	for _, want := range []string{`"SELECT" "2"`, `"MULTI"`, `"INCR" "n"`, `"EXEC"`, `"BLPOP" "q" "0.001"`, `"ECHO" "a\r\n\"b"`} {
		line := monitor.Next().Text
		if !regexp.MustCompile(`^\d+\.\d{6} \[2 127.0.0.1:\d+\] ` + regexp.QuoteMeta(want) + `$`).MatchString(line) {
			t.Errorf("got %s, want %s", line, want)
		}
	}
	monitor.Expect("GET k", "can't interact with the keyspace")
	monitor.Expect("RESET", `^\+RESET`)
	monitor.Expect("GET k", "nil")
	monitor.Expect("PING", "PONG")
}

func TestWhichPastDeadlinesCountAsExpiry(t *testing.T) {
	c, _ := start(t)
	for command, want := range map[string]int64{
		"SET k 2 PXAT 1": 1, "SET new 2 PXAT 1": 1, "SET new 2 XX PXAT 1": 0, "INCREX k PXAT 1": 1, "INCREX new PXAT 1": 1,
		"GETEX k PXAT 1": 0, "PEXPIREAT k 1": 0,
	} {
		c.Expect("SET k 1", "OK")
		c.Expect("CONFIG RESETSTAT", "OK")
		c.Expect(command, "^[^-]")
		c.AwaitInfo("expired_keys", want)
	}
}

func TestDebugObjectExpiresNothing(t *testing.T) {
	c, _ := start(t)
	c.Expect("DEBUG SET-ACTIVE-EXPIRE 0", "OK")
	c.Expect("SET k v PX 1", "OK")
	c.Expect("DEBUG SLEEP 0.005", "OK")
	c.Expect("DEBUG OBJECT k", "encoding:")
	c.Expect("GET k", "nil")
	c.Expect("DEBUG OBJECT k", "no such key")
}

func TestDebugObject(t *testing.T) {
	c, _ := start(t)
	c.Expect("DEBUG OBJECT k", "ERR no such key")
	c.Expect("SET k abc", "OK")
	c.Expect("DEBUG OBJECT k", `Value refcount:1 encoding:embstr serializedlength:4 lru:\d+ lru_seconds_idle:\d+`)
	c.Expect("SETRANGE k 999999 x", ":1000000")
	c.Expect("CONFIG SET maxmemory-policy allkeys-lfu", "OK")
	c.Expect("DEBUG OBJECT k", `encoding:raw serializedlength:1000005"?$`)
}

func TestSecretsAreNeverShown(t *testing.T) {
	c, monitor := start(t, "--slowlog-log-slower-than", "0")
	monitor.Expect("MONITOR", "OK")
	commands := []string{
		"AUTH hush", "auth hush hush", "HELLO 2 SETNAME n auth hush hush", "HELLO 9 AUTH hush hush", "HELLO 2 AUTH hush",
		"CONFIG SET timeout 0 RequirePass hush nonesuch 1", "CONFIG SET masterauth hush odd",
	}
	for _, command := range commands {
		c.Expect(command, "^-")
	}
	log := c.Ask("SLOWLOG GET -1").String()
	if strings.Contains(log, "hush") || strings.Count(log, "(redacted)") != 10 {
		t.Error(log)
	}
	for range 5 {
		if line := monitor.Next().Text; strings.Contains(line, "hush") || !strings.Contains(line, "(redacted)") {
			t.Error(line)
		}
	}
}

func TestSlowlog(t *testing.T) {
	c, _ := start(t, "--slowlog-entry-max-argc", "3", "--slowlog-entry-max-string-len", "6", "--slowlog-max-len", "2", "--slowlog-log-slower-than", "-1")
	c.Expect("CLIENT SETNAME me", "OK")
	c.Expect("DEBUG SLEEP 0.011", "OK")
	c.Expect("SLOWLOG LEN", ":0")
	c.Expect("CONFIG SET slowlog-log-slower-than 0", "OK")
	c.Expect("DEBUG SLEEP 0.011", "OK")
	c.Expect("EXISTS 123456789 b c", ":0")
	c.Expect("SLOWLOG GET", `^\[\[:2, :\d+, :\d+, \["EXISTS", "123456... \(3 more bytes\)", "... \(2 more arguments\)"\], "127.0.0.1:\d+", "me"\], `+
		`\[:1, :\d+, :\d{5,}, \["DEBUG", "SLEEP", "0.011"\], [^\]]*\]\]$`)
	c.Expect("SLOWLOG RESET", "OK")
	c.Expect("INFO commandstats", `cmdstat_debug:calls=2,[^\\]*slowlog_count=1,`)
	c.Expect("CONFIG SET slowlog-log-slower-than -1", "OK")
	c.Expect("CONFIG RESETSTAT", "OK")
	c.AwaitInfo("slowlog_commands_count", 0)
}

func TestWaitingForALockIsNotSlowness(t *testing.T) {
	c, sleeper := start(t, "--slowlog-log-slower-than", "250000")
	sleeper.Post("DEBUG SLEEP 0.5")
	sorreltest.Await(t, "the sleep to end", func() bool {
		c.Expect("GET k", "nil")
		return len(c.Ask("SLOWLOG GET").Elems) > 0
	})
	c.Expect("SLOWLOG GET", `^\[\[:0, :\d+, :\d+, \["DEBUG"`)
}

func TestLatency(t *testing.T) {
	c, _ := start(t)
	c.Expect("DEBUG SLEEP 0.005", "OK")
	c.Expect("LATENCY LATEST", `^\[\]$`)
	c.Expect("CONFIG SET latency-monitor-threshold 4", "OK")
	c.Expect("DEBUG SLEEP 0.005", "OK")
	c.Expect("LATENCY LATEST", `^\[\["command", :\d+, :\d+, :\d+\]`)
	c.Expect("LATENCY HISTORY command", `^\[\[:\d{10}, :\d+\]`)
	c.Expect("LATENCY GRAPH command", `command - high \d+ ms.*#{50}`)
	c.Expect("LATENCY RESET command other", ":1")
	c.Expect("LATENCY HISTOGRAM debug nonesuch", `^\["debug", \["calls", :2, "histogram_usec", \[(:\d{4,}, :1, )?:\d{4,}, :2\]\]\]$`)
	c.Expect("INFO latencystats", `latency_percentiles_usec_debug:p50=\d{4,}\.\d{3},p99=`)
	c.Expect("CONFIG SET latency-tracking no", "OK")
	c.Expect("DEBUG SLEEP 0", "OK")
	c.Expect("LATENCY HISTOGRAM debug", `"calls", :2,`)
}

func TestInfoFollowsTheServer(t *testing.T) {
	c, other := start(t)
	const size = 8 << 20
	empty := c.Info("used_memory")
	c.Expect("SETRANGE big 8388607 x", ":8388608")
	if usage, _ := c.Ask("MEMORY USAGE big").Int(); usage < size || usage > 2*size || c.Info("used_memory") < empty+size {
		t.Errorf("the key takes %d of %d bytes", usage, c.Info("used_memory"))
	}
	c.Expect("MEMORY STATS", `"keys.count", :1,`)
	other.Post("GET big", "GET big", "GET big", "GET big")
	sorreltest.Await(t, "unsent replies to count", func() bool { return c.Info("mem_clients_normal") > size && c.Info("used_memory") > 2*size })
	other.Close()
	c.Expect("DEL big", ":1")
	sorreltest.Await(t, "memory to be freed", func() bool { return c.Info("used_memory") < size/8 })
	if peak := c.Info("used_memory_peak"); peak < 2*size {
		t.Errorf("the peak is %d", peak)
	}
	sorreltest.Await(t, "a rate", func() bool { return c.Info("instantaneous_ops_per_sec") > 0 })
	c.Expect("WATCH a b", "OK")
	c.AwaitInfo("total_watched_keys", 2)
	c.AwaitInfo("watching_clients", 1)
	c.Expect("SET brief v PX 1", "OK")
	c.AwaitInfo("expired_keys_active", 1)
}

func TestDebugPopulate(t *testing.T) {
	c, _ := start(t, "--appendonly", "yes", "--maxmemory", "100mb")
	c.Expect("SET key:1 mine", "OK")
	for _, args := range []string{"3", "1 cut 3", "1 padded 9"} {
		c.Expect("DEBUG POPULATE "+args, `^\+OK`)
	}
	for args, want := range map[string]string{
		"-1": "must be positive", "1 k -1": "must be positive", "1 k 1 1": "wrong number", "1 k 9999999999": "exceeds",
		"1000000000": "OOM", "9223372036854775807": "OOM",
	} {
		c.Expect("DEBUG POPULATE "+args, want)
	}
	c.Expect("DEBUG LOADAOF", "OK")
	c.Expect("DBSIZE", ":5")
	c.Expect("MGET key:0 key:1 key:2 cut:0 padded:0", `"value:0", "mine", "value:2", "val", "value:0\\x00\\x00"`)
}

func TestMemoryUsageSamplesLargeValues(t *testing.T) {
	c, _ := start(t)
	for key, add := range map[string]string{
		"hash": "'HSET', k, 'f'..i, 'value'", "set": "'SADD', k, 'm'..i", "zset": "'ZADD', k, i, 'm'..i", "list": "'RPUSH', k, 'e'..i",
		"stream": "'XADD', k, i..'-0', 'f', 'v'", "array": "'ARSET', k, i, 'e'..i", "series": "'TS.ADD', k, i, i * 7919 % 1009 / 7",
	} {
		fill := "local k = KEYS[1] for i = 100000, 140000 do redis.call(" + add + ") end"
		if reply, err := c.Do("EVAL", fill, "1", key); err != nil || !reply.Nil {
			t.Fatal(reply, err)
		}
		usage := func(options string) int64 {
			n, _ := c.Ask("MEMORY USAGE " + key + options).Int()
			return n
		}
		exact := usage(" SAMPLES 0")
		if all := usage(" SAMPLES 1000000"); all != exact {
			t.Errorf("%s: %d bytes from all samples, want %d", key, all, exact)
		}
		if estimate := usage(""); estimate < exact*3/4 || estimate > exact*5/4 {
			t.Errorf("%s: an estimate of %d bytes for %d", key, estimate, exact)
		}
	}
	// The samples come from the start of a list, so only the exact walk meets this element.
	c.Expect("LSET list 30000 "+strings.Repeat("x", 4<<20), "OK")
	c.Expect("MEMORY USAGE list", `^:\d{6}$`)
	c.Expect("MEMORY USAGE list SAMPLES 0", `^:4\d{6}$`)
}
