package server_test

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestDialInMemory(t *testing.T) {
	srv, err := sorreltest.Launch(t, server.Options{}, "--dir", t.TempDir(), "--save", "")
	if err != nil {
		t.Fatal(err)
	}
	dial := func(peer, reached net.Addr) sorreltest.Client {
		conn, err := srv.Dial(peer, reached)
		if err != nil {
			t.Fatal(err)
		}
		return sorreltest.Adopt(t, conn)
	}
	local, waiter := dial(nil, nil), dial(nil, nil)
	local.Expect("CLIENT INFO", ` addr=memory:0 laddr=memory:0 `)
	waiter.Post("BLPOP jobs 0")
	local.AwaitInfo("blocked_clients", 1)
	local.Expect("RPUSH jobs "+strings.Repeat("x", 1<<20), `^:1$`)
	if got := waiter.Next().Elems[1].Text; len(got) != 1<<20 {
		t.Fatalf("the woken client got %d bytes", len(got))
	}

	// The addresses are only labels: nothing is sent to them.
	peer, reached := &net.TCPAddr{IP: net.IPv4(192, 0, 2, 7), Port: 5000}, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 80}
	if _, err := srv.Dial(peer, reached); err == nil || !strings.HasPrefix(err.Error(), "DENIED ") {
		t.Fatalf("protected mode: got %v", err)
	}
	local.Expect("CONFIG SET requirepass secret", `OK`)
	distant := dial(peer, reached)
	distant.Expect("GET a", `^-NOAUTH`)
	distant.Expect("AUTH secret", `OK`)
	distant.Expect("CLIENT INFO", ` addr=192.0.2.7:5000 laddr=192.0.2.1:80 `)

	srv.Close()
	local.Closed()
	if _, err := srv.Dial(nil, nil); !errors.Is(err, net.ErrClosed) {
		t.Fatalf("after Close: got %v", err)
	}
}
