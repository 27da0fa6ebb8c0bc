package scripting_test

import (
	"cmp"
	"flag"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/test/differential"
)

var seed = flag.Uint64("seed", 1, "seed of the random commands")

const (
	rollback = "--!sorrel rollback\n"
	// runAll runs the commands in ARGV, each of which follows its length.
	runAll = `local i = 1
		while i <= #ARGV do
			redis.pcall(unpack(ARGV, i + 1, i + ARGV[i]))
			i = i + ARGV[i] + 1
		end
		`
)

func randomArgs(g *differential.Generator, steps int, extra ...[]string) (args []string) {
	add := func(command []string) { args = append(append(args, strconv.Itoa(len(command))), command...) }
	for i := range steps {
		if i == steps/2 {
			for _, command := range extra {
				add(command)
			}
		}
		for _, command := range g.Next() {
			add(command.Args)
		}
	}
	return args
}

func TestRollbackLeavesNoTraceOfRandomCommands(t *testing.T) {
	catalog, err := differential.Load()
	if err != nil {
		t.Fatal(err)
	}
	wholesale := [][][]string{nil, {{"FLUSHDB"}}, nil, {{"SWAPDB", "0", "1"}, {"SELECT", "7"}}, nil, {{"FLUSHALL", "ASYNC"}}}
	for _, family := range append(catalog.Families(), "") {
		t.Run(cmp.Or(family, "mixed"), func(t *testing.T) {
			g, err := catalog.Generator(differential.Options{Seed: *seed, Family: family, Mutation: differential.DefaultMutation})
			if err != nil {
				t.Fatal(err)
			}
			r := start(t)
			state := func() (differential.DataSet, string) {
				r.expect("+OK", "DEBUG", "CHECK")
				data, err := catalog.Dump(r.Conn)
				if err != nil {
					t.Fatal(err)
				}
				r.until("lazyfree_pending_objects:0", "INFO", "memory")
				return data, r.info("used_memory_dataset")
			}
			for round := range len(wholesale) {
				r.expect("null", append([]string{"EVAL", rollback + runAll, "0"}, randomArgs(g, 60)...)...)
				before, memory := state()
				r.journal.take()
				r.expect("-ERR undo", append([]string{"EVAL", rollback + runAll + "error('undo', 0)", "0"}, randomArgs(g, 60, wholesale[round%len(wholesale)]...)...)...)
				r.expectJournal("")
				if after, memoryAfter := state(); len(before.Differences(after)) > 0 || memory != memoryAfter {
					t.Fatalf("round %d: changed %v; memory went from %s to %s", round, before.Differences(after), memory, memoryAfter)
				}
			}
			r.expect("+OK", "FLUSHALL", "SYNC")
			if _, memory := state(); memory != "0" {
				t.Errorf("%s bytes have leaked", memory)
			}
		})
	}
}

func TestRollbackTellsNobody(t *testing.T) {
	const writes = rollback + `redis.call('set', 'k', 2) redis.call('rpush', 'q', 'job') redis.call('publish', 'news', 'script') `
	r := start(t, "--notify-keyspace-events", "KA")
	r.expect("+OK", "SET", "k", "1")
	watcher, cacher, listener, worker := r.another(), r.another(), r.another(), r.another()
	transact := func(want string) {
		t.Helper()
		watcher.expect("+OK", "MULTI")
		watcher.expect(want, "EXEC")
		watcher.expect("+OK", "WATCH", "k")
	}
	transact("[]")
	cacher.expect("+OK", "CLIENT", "TRACKING", "ON")
	cacher.expect(`"1"`, "GET", "k")
	listener.expect(`>["subscribe", "news"`, "SUBSCRIBE", "news", "__keyspace@0__:k")
	listener.next(`>["subscribe"`)
	worker.send("BLPOP", "q", "0")
	r.until("blocked_clients:1", "INFO", "clients")
	r.journal.take()

	// What the rest of the transaction does stands.
	for _, command := range [][]string{
		{"MULTI"}, {"INCR", "n"}, {"PUBLISH", "news", "before"}, {"EVAL", writes + "error('undo')", "0"},
		{"EVAL", writes + "return redis.error_reply('NO thanks')", "0"}, {"INCR", "n"},
	} {
		r.expect("+", command...)
	}
	r.expect("[:1, :1, -", "EXEC")
	r.expectJournal("db0: INCR n; INCR n")
	listener.next(`>["message", "news", "before"]`)
	listener.expect("+PONG", "PING")
	cacher.expect("+PONG", "PING")
	transact("[]")
	r.until("blocked_clients:1", "INFO", "clients")

	r.expect("null", "EVAL", writes, "0")
	r.expectJournal("db0: set k 2; rpush q job; LPOP q")
	listener.next(`>["message", "__keyspace@0__:k", "set"]`)
	listener.next(`>["message", "news", "script"]`)
	cacher.next(`>["invalidate", ["k"]]`)
	worker.next(`["q", "job"]`)
	transact("null")
}

func TestRollbackDirective(t *testing.T) {
	r := start(t)
	for header, want := range map[string]string{
		"--!sorrel rollback\n":                             "null",
		"#!lua\r\n\r\n-- note\r\n  --!Sorrel ROLLBACK\r\n": "null",
		"--[==[ a\nlicence ]==]\n--!sorrel rollback\n":     "null",
		"--[[\n--!sorrel rollback\n]]":                     `"1"`,
		"local x\n--!sorrel rollback\n":                    `"1"`,
		"":                                                 `"1"`,
	} {
		r.expect("-ERR undo", "EVAL", header+"redis.call('set', 'k', 1) error('undo', 0)", "0")
		r.expect(want, "GETDEL", "k")
	}
	r.expect("-ERR Unknown directive", "EVAL", "--!sorrel rolback\n", "0")
	r.expect("-ERR Only a library's", "EVAL", "--!sorrel rollback f\n", "0")

	const functions = `local function fail() redis.call('set', 'k', 1) return {err = 'NO'} end
		redis.register_function('f', fail) redis.register_function('g', fail)`
	r.expect("-ERR The rollback directive names 'h'", "FUNCTION", "LOAD", "#!lua name=l\n--!sorrel rollback h\n"+functions)
	for names, want := range map[string][2]string{"": {"null", "null"}, "F": {"null", `"1"`}} {
		r.expect(`"l"`, "FUNCTION", "LOAD", "REPLACE", "#!lua name=l\n--!sorrel rollback "+names+"\n"+functions)
		for i, name := range []string{"f", "g"} {
			r.expect("-NO", "FCALL", name, "0")
			r.expect(want[i], "GETDEL", "k")
		}
	}
}
