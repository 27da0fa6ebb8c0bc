package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

// peer plays a server: it expects each command in turn, answers it, and then stays silent.
func peer(t *testing.T, commandsAndReplies ...string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	t.Cleanup(func() { listener.Close(); <-done })
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		c := New(conn, Limits{})
		for script := commandsAndReplies; len(script) > 0; script = script[2:] {
			if got, err := c.Receive(); err != nil || Format(got.Strings()) != script[0] {
				t.Errorf("got %v (%v), want %s", got, err, script[0])
				return
			}
			_, _ = io.WriteString(conn, script[1])
		}
		_, _ = io.Copy(io.Discard, conn)
	}()
	return listener.Addr().String()
}

func TestASession(t *testing.T) {
	address := peer(t, "AUTH u p", "+OK\r\n", "HELLO 3", "%0\r\n", "GET k", ">1\r\n+news\r\n%1\r\n+a\r\n:1\r\n",
		"ONE", "", `TWO ""`, "-ERR no\r\n+OK\r\nraw")
	c, err := Dial(t.Context(), address, Options{User: "u", Password: "p", RESP3: true, Source: "127.0.0.1", Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	var push Reply
	c.OnPush = func(r Reply) { push = r }
	reply, err := c.Call("GET", "k")
	if a, _ := reply.Field("a"); err != nil || a.Text != "1" || push.String() != ">[+news]" {
		t.Errorf("got %v (%v) after %v", reply, err, push)
	}
	c.Send("ONE")
	c.SendBytes([]byte("TWO"), nil)
	if err := c.Flush(); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"-ERR no", "+OK"} {
		if got, err := c.Receive(); got.String() != want {
			t.Errorf("got %v (%v), want %s", got, err, want)
		}
	}
	if raw, err := c.Reader().Peek(3); string(raw) != "raw" {
		t.Errorf("got %q (%v)", raw, err)
	}
	c.SetTimeout(time.Millisecond)
	if _, err := c.Receive(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v from a silent server", err)
	}
}

func TestAFailedLogin(t *testing.T) {
	if _, err := Dial(t.Context(), peer(t, "AUTH p", "-WRONGPASS\r\n"), Options{Password: "p"}); !errors.Is(err, Refusal("WRONGPASS")) {
		t.Errorf("got %v for a wrong password", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(10*time.Millisecond, cancel)
	if _, err := Dial(ctx, peer(t), Options{Password: "p"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}
