package scripting_test

import (
	"net"
	"strconv"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/server"
)

// keyApartFrom returns a key of another shard.
func keyApartFrom(key string) string {
	for i := 0; ; i++ {
		if other := strconv.Itoa(i); keyspace.ShardOf(keyspace.ByChance.Hash([]byte(other))) != keyspace.ShardOf(keyspace.ByChance.Hash([]byte(key))) {
			return other
		}
	}
}

func TestOtherKeysAreServedUntilAScriptIsBusy(t *testing.T) {
	r := start(t, "--busy-reply-threshold", "600000")
	monitor, runner, reader, second, queued := r.another(), r.another(), r.another(), r.another(), r.another()
	queued.expect("+OK", "MULTI")
	queued.expect("+QUEUED", "INCR", "held")
	monitor.expect("+OK", "MONITOR")
	runner.send("EVAL", "while true do pcall(string.find, ('a'):rep(50), ('a*'):rep(50) .. 'b') end", "1", "held")
	monitor.receive() // the script has its locks

	reader.send("GET", "held")
	second.send("EVAL", "return 1", "0")
	queued.send("EXEC")
	r.expect(":1", "INCR", keyApartFrom("held"))
	r.expect("+OK", "CONFIG", "SET", "busy-reply-threshold", "1")
	reader.next("-BUSY")
	second.next("-BUSY")
	queued.next("-EXECABORT Transaction discarded because of: BUSY")
	r.expect("-BUSY", "PING")
	r.expect("-BUSY", "SHUTDOWN")
	r.expect("-BUSY", "FUNCTION", "KILL")
	r.expect("+OK", "SCRIPT", "KILL")
	runner.next("-ERR Script killed by user")
	reader.expect("null", "GET", "held")
	queued.expect("+PONG", "PING")
	r.expect("-NOTBUSY", "SCRIPT", "KILL")
}

func TestWatchesEndWhileAScriptIsBusy(t *testing.T) {
	r := start(t, "--busy-reply-threshold", "1")
	runner, queued := r.another(), r.another()
	r.expect("+OK", "WATCH", "held")
	queued.expect("+OK", "WATCH", "held")
	queued.expect("+OK", "MULTI")
	runner.send("EVAL", "while true do end", "1", "held")
	r.until("-BUSY", "PING")
	queued.expect("-EXECABORT Transaction discarded because of: BUSY", "EXEC")
	r.expect("+OK", "UNWATCH")
	r.expect("+OK", "SCRIPT", "KILL")
	runner.next("-ERR Script killed by user")

	r.expect("+OK", "WATCH", "other")
	runner.expect("+OK", "SET", "held", "1")
	r.expect("+OK", "MULTI")
	r.expect("+QUEUED", "INCR", "held")
	r.expect("[:2]", "EXEC")
}

func TestAFunctionWithRollbackCanBeKilledAfterWriting(t *testing.T) {
	r := start(t, "--busy-reply-threshold", "1")
	r.expect(`"l"`, "FUNCTION", "LOAD", `#!lua name=l
		--!sorrel rollback spin
		redis.register_function('spin', function() redis.call('set', 'k', 1) while true do end end)`)
	r.journal.take()
	runner := r.another()
	runner.send("FCALL", "spin", "0")
	r.until(`"name": "spin", "command": ["FCALL", "spin", "0"]`, "FUNCTION", "STATS")
	r.expect("-BUSY", "SCRIPT", "KILL")
	r.expect("+OK", "FUNCTION", "KILL")
	runner.next("-ERR Script killed by user")
	r.expect("null", "GET", "k")
	r.expectJournal("")
}

func TestCloseInterruptsAScriptAndJournalsNoneOfIt(t *testing.T) {
	store, err := config.Load([]string{"--dir", t.TempDir(), "--save", "", "--busy-reply-threshold", "1"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{journal: new(journal), addr: listener.Addr().String()}
	srv, err := server.Start(store, server.Options{Listener: listener, Journal: r.journal})
	if err != nil {
		t.Fatal(err)
	}
	defer srv.Close()
	r.user = connect(t, r.addr)
	r.another().send("EVAL", "redis.call('set', 'k', 1) while true do end", "0")
	r.until("BUSY", "PING")
	r.until("UNKILLABLE", "SCRIPT", "KILL")
	r.send("SHUTDOWN", "NOSAVE")
	<-srv.ShutdownRequested()
	srv.Close()
	r.expectJournal("")
}
