package connection_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func start(t *testing.T) (clock *sorreltest.Clock, a, b sorreltest.Client) {
	clock = new(sorreltest.Clock)
	addr := sorreltest.StartWith(t, server.Options{Clock: clock.Now}).Addr
	a, b = sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	b.Expect("CLIENT ID", ":2")
	return clock, a, b
}

func TestListAndKill(t *testing.T) {
	clock, a, b := start(t)
	b.Post("CLIENT SETNAME worker", "CLIENT NO-EVICT ON", "SELECT 3", "WATCH k", "BLPOP q 0")
	a.AwaitInfo("blocked_clients", 1)
	clock.Advance(7 * time.Second)
	sorreltest.Await(t, "the replies", func() bool { return !b.Quiet(time.Millisecond) })
	a.Expect("CLIENT LIST ID 2", `name=worker age=7 idle=7 flags=be db=3 .* watch=1 .* cmd=blpop .* tot-net-out=24 tot-cmds=5 `)
	a.Expect("CLIENT KILL MAXAGE 8", ":0")
	a.Expect("CLIENT KILL TYPE pubsub", ":0")
	a.Expect("CLIENT KILL MAXAGE 7 TYPE normal", ":1")
	a.Expect("CLIENT LIST", `^"id=1 [^\\]*\\n"$`)
	a.Expect("RPUSH q job", ":1")
	a.Expect("CLIENT KILL ID 1 SKIPME no", ":1")
	a.Closed()
}

func TestRepliesOffCoversBlockingCommands(t *testing.T) {
	_, a, b := start(t)
	b.Post("CLIENT REPLY OFF", "BLPOP other 0.001", "BLPOP q 0", "NONESUCH", "CLIENT REPLY ON")
	a.Expect("RPUSH q x", ":1")
	b.Hear(`^\+OK`)
	b.Post("CLIENT REPLY SKIP", "BLPOP q 0", "ECHO next")
	a.AwaitInfo("blocked_clients", 1)
	a.Expect("RPUSH q x", ":1")
	b.Hear("next")
}

func TestNoTouch(t *testing.T) {
	clock, a, _ := start(t)
	a.Expect("SET k v", "OK")
	a.Expect("CLIENT NO-TOUCH ON", "OK")
	clock.Advance(9 * time.Second)
	a.Expect("GET k", `"v"`)
	a.Expect("OBJECT IDLETIME k", ":9")
	a.Expect("TOUCH k", ":1")
	a.Expect("OBJECT IDLETIME k", ":0")
}

func TestPauseKeepsTheOrderOfAPipeline(t *testing.T) {
	for _, pipeline := range [][]string{{"INCR n"}, {"MULTI", "INCR n", "EXEC"}, {"CLIENT REPLY SKIP", "INCR n"}} {
		_, a, b := start(t)
		a.Expect("CLIENT PAUSE 1000000 WRITE", "OK")
		b.Post(append(append([]string{"ECHO before"}, pipeline...), "MGET n")...)
		b.Hear("before")
		a.AwaitInfo("blocked_clients", 1)
		a.Expect("GET n", "nil")
		a.Expect("CLIENT UNPAUSE", "OK")
		for _, want := range map[int][]string{1: {":1"}, 3: {"OK", "QUEUED", `\[:1\]`}}[len(pipeline)] {
			b.Hear(want)
		}
		b.Hear(`^\["1"\]$`)
		a.AwaitInfo("blocked_clients", 0)
	}
}

func TestPauseOfAllEndsByItself(t *testing.T) {
	_, a, b := start(t)
	began := time.Now()
	a.Expect("CLIENT PAUSE 50", "OK")
	if b.Expect("PING", "PONG"); time.Since(began) < 50*time.Millisecond {
		t.Error("PING was not held up")
	}
}

func TestPauseKeepsExpiredKeys(t *testing.T) {
	clock, a, b := start(t)
	a.Expect("SET k v EX 1", "OK")
	a.Expect("CLIENT PAUSE 1000000 WRITE", "OK")
	clock.Advance(time.Minute)
	a.Expect("GET k", "nil")
	a.Expect("KEYS *", `^\[\]$`)
	a.Expect("RANDOMKEY", `"k"`)
	a.Expect("DBSIZE", ":1")

	b.Post("SET other v")
	a.AwaitInfo("blocked_clients", 1)
	b.Close()
	a.AwaitInfo("blocked_clients", 0)
	a.Expect("CLIENT UNPAUSE", "OK")
	a.AwaitInfo("expired_keys", 1)
	a.Expect("DBSIZE", ":0")
}

func TestNothingChangesDuringAPause(t *testing.T) {
	const writers, writes = 4, 500
	addr := sorreltest.Start(t).Addr
	var done sync.WaitGroup
	for range writers {
		c := client.Connect(t, addr, 2)
		done.Go(func() {
			for range writes {
				if _, err := c.Pipeline([]string{"INCR", "n"}, []string{"MULTI"}, []string{"INCR", "n"}, []string{"EXEC"}); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	a := sorreltest.Connect(t, addr)
	for range 200 {
		a.Post("CLIENT PAUSE 1000000 WRITE", "GET n")
		a.Hear("OK")
		if before, after := a.Next().Text, a.Ask("GET n").Text; before != after {
			t.Errorf("n went from %s to %s", before, after)
		}
		a.Expect("CLIENT UNPAUSE", "OK")
	}
	done.Wait()
	a.Expect("GET n", `^"4000"$`)
}

func TestAnUnblockedCommandIsCountedAtOnce(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	a, b := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	id := b.Ask("CLIENT ID").Text
	for round := range 50 {
		b.Post("BLPOP q 0")
		a.AwaitInfo("blocked_clients", 1)
		a.Expect("CLIENT UNBLOCK "+id+" ERROR", ":1")
		a.Expect("INFO commandstats", fmt.Sprintf(`cmdstat_blpop:calls=%d,[^\\]*failed_calls=%[1]d\b`, round+1))
		b.Hear("UNBLOCKED")
	}
}
