package testserver

import (
	"net"
	"strconv"
	"testing"
)

// FreePort returns a port of 127.0.0.1 on which nothing listens. On Linux the system gives it to
// no one else until the test ends, so a server can take it at leisure, and take it again.
func FreePort(t testing.TB) string {
	t.Helper()
	port, err := reservePort(t)
	if err != nil {
		t.Fatal(err)
	}
	return strconv.Itoa(port)
}

// Listen listens on a FreePort. Once the listener is closed, those who still dial it are
// refused, and do not reach the server of another test.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:"+FreePort(t))
	if err != nil {
		t.Fatal(err)
	}
	return l
}
