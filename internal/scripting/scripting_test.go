package scripting_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
)

func TestJournalGetsTheWritesAndNotTheScript(t *testing.T) {
	r := start(t)
	r.expect(":1", "EVAL", `redis.call('sadd', 's', 'a') redis.call('get', 'x') redis.call('select', 2)
		redis.call('set', 'n', 1.5) redis.call('select', 0) redis.call('spop', 's') return 1`, "0")
	r.expectJournal("db0: sadd s a; SELECT 2; set n 1.5; SELECT 0; SREM s a")
	r.expect("null", "EVAL", `return redis.call('get', 'x')`, "0")
	r.expect(`"`, "SCRIPT", "LOAD", "return 1")
	r.expectJournal("")
	r.expect("-ERR", "EVAL", `redis.call('incr', 'a') error('late')`, "0")
	r.expectJournal("db0: incr a")
	r.expect("null", "EVAL", `redis.set_repl(redis.REPL_NONE) redis.call('incr', 'b') redis.set_repl(redis.REPL_ALL) redis.call('incr', 'c')`, "0")
	r.expectJournal("db0: incr c")

	const source = "#!lua name=l\nredis.register_function('f', function() return redis.call('incr', 'a') end)"
	r.expect(`"l"`, "FUNCTION", "LOAD", source)
	r.expect("-ERR", "FUNCTION", "LOAD", source)
	r.expect(":2", "FCALL", "f", "0")
	r.expect("+OK", "FUNCTION", "DELETE", "l")
	r.expect("+OK", "FUNCTION", "FLUSH")
	r.expectJournal("db0: FUNCTION LOAD " + source + " | db0: incr a | db0: FUNCTION DELETE l | db0: FUNCTION FLUSH")
}

func TestDumpedLibrariesRestoreElsewhere(t *testing.T) {
	from, to := start(t), start(t)
	for _, name := range []string{"a", "b"} {
		source := fmt.Sprintf("#!lua name=%s\nredis.register_function('%[1]s', function() return '%s' end)", name, strings.Repeat(name, 500))
		from.expect(strconv.Quote(name), "FUNCTION", "LOAD", source)
	}
	payload := from.do("FUNCTION", "DUMP").Text
	to.expect("-ERR DUMP payload", "FUNCTION", "RESTORE", "x"+payload)
	to.expect("+OK", "FUNCTION", "RESTORE", payload)
	to.expectJournal("db0: FUNCTION RESTORE " + payload)
	to.expect(from.do("FUNCTION", "LIST", "WITHCODE").String(), "FUNCTION", "LIST", "WITHCODE")
	to.expect(`"bbb`, "FCALL", "b", "0")
}

func TestNothingLeaksBetweenScripts(t *testing.T) {
	r := start(t)
	r.expect("null", "EVAL", `redis.setresp(3) redis.set_repl(redis.REPL_NONE) redis.call('select', 1)
		KEYS.note = 1 setmetatable(ARGV, {}) cjson.encode_max_depth(1)`, "1", "k", "a")
	r.expect(`["false", "nil", "nil", :0, "[[1]]", +OK]`, "EVAL", `return {tostring(server.call('get', 'x')), tostring(KEYS.note),
		tostring(getmetatable(ARGV)), #KEYS + #ARGV, cjson.encode({{1}}), redis.call('set', 'x', 1)}`, "0")
	r.expectJournal("db0: set x 1")
}

func TestLimits(t *testing.T) {
	r := start(t, "--script-memory-limit", "4mb", "--proto-max-bulk-len", "1mb")
	r.expect("-ERR Script exceeded script-memory-limit", "EVAL", `pcall(function() local t = {} for i = 1, 1e9 do t[i] = {} end end)`, "0")
	r.expect(":1", "EVAL", `for i = 1, 100 do local s = string.rep('x', 1e6) end return 1`, "0")
	r.expect("-ERR reply exceeds", "EVAL", `local t = {1} for i = 1, 60 do t = {t, t} end return t`, "0")
	if got := r.do("EVAL", `local t = {} t[1], t[2] = t, t return t`, "0").String(); !strings.Contains(got, "reached lua stack limit") {
		t.Errorf("a cyclic table gave %.100s", got)
	}
	r.expect("-ERR SCRIPT DEBUG is not supported", "SCRIPT", "DEBUG", "YES")
}

func TestOnlyTheBodiesOfEvalAreEvicted(t *testing.T) {
	r := start(t)
	r.expect(":-1", "EVAL", "return -1", "0")
	loaded := r.do("SCRIPT", "LOAD", "return -1").Text
	const first, second = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db", "7f923f79fe76194c868d7e1d0820de36700eb649"
	for i := 1; i <= 600; i++ {
		r.expect(fmt.Sprint(":", i), "EVAL", fmt.Sprint("return ", i), "0")
		r.expect(":1", "EVALSHA", first, "0")
	}
	r.expect("[:1, :1, :0]", "SCRIPT", "EXISTS", loaded, first, second)
	if got := r.info("number_of_cached_scripts") + " " + r.info("evicted_scripts"); got != "501 100" {
		t.Errorf("cached and evicted: %s", got)
	}
}

func TestMonitorShowsAScriptAndThenItsCommands(t *testing.T) {
	r := start(t)
	monitor := r.another()
	monitor.expect("+OK", "MONITOR")
	r.expect("+OK", "EVAL", "return redis.call('set', 'k', 1)", "0")
	r.expect("+PONG", "PING")
	for _, want := range []string{`] "EVAL"`, `[0 lua] "set" "k" "1"`, `] "PING"`} {
		if got := monitor.receive().Text; !strings.Contains(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestPauseOfWritesLetsReadOnlyScriptsRun(t *testing.T) {
	r := start(t)
	sha := r.do("SCRIPT", "LOAD", "#!lua flags=no-writes\nreturn 1").Text
	r.expect("+OK", "CLIENT", "PAUSE", "600000", "WRITE")
	writer := r.another()
	writer.send("EVAL", "return 2", "0")
	r.until("blocked_clients:1", "INFO", "clients")
	r.expect(":1", "EVALSHA", sha, "0")
	r.expect(":1", "EVAL_RO", "return 1", "0")
	r.expect("+OK", "CLIENT", "UNPAUSE")
	writer.next(":2")
}

// The lock is a hash that counts its owner's holds. Whoever frees it wakes the waiters.
const (
	acquire = `if redis.call('exists', KEYS[1]) == 0 or redis.call('hexists', KEYS[1], ARGV[1]) == 1 then
			redis.call('hincrby', KEYS[1], ARGV[1], 1) redis.call('pexpire', KEYS[1], 600000) return nil
		end
		return redis.call('pttl', KEYS[1])`
	renew   = `return redis.call('hexists', KEYS[1], ARGV[1]) == 1 and redis.call('pexpire', KEYS[1], 600000) or 0`
	release = `if redis.call('hexists', KEYS[1], ARGV[1]) == 0 then return nil end
		if redis.call('hincrby', KEYS[1], ARGV[1], -1) > 0 then return 0 end
		redis.call('del', KEYS[1]) redis.call('publish', 'freed', 0) return 1`
)

// holdLock takes the lock twice, and under it adds one to a counter in two steps.
func holdLock(conn, news *client.Conn, owner string, holders *atomic.Int32) error {
	for {
		reply, err := conn.Call("EVAL", acquire, "1", "lock", owner)
		if err != nil {
			return err
		}
		if reply.Nil {
			break
		}
		if _, err := news.Receive(); err != nil {
			return fmt.Errorf("waiting to be woken: %w", err)
		}
	}
	others := holders.Add(1) - 1
	held, err := conn.Pipeline([]string{"EVAL", acquire, "1", "lock", owner}, []string{"EVAL", renew, "1", "lock", owner},
		[]string{"EVAL", release, "1", "lock", owner}, []string{"GET", "counter"})
	if err != nil {
		return err
	}
	n, _ := strconv.Atoi(held[3].Text)
	holders.Add(-1)
	freed, err := conn.Pipeline([]string{"SET", "counter", strconv.Itoa(n + 1)}, []string{"EVAL", release, "1", "lock", owner})
	if got := fmt.Sprint(others, held[:3], freed); err == nil && got != "0 [null :1 :0] [+OK :1]" {
		return fmt.Errorf("other holders and replies: %s", got)
	}
	return err
}

func TestReentrantLockUnderContention(t *testing.T) {
	const owners, rounds = 6, 50
	r := start(t)
	var wg sync.WaitGroup
	var holders atomic.Int32
	for owner := range owners {
		conn, news := r.another(), r.another()
		news.expect(`>["subscribe"`, "SUBSCRIBE", "freed")
		wg.Go(func() {
			for range rounds {
				if err := holdLock(conn.Conn, news.Conn, strconv.Itoa(owner), &holders); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	r.expect(strconv.Quote(strconv.Itoa(owners*rounds)), "GET", "counter")
}
