package test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/differential"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestKeysizes(t *testing.T) {
	c := sorreltest.Connect(t, sorreltest.Start(t).Addr)
	c.Post("SETRANGE s 2047 x", "SET t abc", "RPUSH l a b c d", "HSET h a 1 b 2", "HEXPIRE h 100 FIELDS 1 a", "XADD x * a b")
	for range 6 {
		c.Next()
	}
	const sizes = `_distrib_strings_sizes:2=1,2K=1\\r\\ndb._distrib_lists_items:4=1\\r\\ndb._distrib_hashes_items:2=1\\r\\n"$`
	c.Expect("INFO keyspace keysizes", `keys=5,expires=0,avg_ttl=0,subexpiry=1\\r.*db0`+sizes)
	for _, ending := range []string{"", "redis.call('flushall')", "redis.call('swapdb', 0, 1) redis.call('set', 'n', 1)"} {
		script := "--!sorrel rollback\nredis.call('del', 's', 'h') redis.call('lpop', 'l') redis.call('sadd', 'new', 1) " + ending + " error('undo')"
		_ = c.Send("EVAL", script, "0")
		c.Hear("undo")
		c.Expect("INFO keysizes", "db0"+sizes)
	}
	c.Expect("SWAPDB 0 3", "OK")
	c.Expect("INFO keysizes", "db3"+sizes)
	c.Expect("FLUSHALL", "OK")
	c.Expect("INFO keysizes", `^"# Keysizes\\r\\n"$`)
	c.AwaitInfo("lazyfreed_objects", 5)
}

// TestEveryCommandKeepsTheCounts has DEBUG CHECK count all keys anew after each step.
func TestEveryCommandKeepsTheCounts(t *testing.T) {
	c := client.Connect(t, sorreltest.Start(t, "--enable-debug-command", "yes").Addr, 2)
	catalog, err := differential.Load()
	if err != nil {
		t.Fatal(err)
	}
	generator, err := catalog.Generator(differential.Options{Seed: *seed})
	if err != nil {
		t.Fatal(err)
	}
	for i := range *steps / 2 {
		if i%200 == 0 {
			call(t, c, "FLUSHALL") // keeps the checks short
		}
		step := generator.Next()
		for _, command := range step {
			if _, err := c.Do(command.Args...); err != nil {
				t.Fatal(err)
			}
		}
		if reply, err := c.Do("DEBUG", "CHECK"); reply.Text != "OK" {
			t.Fatalf("after %.300q: %v, %v", step[len(step)-1].Args, reply, err)
		}
	}
}

func TestPauseHidesExpiredFieldsAndKeepsThem(t *testing.T) {
	clock, journal := new(sorreltest.Clock), &wordJournal{}
	c := sorreltest.Connect(t, sorreltest.StartWith(t, server.Options{Clock: clock.Now, Journal: journal}, "--enable-debug-command", "yes").Addr)
	c.Expect("DEBUG SET-ACTIVE-EXPIRE 0", "OK")
	c.Expect("HSETEX all EX 1 FIELDS 1 a 1", ":1")
	c.Expect("HSETEX some EX 1 FIELDS 1 a 1", ":1")
	c.Expect("HSET some b 2", ":1")
	c.Expect("CLIENT PAUSE 100000 WRITE", "OK")
	before := len(journal.words)
	clock.Advance(time.Minute)
	for range 2 {
		c.Expect("HGETALL some", `^\["b", "2"\]$`)
		c.Expect("EXISTS all some all", ":1")
		c.Expect("KEYS *", `^\["some"\]$`)
		c.Expect("EVAL_RO return(redis.call('hlen','some')) 0", ":1")
		c.Expect("INFO keysizes", "hashes_items:1=1,2=1")
		c.Expect("DEBUG CHECK", "OK")
	}
	if c.Info("expired_subkeys") != 0 || len(journal.words) != before {
		t.Errorf("fields have expired; the journal has %q", journal.words[before:])
	}
	c.Expect("CLIENT UNPAUSE", "OK")
	c.Expect("EXISTS all some", ":1")
	if c.Info("expired_subkeys") != 2 || len(journal.words) == before {
		t.Error("the fields have outlived the pause")
	}
}

func TestSweepReportsItsSteps(t *testing.T) {
	settings, err := config.Load(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	e, err := engine.New(engine.Options{Config: settings})
	if err != nil {
		t.Fatal(err)
	}
	var reported atomic.Bool
	e.ObserveDelays(func(event string, _ time.Duration) { reported.Store(event == "expire-cycle") })
	e.Start(server.DataFamilies()...)
	defer e.Close()
	s := e.NewSession(directConn{})
	defer s.Close()
	feed(e, s, client.Encode([]string{"SET", "k", "v", "PX", "1"}), func([]byte) {})
	sorreltest.Await(t, "a timed step", func() bool { return reported.Load() && e.Totals().SweepTime > 0 })
}
