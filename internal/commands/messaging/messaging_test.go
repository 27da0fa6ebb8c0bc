package messaging_test

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func do(t *testing.T, c *client.Conn, args ...string) client.Reply {
	t.Helper()
	reply, err := c.Call(args...)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func receive(t *testing.T, c *client.Conn) client.Reply {
	t.Helper()
	reply, err := c.Receive()
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func send(t *testing.T, c *client.Conn, commands ...[]string) {
	t.Helper()
	if _, err := c.Write(client.Encode(commands...)); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got client.Reply, want string) {
	t.Helper()
	if got.String() != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func info(t *testing.T, c *client.Conn, field string) int {
	t.Helper()
	n, _ := strconv.Atoi(regexp.MustCompile(field + `:(\d+)`).FindStringSubmatch(do(t, c, "INFO", "clients", "stats").Text)[1])
	return n
}

func awaitInfo(t *testing.T, c *client.Conn, field string, want int) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); info(t, c, field) != want; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("%s is %d, want %d", field, info(t, c, field), want)
		}
	}
}

// repeat sends the commands that next makes of 0, 1, 2 and so on, until the test ends.
func repeat(t *testing.T, addr string, next func(i int) []string) {
	t.Helper()
	c := client.Connect(t, addr, 2)
	var stop atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for i := 0; !stop.Load(); i += 2 {
			if _, err := c.Pipeline(next(i), next(i+1)); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(func() {
		stop.Store(true)
		running.Wait()
	})
}

func TestMessagesComeInOrderAndOnlyWhileSubscribed(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	for publisher := range 3 {
		repeat(t, addr, func(i int) []string { return []string{"PUBLISH", fmt.Sprint("c", i%2), fmt.Sprint(publisher, " ", i)} })
	}
	c := client.Connect(t, addr, 2)
	for range 200 {
		expect(t, do(t, c, "PSUBSCRIBE", "c?"), `["psubscribe", "c?", :1]`)
		last := map[int]int{}
		for n := 0; ; n++ {
			if n == 5 {
				send(t, c, []string{"PUNSUBSCRIBE"}, []string{"PING"})
			}
			words := receive(t, c).Strings()
			if words[0] == "punsubscribe" {
				break
			}
			var publisher, i int
			if _, err := fmt.Sscan(words[3], &publisher, &i); err != nil {
				t.Fatal(err)
			}
			if before, ok := last[publisher]; ok && i != before+1 {
				t.Fatalf("message %d follows %d", i, before)
			}
			last[publisher] = i
		}
		expect(t, receive(t, c), "+PONG")
	}
}

func TestASubscriberThatStopsReadingIsDropped(t *testing.T) {
	for name, last := range map[string][]string{"idle": {"PING"}, "busy": {"DEBUG", "SLEEP", "3600"}} {
		t.Run(name, func(t *testing.T) {
			addr := sorreltest.Start(t, "--client-output-buffer-limit", "pubsub 1mb 0 0", "--enable-debug-command", "yes").Addr
			subscriber, publisher := client.Connect(t, addr, 3), client.Connect(t, addr, 2)
			do(t, subscriber, "SUBSCRIBE", "c")
			send(t, subscriber, last)
			payload := strings.Repeat("x", 20<<10)
			for sent := 0; do(t, publisher, "PUBLISH", "c", payload).Text != "0"; sent += len(payload) {
				if sent > 256<<20 {
					t.Fatal("the subscriber is still there")
				}
			}
			awaitInfo(t, publisher, "client_output_buffer_limit_disconnections", 1)
		})
	}
}

func TestSubscribersAreNeverIdle(t *testing.T) {
	var ahead atomic.Int64
	clock := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	addr := sorreltest.StartWith(t, server.Options{Clock: clock}, "--timeout", "60").Addr
	subscriber, idle := client.Connect(t, addr, 2), client.Connect(t, addr, 2)
	do(t, subscriber, "SUBSCRIBE", "c")
	do(t, idle, "PING")
	ahead.Store(int64(time.Hour))
	if err := idle.ExpectClosed(); err != nil {
		t.Fatal(err)
	}
	expect(t, do(t, subscriber, "PING"), `["pong", ""]`)
}

// If an invalidation overtook its reply or were lost, the reader would wait for it in vain.
func TestEveryReadOfAChangingKeyIsInvalidatedAfterItsReply(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	repeat(t, addr, func(int) []string { return []string{"INCR", "k"} })
	c := client.Connect(t, addr, 3)
	do(t, c, "CLIENT", "TRACKING", "ON")
	for range 1000 {
		if reply := do(t, c, "GET", "k"); reply.IsAggregate() {
			t.Fatalf("%s came before the reply", reply)
		}
		expect(t, receive(t, c), `>["invalidate", ["k"]]`)
	}
}

func TestRedirection(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	c, target := client.Connect(t, addr, 3), client.Connect(t, addr, 2)
	id := do(t, target, "CLIENT", "ID").Text
	do(t, target, "SUBSCRIBE", "__redis__:invalidate")
	do(t, c, "CLIENT", "TRACKING", "ON", "REDIRECT", id)
	do(t, c, "GET", "k")
	do(t, c, "SET", "k", "1")
	expect(t, receive(t, target), `["message", "__redis__:invalidate", ["k"]]`)
	do(t, c, "SWAPDB", "0", "1")
	expect(t, receive(t, target), `["message", "__redis__:invalidate", $nil]`)
	do(t, target, "QUIT")
	awaitInfo(t, c, "connected_clients", 1)
	do(t, c, "GET", "k")
	do(t, c, "SET", "k", "2")
	expect(t, receive(t, c), `>["tracking-redir-broken", :`+id+`]`)
}

func TestTheTrackingTableIsBounded(t *testing.T) {
	addr := sorreltest.Start(t, "--tracking-table-max-keys", "100").Addr
	c, admin := client.Connect(t, addr, 3), client.Connect(t, addr, 2)
	do(t, c, "CLIENT", "TRACKING", "ON")
	mget := []string{"MGET"}
	for i := range 50000 {
		mget = append(mget, fmt.Sprint("k", i))
	}
	do(t, c, mget...)
	awaitInfo(t, admin, "tracking_total_keys", 100)
	do(t, admin, "CONFIG", "SET", "tracking-table-max-keys", "10")
	awaitInfo(t, admin, "tracking_total_keys", 10)
	evicted := map[string]bool{}
	for len(evicted) < 50000-10 {
		evicted[receive(t, c).String()] = true
	}
	expect(t, do(t, c, "CLIENT", "TRACKING", "OFF"), "+OK")
	awaitInfo(t, admin, "tracking_total_keys", 0)
}

func TestAMarkOutlastsAPause(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	c := client.Connect(t, addr, 3)
	do(t, c, "CLIENT", "TRACKING", "ON", "OPTIN")
	do(t, c, "CLIENT", "CACHING", "YES")
	do(t, c, "CLIENT", "PAUSE", "50")
	do(t, c, "GET", "k")
	do(t, c, "SET", "k", "1")
	expect(t, receive(t, c), `>["invalidate", ["k"]]`)
}
