package transfer_test

import (
	"bufio"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func migrateTo(addr string) string { return "MIGRATE " + strings.Replace(addr, ":", " ", 1) }

func TestMigrate(t *testing.T) {
	addr := sorreltest.Start(t, "--requirepass", "secret").Addr
	from, to, migrate := sorreltest.Connect(t, sorreltest.Start(t).Addr), sorreltest.Connect(t, addr), migrateTo(addr)
	to.Expect("AUTH secret", "OK")
	to.Expect("SET busy theirs", "OK")
	from.Expect("MSET a 1 b 2 busy ours", "OK")
	from.Expect("EXPIRE b 1000", ":1")
	from.Expect(migrate+" none 0 5000", "NOKEY")
	from.Expect(migrate+" a 0 5000 KEYS b", "empty string")
	from.Expect(migrate+" a 0 5000 AUTH wrong", "WRONGPASS")
	from.Expect(migrate+" a 99 5000 AUTH secret", "DB index")
	to.Expect("DBSIZE", ":1")
	several := append(append(strings.Fields(migrate), ""), strings.Fields("0 5000 AUTH2 default secret KEYS a a none busy b")...)
	if err := from.Send(several...); err != nil {
		t.Fatal(err)
	}
	from.Hear("BUSYKEY")
	from.Expect("KEYS *", `^\["busy"\]$`)
	to.Expect("MGET a b busy", `"1", "2", "theirs"`)
	to.Expect("TTL b", `:(1000|9\d\d)$`)
	from.Expect(migrate+" busy 0 5000 COPY REPLACE", "NOAUTH")
	// The idle connections are stale after this.
	to.Expect("CLIENT KILL TYPE normal", `:[1-9]`)
	from.Expect(migrate+" busy 0 5000 COPY REPLACE AUTH secret", `^\+OK`)
	to.Expect("GET busy", "ours")
	from.Post("MULTI", migrate+" busy 1 5000 AUTH secret", "DBSIZE", "EXEC")
	for _, reply := range []string{"OK", "QUEUED", "QUEUED", `OK"?, :0`} {
		from.Hear(reply)
	}
}

func TestWritersWaitForMigrate(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	addr := sorreltest.Start(t).Addr
	mover, writer, other := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	mover.Expect("SET {k} 10", "OK")
	mover.Post(migrateTo(listener.Addr().String()) + " {k} 0 60000")
	target, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = target.Close() }()
	writer.Post("INCR {k}")
	other.Expect("GET {k}", `"10"`)
	other.Expect("SET {k}2 v", "OK")
	if !writer.Quiet(20 * time.Millisecond) {
		t.Fatal("a key was changed on its way")
	}
	in := bufio.NewReader(target)
	for _, want := range []string{"SELECT", "RESTORE"} {
		if command, err := client.Read(in); err != nil || command.Strings()[0] != want {
			t.Fatalf("got %v, %v, want %s", command, err, want)
		}
		_, _ = target.Write([]byte("+OK\r\n"))
	}
	mover.Hear("OK")
	writer.Hear("^:1$")
	mover.Expect(migrateTo(listener.Addr().String())+" {k} 0 10", "IOERR")
	writer.Expect("INCR {k}", "^:2$")
}
