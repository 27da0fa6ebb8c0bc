package sorreltest

import (
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// Client is a connection whose faults fail a test. Its commands are words between spaces.
type Client struct {
	*client.Conn
	t testing.TB
}

// Connect opens a RESP2 connection for the rest of the test.
func Connect(t testing.TB, addr string) Client {
	t.Helper()
	return Client{client.Connect(t, addr, 2), t}
}

// Adopt is Connect for a connection that is open already.
func Adopt(t testing.TB, conn net.Conn) Client {
	t.Cleanup(func() { conn.Close() })
	return Client{client.New(conn), t}
}

// Post sends commands in one write, and reads nothing.
func (c Client) Post(commands ...string) {
	c.t.Helper()
	var raw []byte
	for _, command := range commands {
		raw = append(raw, client.Encode(strings.Fields(command))...)
	}
	if _, err := c.Write(raw); err != nil {
		c.t.Fatal(err)
	}
}

// Next reads a reply.
func (c Client) Next() client.Reply {
	c.t.Helper()
	reply, err := c.Receive()
	if err != nil {
		c.t.Fatal(err)
	}
	return reply
}

// Ask sends a command and reads its reply.
func (c Client) Ask(command string) client.Reply {
	c.t.Helper()
	c.Post(command)
	return c.Next()
}

// Hear reads a reply, which must match a regular expression when written as in a transcript.
func (c Client) Hear(pattern string) {
	c.t.Helper()
	if got := c.Next().String(); !regexp.MustCompile(pattern).MatchString(got) {
		c.t.Fatalf("got %.2000s, want %s", got, pattern)
	}
}

// Expect is Post and Hear.
func (c Client) Expect(command, pattern string) {
	c.t.Helper()
	c.Post(command)
	c.Hear(pattern)
}

// Closed fails the test unless the server closes the connection without sending more.
func (c Client) Closed() {
	c.t.Helper()
	if err := c.ExpectClosed(); err != nil {
		c.t.Fatal(err)
	}
}

// Info returns the whole part of a number in INFO.
func (c Client) Info(field string) int64 {
	c.t.Helper()
	found := regexp.MustCompile(`(?m)^` + field + `:(-?\d+)`).FindStringSubmatch(c.Ask("INFO").Text)
	if found == nil {
		c.t.Fatalf("INFO has no number %s", field)
	}
	n, _ := strconv.ParseInt(found[1], 10, 64)
	return n
}

// AwaitInfo waits until a field of INFO has a value.
func (c Client) AwaitInfo(field string, want int64) {
	c.t.Helper()
	Await(c.t, field+" to be "+strconv.FormatInt(want, 10), func() bool { return c.Info(field) == want })
}

// Await waits for a condition.
func Await(t testing.TB, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(client.DefaultTimeout); !met(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// Clock moves only when it is told to.
type Clock struct{ elapsed atomic.Int64 }

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return time.Unix(2e9, c.elapsed.Load()) }

// Advance moves the clock on.
func (c *Clock) Advance(d time.Duration) { c.elapsed.Add(int64(d)) }

// FreePort is [testserver.FreePort].
func FreePort(t testing.TB) string {
	t.Helper()
	return testserver.FreePort(t)
}
