package search_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// randomChange returns a command that changes keys in one of the many ways that there are.
func randomChange(rng *rand.Rand) string {
	key := func() string { return []string{"d:", "d:", "d:", "x:"}[rng.IntN(4)] + strconv.Itoa(rng.IntN(6)) }
	k, n := key(), strconv.Itoa(rng.IntN(10))
	changes := []string{
		"HSET " + k + " n " + n, "HSET " + k + " n " + n, "HSET " + k + " n " + n + " other 1", "HINCRBY " + k + " n 1", "HDEL " + k + " n",
		"HGETDEL " + k + " FIELDS 1 n", "HPEXPIREAT " + k + " 1 FIELDS 1 n", "DEL " + k, "UNLINK " + k, "SET " + k + " v", "PEXPIREAT " + k + " 1",
		"EXPIRE " + k + " 1000", "RENAME " + k + " " + key(), "COPY " + k + " " + key() + " REPLACE", "COPY " + k + " " + key() + " DB 1 REPLACE",
		"MOVE " + k + " 0", "MOVE " + k + " 1", "SUNIONSTORE " + k + " none", "SWAPDB 0 1", "SELECT 0", "SELECT 1",
	}
	return changes[rng.IntN(len(changes))]
}

func asScript(header string, commands ...string) string {
	for i, command := range commands {
		commands[i] = "redis.pcall('" + strings.Join(strings.Fields(command), "','") + "')"
	}
	return "EVAL `" + header + "\n" + strings.Join(commands, " ") + " error('stop')` 0"
}

// agree compares the index of the selected database with its keys.
func agree(t *testing.T, c sorreltest.Client, after string) {
	t.Helper()
	var want, got []string
	for _, key := range c.Ask("KEYS d:*").Elems {
		if c.Ask("TYPE "+key.Text).Text == "hash" {
			want = append(want, key.Text+"="+c.Ask("HGET "+key.Text+" n").Text)
		}
	}
	for found := range slices.Chunk(c.Ask("FT.SEARCH i * SORTBY n WITHSORTKEYS NOCONTENT LIMIT 0 99").Elems[1:], 2) {
		got = append(got, found[0].Text+"="+strings.TrimPrefix(found[1].Text, "#"))
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("after %s the index has %v, but the keys are %v", after, got, want)
	}
}

func TestIndexesFollowEveryChange(t *testing.T) {
	t.Parallel()
	const create, look = "FT.CREATE i PREFIX 1 d: SCHEMA n NUMERIC", "FT.SEARCH i *"
	primary, replica := sorreltest.Start(t), sorreltest.Connect(t, sorreltest.Start(t).Addr)
	c, rng := sorreltest.Connect(t, primary.Addr), rand.New(rand.NewPCG(1, 2))
	play(t, c, create+" ; SELECT 1 ; "+create+" ; CONFIG SET repl-diskless-sync-delay 0 ; HSET d:kept n 1 -> 1")
	play(t, replica, "REPLICAOF "+strings.Replace(primary.Addr, ":", " ", 1)+" -> OK")
	steps := 300
	if testing.Short() {
		steps = 60
	}
	for range steps {
		a, b := randomChange(rng), randomChange(rng)
		drastic := []string{look, "FLUSHALL", "FT.DROPINDEX i DD", "FT.ALTER i SCHEMA ADD g TAG", "SWAPDB 0 1"}[rng.IntN(5)]
		step := []string{
			a, a, "MULTI ; " + a + " ; " + look + " ; " + b + " ; EXEC", asScript("", a, look, b),
			asScript("--!sorrel rollback", a, look, drastic, b, look),
			"EVAL `local v = redis.call('DUMP', 'd:1') return v and redis.call('RESTORE', 'd:2', 0, v, 'REPLACE')` 0",
		}[rng.IntN(6)]
		play(t, c, step+" -> …")
		agree(t, c, step)
	}
	sorreltest.Await(t, "the replica", func() bool { return say(t, c, "WAIT 1 50") == "1" })
	for _, db := range []string{"0", "1"} {
		say(t, replica, "SELECT "+db)
		agree(t, replica, "replication")
	}
}

func TestWritesAreVisibleWithinTheirStep(t *testing.T) {
	play(t, connect(t),
		"FT.CREATE i SCHEMA g TAG ; MULTI ; HSET a g x ; FT.SEARCH i @g:{x} ; DEL a ; FT.SEARCH i @g:{x} ; EXEC -> 1 1 a g x 1 0",
		"EVAL `redis.call('HSET', 'b', 'g', 'y') return redis.call('FT.SEARCH', 'i', '@g:{y}')` 0 -> 1 b g y")
}

// Transactions keep one key in each state. No query may see otherwise, or a row that does not match it.
func TestQueriesSeeWholeTransactions(t *testing.T) {
	t.Parallel()
	addr := sorreltest.Start(t).Addr
	reader, writer := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	play(t, reader, "FT.CREATE i SCHEMA g TAG ; HSET a g on ; HSET b g off -> 1")
	var done sync.WaitGroup
	defer done.Wait()
	done.Go(func() {
		for i := range 600 {
			on, off, between := []string{"a", "b"}[i%2], []string{"b", "a"}[i%2], []string{"PING", "PING", "FT.SEARCH i *"}[i%3]
			var commands [][]string
			for _, command := range []string{"MULTI", "HSET " + off + " g off", between, "HSET " + on + " g on", "EXEC"} {
				commands = append(commands, strings.Fields(command))
			}
			if _, err := writer.Pipeline(commands...); err != nil {
				t.Error(err)
			}
		}
	})
	for range 600 {
		reader.Expect("FT.SEARCH i @g:{on}", `^\[:1, "[ab]", \["g", "on"\]\]$`)
	}
}

func fill(t *testing.T, c sorreltest.Client, from, to int) {
	play(t, c, fmt.Sprintf("EVAL `for i = %d, %d do redis.call('HSET', 'd:' .. i, 'n', i, 't', 'some words and w' .. i) end return 1` 0 -> 1", from, to-1))
}

func TestBackgroundIndexingAndMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes many documents")
	}
	c := connect(t)
	fill(t, c, 0, 9000)
	bare := c.Info("used_memory")
	play(t, c, "FT.CREATE i SCHEMA n NUMERIC t TEXT ; DEL d:1 d:2 d:3 ; HSET d:4 n -1 -> 0")
	sorreltest.Await(t, "the scan", func() bool { return strings.Contains(say(t, c, "FT.INFO i"), "indexing 0 percent_indexed 1 ") })
	play(t, c, "FT.SEARCH i words SORTBY n NOCONTENT LIMIT 0 3 -> 8997 d:4 d:0 d:5")
	sorreltest.Await(t, "the index to be counted", func() bool { return c.Info("used_memory") > bare+500_000 })
	play(t, c, "FT.DROPINDEX i -> OK")
	sorreltest.Await(t, "its memory to come back", func() bool { return c.Info("used_memory") < bare+200_000 })
}

func TestEvictedKeysLeaveTheIndex(t *testing.T) {
	c := connect(t, "--maxmemory-policy", "allkeys-random")
	play(t, c, "FT.CREATE i SCHEMA n NUMERIC -> OK")
	fill(t, c, 0, 500)
	play(t, c, "CONFIG SET maxmemory 1 -> OK")
	sorreltest.Await(t, "eviction", func() bool { return say(t, c, "DBSIZE") == "0" })
	play(t, c, "FT.SEARCH i * LIMIT 0 0 -> 0")
}

func TestIndexesSurviveARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run := func(work func(c sorreltest.Client)) {
		srv, err := sorreltest.Launch(t, server.Options{}, "--dir", dir, "--save", "", "--appendonly", "yes", "--enable-debug-command", "yes")
		if err != nil {
			t.Fatal(err)
		}
		defer srv.Close()
		work(sorreltest.Connect(t, srv.Addresses()[0].String()))
	}
	check := func(c sorreltest.Client) {
		play(t, c, "SELECT 2 ; FT.SEARCH alias `prose @n>=500` LIMIT 0 0 DIALECT 2 -> 500", "FT._LIST -> i")
	}
	run(func(c sorreltest.Client) {
		say(t, c, "SELECT 2")
		fill(t, c, 0, 1000)
		play(t, c, "FT.CREATE i SCHEMA t TEXT ; FT.ALTER i SCHEMA ADD n NUMERIC ; FT.ALIASADD alias i ; FT.SYNUPDATE i g words prose -> OK",
			"FT.CREATE gone PREFIX 1 g SCHEMA t TEXT ; HSET g t words n 999 ; FT.DROPINDEX gone DD -> OK")
	})
	run(func(c sorreltest.Client) {
		check(c)
		play(t, c, "DEBUG RELOAD -> OK")
		check(c)
	})
	run(check)
	t.Run("Redis loads the snapshot", func(t *testing.T) {
		snapshot, err := os.ReadFile(filepath.Join(dir, "dump.rdb"))
		copied := t.TempDir()
		if err != nil || os.WriteFile(filepath.Join(copied, "dump.rdb"), snapshot, 0o600) != nil { //nolint:gosec // the test's own directory
			t.Fatal(err)
		}
		c := sorreltest.Connect(t, testserver.StartRedis(t, "--dir", copied).Addr)
		sorreltest.Await(t, "the keys", func() bool { return say(t, c, "SELECT 2")+say(t, c, "DBSIZE") == "OK1000" })
	})
}
