package replication_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/replication"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func pair(t *testing.T, settings string) (primary, replica *node, link *proxy) {
	t.Parallel()
	primary, replica = start(t, settings), start(t, settings)
	return primary, replica, replica.via(primary)
}

func (n *node) eval(script, pattern string) {
	n.t.Helper()
	n.must(n.Send("EVAL", script, "0"))
	n.Hear(pattern)
}

func TestWhatAReplicaRefuses(t *testing.T) {
	primary, replica, link := pair(t, cache)
	for command, reply := range map[string]string{
		"SET a 1": "^-READONLY", "FLUSHALL": "^-READONLY", "WAIT 1 0": "replica instances", "WAITAOF 0 1 0": "replica instances",
		"FAILOVER": "not valid", "HELLO": `"role", "replica"`, "REPLICAOF " + hostPort(link.addr): "Already connected",
		"REPLICAOF a x": "Invalid master port", "REPLICAOF a,b 1": "Invalid master host", "CLIENT LIST TYPE master": "flags=M",
	} {
		replica.Expect(command, reply)
	}
	primary.Expect("CLIENT LIST TYPE replica", "flags=S")
	replica.eval("return redis.call('SET', 'a', 1)", "^-READONLY")
	replica.eval("#!lua\nreturn 1", "^-READONLY")
	replica.eval("#!lua flags=no-writes\nreturn 1", ":1")

	replica.Expect("CLIENT KILL TYPE master", ":1")
	primary.await("sync_partial_ok", "1")
	replica.do("CONFIG SET replica-serve-stale-data no")
	link.cut("")
	replica.eventually("GET a", "^-MASTERDOWN")
	replica.Expect("SYNC", "^-MASTERDOWN")
	replica.eval("return 1", "^-MASTERDOWN")
	replica.eval("#!lua flags=no-writes\nreturn 1", "^-MASTERDOWN")
	replica.eval("#!lua flags=no-writes,allow-stale\nreturn redis.call('ECHO', 'x')", `"x"`)
	replica.eval("#!lua flags=no-writes,allow-stale\nreturn redis.call('GET', 'a')", "stale replica")
	replica.do("CONFIG SET replica-serve-stale-data yes")
	replica.Expect("SYNC", "^-NOMASTERLINK")
}

func TestAReplicaHidesWhatHasExpiredAndEvictsNothing(t *testing.T) {
	t.Parallel()
	slow, fast := new(sorreltest.Clock), new(sorreltest.Clock)
	primary, replica := startAt(t, slow.Now, cache), startAt(t, fast.Now, cache+" --maxmemory 1 --maxmemory-policy allkeys-lru")
	primary.do("SET a 1 EX 10", "HSET h f 1 g 2", "HEXPIRE h 10 FIELDS 1 f")
	replica.follow(primary)
	primary.do("SET b 1 EX 10")
	replica.catchUp(primary)
	fast.Advance(time.Minute)
	for command, reply := range map[string]string{"MGET a b": `\[\$nil, \$nil\]`, "HGETALL h": `^\["g", "2"\]$`, "KEYS *": `^\["h"\]$`, "DBSIZE": ":3"} {
		replica.Expect(command, reply)
	}
	primary.do("PERSIST a", "HPERSIST h FIELDS 1 f")
	replica.catchUp(primary)
	replica.Expect("GET a", `"1"`)
	replica.Expect("HGET h f", `"1"`)
	replica.do("CONFIG SET maxmemory 0", "REPLICAOF NO ONE")
	replica.eventually("DBSIZE", ":2")
}

func TestAWritableReplica(t *testing.T) {
	primary, replica, _ := pair(t, journaled)
	replica.do("CONFIG SET replica-read-only no", "RPUSH own a", "SET brief 1 PX 1")
	replica.eventually("DBSIZE", ":1")
	primary.do("SET a 1")
	replica.catchUp(primary)
	replica.do("REPLICAOF NO ONE")
	replica.eventually("LSET own 0 b", "OK")
	primary.follow(replica)
	primary.equals(replica)
	replica.startOn(replica.kill(), journaled).Expect("LINDEX own 0", `"b"`)
}

func TestMessagesAndWakeUpsReachAReplica(t *testing.T) {
	primary, replica, _ := pair(t, journaled)
	listener, reader := replica.connect(), replica.connect()
	listener.Expect("SUBSCRIBE news", "subscribe")
	listener.Expect("SSUBSCRIBE local", "ssubscribe")
	reader.Post("XREAD BLOCK 0 STREAMS s $")
	replica.await("blocked_clients", "1")
	primary.do("PUBLISH news one", "SPUBLISH local two", "XADD s 1-1 f three")
	listener.Hear("one")
	listener.Hear("two")
	reader.Hear("three")
	primary.Expect("WAIT 1 0", ":1")
	replica.equals(primary)
	replica.startOn(replica.kill(), journaled).Expect("XLEN s", ":1")
}

func TestATransactionAppearsAtOnce(t *testing.T) {
	primary, replica, _ := pair(t, journaled)
	padding := "SET pad " + strings.Repeat("x", 300<<10)
	for i := range 10 {
		primary.do("MULTI", "INCR a", padding, "INCR b")
		primary.Post("EXEC")
		replica.Ask("BGREWRITEAOF")
		for seen := ""; seen != strconv.Itoa(i+1); {
			both := replica.Ask("MGET a b").Elems
			if seen = both[0].Text; seen != both[1].Text {
				t.Fatalf("the replica shows %v", both)
			}
		}
		primary.Next()
	}
	primary.Expect("WAIT 1 0", ":1") // a replica shows a write just before it has journaled it
	replica.startOn(replica.kill(), journaled).Expect("MGET a b", `\["10", "10"\]`)
}

func TestDemotionEndsWaits(t *testing.T) {
	t.Parallel()
	primary, n := start(t, cache), start(t, cache)
	blocked := n.connect()
	blocked.Post("BLPOP jobs 0")
	n.await("blocked_clients", "1")
	n.follow(primary)
	blocked.Hear("^-UNBLOCKED")
	blocked.Closed()
}

// increment counts the increments that are acknowledged to some clients, until each gets an error.
func increment(n *node) (acknowledged *atomic.Int64, wait func()) {
	var clients sync.WaitGroup
	acknowledged = new(atomic.Int64)
	for range 4 {
		c := n.connect()
		clients.Go(func() {
			for _, err := c.Call("INCR", "n"); err == nil; _, err = c.Call("INCR", "n") {
				acknowledged.Add(1)
			}
		})
	}
	sorreltest.Await(n.t, "some writes", func() bool { return acknowledged.Load() > 200 })
	return acknowledged, clients.Wait
}

func TestFailoverLosesNoWrite(t *testing.T) {
	eachKind(t, func(t *testing.T, settings string) {
		primary, replica := start(t, settings), start(t, settings)
		primary.Expect("FAILOVER", "requires connected replicas")
		replica.follow(primary)
		primary.Expect("FAILOVER FORCE", "requires both")
		primary.Expect("FAILOVER TO a 1", "not a replica")
		primary.Expect("FAILOVER ABORT", "No failover")
		acknowledged, wait := increment(primary)
		primary.do("FAILOVER TO " + hostPort(replica.addr))
		wait()
		replica.Expect("INCR n", ":"+strconv.FormatInt(acknowledged.Load()+1, 10)+"$")
		primary.equals(replica)
		replica.expectSyncs(0, 1)
	})
}

func TestFailoverAndShutdownWaitForTheReplica(t *testing.T) {
	primary, replica, link := pair(t, cache)
	primary.Expect("WAIT 1 0", ":1")
	link.muted.Lock()
	primary.do("SET a 1", "FAILOVER TIMEOUT 1")
	primary.await("master_failover_state", "no-failover")
	primary.Expect("WAIT 1 1", ":0")
	waiter := primary.connect()
	waiter.Post("SET b 1", "WAIT 1 0")
	waiter.Hear("OK")
	primary.do("FAILOVER")
	writer, stopper := primary.connect(), primary.connect()
	writer.Post("SET a 2")
	primary.await("blocked_clients", "2")
	primary.do("CLIENT UNPAUSE")
	primary.Expect("REPLICAOF NO ONE", "failing over")
	primary.Expect("GET a", `"1"`)
	primary.do("FAILOVER ABORT")
	writer.Hear("OK")

	primary.do("CONFIG SET shutdown-timeout 1000")
	stopper.Post("SHUTDOWN")
	primary.eventually("SHUTDOWN ABORT", "OK")
	stopper.Hear("Errors trying")
	primary.do("SET a 3")
	stopper.Post("SHUTDOWN")
	link.muted.Unlock()
	<-primary.server.ShutdownRequested()
	replica.Expect("GET a", `"3"`)
}

func TestMinReplicasAndWaitAOF(t *testing.T) {
	primary, replica, link := pair(t, journaled+" --appendfsync always")
	primary.do("CONFIG SET min-replicas-to-write 1", "SET a 1")
	primary.Expect("WAITAOF 1 1 0", `\[:1, :1\]`)
	primary.Expect("WAIT 2 1", ":1")
	replica.do("CONFIG SET appendonly no")
	replica.awaitLog("journal is off")
	primary.do("SET a 2")
	primary.Expect("WAITAOF 0 1 20", `\[:1, :0\]`)
	link.cut("")
	primary.eventually("SET a 3", "^-NOREPLICAS")
	primary.eval("return redis.call('GET', 'a')", `"[23]"`)
	link.cut(primary.addr)
	primary.eventually("SET a 4", "OK")
}

// acknowledged is a policy under which a write is safe once a replica has acknowledged it.
type acknowledged struct{ *replication.Node }

func (acknowledged) Safe() int64 { return 0 }

func (a acknowledged) Await(position int64, _ <-chan struct{}) error {
	a.AwaitReplicas(context.Background(), func(all []*replication.Replica) bool { return len(all) > 0 && all[0].Acked >= position })
	return nil
}

func TestAControlPlane(t *testing.T) {
	t.Parallel()
	primary, replica := start(t, journaled), start(t, journaled)
	p, r, heard := primary.server.Node(), replica.server.Node(), make(chan string, 2)
	r.SetControl(replication.Control{NodeID: "r1", OnPrimaryMessage: func(message []byte) { heard <- "down " + string(message) }})
	p.SetControl(replication.Control{Policy: acknowledged{p}, OnReplicaMessage: func(id string, message []byte) { heard <- id + " " + string(message) }})
	link := replica.via(primary)
	primary.do("SET a 1")
	replica.Expect("GET a", `"1"`)
	acked := func() (position int64) {
		p.AwaitReplicas(t.Context(), func(all []*replication.Replica) bool { position = all[0].Acked; return true })
		return position
	}

	before := p.Status().Offset
	primary.must(p.SendToReplica("r1", []byte("lease?")))
	got := <-heard
	primary.must(r.SendToPrimary([]byte("granted")))
	if got += ", " + <-heard; got != "down lease?, r1 granted" || r.Status().Offset != before || acked() != before {
		t.Errorf("heard %q, with %+v and %d acknowledged after offset %d", got, r.Status(), acked(), before)
	}

	link.muted.Lock()
	primary.Post("SET a 2")
	replica.eventually("GET a", `"2"`)
	if acked() != before {
		t.Errorf("a muted replica has acknowledged %d", acked())
	}
	link.muted.Unlock()
	primary.Hear("OK")
	r.Promote()
	replica.do("SET a 3")
}
