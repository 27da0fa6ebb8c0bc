package testserver

import (
	"net"
	"testing"
)

func TestAFreePortGoesOnlyToThoseWhoNameIt(t *testing.T) {
	reserved := map[string]bool{}
	for range 200 {
		l := Listen(t)
		reserved[l.Addr().String()] = true
		l.Close()
	}
	for range 2000 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		if l.Close(); reserved[l.Addr().String()] {
			t.Fatal("the system gave out", l.Addr())
		}
	}
	for addr := range reserved {
		l, err := net.Listen("tcp", addr)
		if err != nil {
			t.Fatal(err)
		}
		l.Close()
	}
}
