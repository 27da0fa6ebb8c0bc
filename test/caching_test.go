package test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestAStampedeCausesOneRefill(t *testing.T) {
	const clients = 1000
	addr := sorreltest.Start(t).Addr
	c := sorreltest.Connect(t, addr)
	var fills, hits atomic.Int64
	var running sync.WaitGroup
	for range clients {
		conn := client.Connect(t, addr, 2)
		running.Go(func() {
			switch reply, err := conn.Call("SORREL.GETLEASE", "hot", "600000"); {
			case err != nil:
				t.Error(err)
			case reply.Elems[0].Text == "fill":
				fills.Add(1)
			case reply.Elems[0].Text == "hit" && reply.Elems[1].Text == "value":
				hits.Add(1)
			}
		})
	}
	c.AwaitInfo("blocked_clients", clients-1)
	c.Expect("SET hot value", "OK")
	if running.Wait(); fills.Load() != 1 || hits.Load() != clients-1 {
		t.Errorf("%d clients were told to fill the key and %d got its value", fills.Load(), hits.Load())
	}
}

func TestALeasePassesOn(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	c, first := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	token := first.Ask("SORREL.GETLEASE k 600000").Elems[1].Text
	var line []sorreltest.Client
	for i, leaseMs := range []string{"600000", "1", "600000", "600000"} {
		line = append(line, sorreltest.Connect(t, addr))
		line[i].Post("SORREL.GETLEASE k " + leaseMs)
		c.AwaitInfo("blocked_clients", int64(i+1))
	}
	c.Expect("SORREL.GETLEASE k 10 NOWAIT", "busy")
	c.Expect("SORREL.GETLEASE k 10 TIMEOUT 1", "busy")
	c.Expect("SORREL.RELEASE k 1", "0")
	c.Expect("SORREL.RELEASE k "+token, "1")
	line[0].Hear("fill")
	c.Expect("SORREL.RELEASE k "+token, "0")
	line[0].Close()
	line[1].Hear("fill")
	line[2].Hear("fill")
	c.Expect("RPUSH k element", "1")
	line[3].Hear("WRONGTYPE")
	c.Expect("DEL k", "1")
	c.Expect("SORREL.GETLEASE k 10 NOWAIT", "fill")
	for _, bad := range []string{"k 0", "k 3600001", "k x", "k 1 TIMEOUT -1", "k 1 TIMEOUT", "k 1 NOWAIT NOWAIT"} {
		c.Expect("SORREL.GETLEASE "+bad, "ERR")
	}
}

// lastStep is a journal that keeps the last step.
type lastStep struct{ commands atomic.Pointer[string] }

func (j *lastStep) Append(step engine.Step) int64 {
	text := string(step.Commands)
	j.commands.Store(&text)
	return 1
}

func (*lastStep) Await(int64, <-chan struct{}) error { return nil }
func (*lastStep) Safe() int64                        { return 1 }

func (j *lastStep) expect(t *testing.T, command ...string) {
	t.Helper()
	if got, want := *j.commands.Load(), string(client.Encode(command)); got != want {
		t.Fatalf("the journal has %q, not %q", got, want)
	}
}

func TestJitterIsBoundedAndJournaledAsADeadline(t *testing.T) {
	clock, journal := new(sorreltest.Clock), new(lastStep)
	c := sorreltest.Connect(t, sorreltest.StartWith(t, server.Options{Clock: clock.Now, Journal: journal}).Addr)
	for _, form := range [][]string{
		{"SORREL.SET k v EX 100 JITTER 10", "SET", "k", "v", "PXAT"},
		{"SORREL.SET k v JITTER 10000 XX PX 100000", "SET", "k", "v", "PXAT"},
		{"SORREL.EXPIRE k 100 JITTER 10", "PEXPIREAT", "k"},
		{"SORREL.PEXPIRE k 100000 JITTER 10000 XX", "PEXPIREAT", "k"},
	} {
		var seen [11]int
		for range 300 {
			c.Expect(form[0], "OK|1")
			deadline, _ := c.Ask("PEXPIRETIME k").Int()
			added := deadline - clock.Now().UnixMilli() - 100_000
			if added < 0 || added > 10_000 {
				t.Fatalf("%s added %d ms", form[0], added)
			}
			seen[added/1000]++
			journal.expect(t, append(form[1:], strconv.FormatInt(deadline, 10))...)
		}
		for second, n := range seen[:10] {
			if n == 0 {
				t.Errorf("%s never added %d s", form[0], second)
			}
		}
	}
	for _, bad := range []string{
		"SET k v EX 1 JITTER 1", "SORREL.SET k v JITTER 1", "SORREL.SET k v EX 1 JITTER -1", "SORREL.SET k v EX 1 JITTER",
		"SORREL.SET k v PX 1 JITTER 9223372036854775807", "SORREL.EXPIRE k 1 JITTER x", "SORREL.EXPIRE k 1 NX 1", "SORREL.EXPIRE k 0 JITTER 5",
	} {
		c.Expect(bad, "ERR")
	}
	c.Expect("SORREL.SET k plain", "OK")
	journal.expect(t, "SET", "k", "plain")
	c.Expect("CONFIG SET maxmemory 1 maxmemory-policy allkeys-lru", "OK")
	c.AwaitInfo("evicted_keys", 1)
	journal.expect(t, "DEL", "k")
}
