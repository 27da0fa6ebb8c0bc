package replication_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/certs"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

const library = "#!lua name=l\nredis.register_function{function_name='f', callback=function() return 7 end, flags={'no-writes'}}"

func eachKind(t *testing.T, test func(t *testing.T, settings string)) {
	t.Parallel()
	for name, settings := range map[string]string{"journaled": journaled, "saving": saving, "cache": cache} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, settings)
		})
	}
}

func TestFullThenPartialSync(t *testing.T) {
	eachKind(t, func(t *testing.T, settings string) {
		primary, replica := start(t, settings), start(t, settings)
		_, err := primary.Call("FUNCTION", "LOAD", library)
		primary.must(err)
		primary.do("SET a 1", "SELECT 3", "RPUSH l x")
		link := replica.via(primary)
		replica.Expect("FCALL f 0", ":7")
		replica.Expect("ROLE", `^\["slave", "127.0.0.1", :\d+, "connected", :\d+\]$`)
		primary.do("RPUSH l y")
		primary.Expect("WAIT 1 0", ":1")
		primary.Expect("ROLE", `^\["master", :\d+, \[\["127.0.0.1", "\d+", "[1-9]\d*"\]\]\]$`)

		link.cut("")
		replica.await("master_link_status", "down")
		primary.do("RPUSH l z") // with no SELECT before it
		link.cut(primary.addr)
		replica.equals(primary)
		primary.expectSyncs(1, 1)
		if found := replica.discarded(); found != nil {
			t.Errorf("an empty replica has set aside %v", found)
		}
	})
}

func TestOnlyTheFilesReachBeyondTheBacklog(t *testing.T) {
	eachKind(t, func(t *testing.T, settings string) {
		primary, replica := start(t, settings+" --repl-backlog-size 16kb"), start(t, cache)
		primary.do("SET a 1")
		link := replica.via(primary)
		link.cut("")
		primary.await("connected_slaves", "0")
		primary.fill("k", 400)
		link.cut(primary.addr)
		if replica.equals(primary); settings == journaled {
			primary.expectSyncs(1, 1)
		} else {
			primary.expectSyncs(2, 0)
		}
		if found := replica.discarded(); found != nil {
			t.Errorf("a replica that was only behind has set aside %v", found)
		}
	})
}

func TestRestartsResyncPartially(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{journaled, saving} {
		restart := func(n *node, more string) *node {
			if settings == journaled {
				return n.startOn(n.kill(), settings+more)
			}
			n.Post("SHUTDOWN")
			<-n.server.ShutdownRequested()
			n.server.Close()
			return n.startOn(n.fs, settings+more)
		}
		primary, replica := start(t, settings), start(t, settings)
		link := replica.via(primary)
		primary.do("SELECT 5", "INCR n")
		replica.equals(primary)
		replica.do("BGREWRITEAOF") // the base has to remember the database
		replica.await("aof_rewrite_in_progress", "0")
		replica = restart(replica, " --replicaof "+hostPort(link.addr))
		primary.do("INCR n")
		replica.equals(primary)
		primary.expectSyncs(1, 1)

		id := primary.field("master_replid")
		primary = restart(primary, "")
		primary.do("INCR n")
		link.cut(primary.addr)
		replica.equals(primary)
		if primary.expectSyncs(0, 1); primary.field("master_replid") == id || primary.field("master_replid2") != id {
			t.Errorf("the primary has not branched from %s: %s", id, primary.Ask("INFO replication").Text)
		}
	}
}

func TestAPrimaryThatLostItsTail(t *testing.T) {
	t.Parallel()
	primary, replica := start(t, journaled+" --appendfsync no"), start(t, journaled)
	link := replica.via(primary)
	primary.do("SET kept 1")
	older := primary.fs.Kill()
	primary.do("SET lost 1")
	replica.equals(primary)
	primary.kill()
	if primary = primary.startOn(older, journaled); primary.server.Node().Status().Intact {
		t.Error("a journal that was not closed counts as intact")
	}
	primary.do("SET else 1", "SET more 1") // which takes it past the replica's offset
	link.cut(primary.addr)
	replica.equals(primary)
	primary.expectSyncs(1, 0)

	found := replica.discarded()
	if replica.awaitLog("set aside"); len(found) != 1 {
		t.Fatalf("set aside: %v", found)
	}
	rescue := replica.startOn(replica.fs.Kill(), cache+" --dbfilename "+found[0])
	rescue.Expect("MGET kept lost", `\["1", "1"\]`)

	primary.server.Close()
	if !primary.startOn(primary.fs, journaled).server.Node().Status().Intact {
		t.Error("a journal that was closed does not count as intact")
	}
}

func TestWhatIsSetAsideIsBounded(t *testing.T) {
	t.Parallel()
	replica := start(t, cache+" --replica-set-aside-files 2")
	replica.fill("k", 16)
	var first string
	for i := range 4 {
		primary := start(t, cache)
		primary.do("SET a 1")
		if replica.follow(primary); i == 0 {
			first = replica.discarded()[0]
		}
	}
	if found := replica.discarded(); len(found) != 2 || found[0] != first {
		t.Errorf("kept %v, want two files, and %s among them", found, first)
	}
}

func TestPromotionKeepsTheOthersInSync(t *testing.T) {
	eachKind(t, func(t *testing.T, settings string) {
		a, b, c, chained := start(t, settings), start(t, settings), start(t, settings), start(t, settings)
		a.do("PFADD h x", "SELECT 2", "SET k 1")
		b.follow(a)
		c.follow(a)
		a.do("INCR k")
		b.catchUp(a)
		chained.follow(b) // its stream goes on in database 2
		a.do("INCR k")
		for _, n := range []*node{b, c, chained} {
			n.equals(a)
		}
		b.do("PFCOUNT h") // which is no write of its own
		a.do("SELECT 0", "PFCOUNT h")
		for _, n := range []*node{b, c, chained} {
			n.catchUp(a)
		}
		b.do("MULTI", "SLAVEOF NO ONE", "CLIENT KILL TYPE normal", "EXEC", "SET new 1")
		a.follow(b)
		c.follow(b)
		for _, n := range []*node{a, c, chained} {
			n.equals(b)
		}
		b.expectSyncs(1, 3)
	})
}

func TestTheJournalsFileComesAndGoes(t *testing.T) {
	t.Parallel()
	primary, replica := start(t, cache), start(t, cache)
	link := replica.via(primary)
	for _, on := range []string{"yes", "no", "yes"} {
		for _, n := range []*node{primary, replica} {
			n.do("CONFIG SET appendonly " + on)
			primary.fill(on, 64)
			n.await("aof_rewrite_in_progress", "0")
		}
	}
	replica.equals(primary)
	replica = replica.startOn(replica.kill(), journaled+" --replicaof "+hostPort(link.addr))
	replica.equals(primary)
	primary.expectSyncs(1, 1)
}

// TestAFullSyncIsAtomicOnDisk looks at the files before each call that a full sync makes.
func TestAFullSyncIsAtomicOnDisk(t *testing.T) {
	t.Parallel()
	primary, replica := start(t, cache), start(t, journaled+" --appendfsync always")
	primary.do("MSET a new b new")
	replica.do("MSET a old b old")
	images, rng := make(chan *vfstest.FS, 1000), rand.New(rand.NewPCG(1, 1))
	turn := make(chan struct{}, 1)
	replica.fs.SetFault(func(op, _ string) error {
		if turn <- struct{}{}; op == "Rename" || op == "SyncDir" || op == "Remove" {
			images <- replica.fs.Kill()
			images <- replica.fs.LosePower(rng)
		}
		<-turn
		return nil
	})
	replica.follow(primary)
	replica.fs.SetFault(nil)
	images <- replica.fs.LosePower(rand.New(rand.NewPCG(2, 2)))
	id, seen := primary.field("master_replid"), map[string]bool{}
	for range len(images) {
		n := replica.startOn(<-images, journaled)
		data := n.Ask("MGET a b").String()
		if seen[data] = true; (data == `["new", "new"]`) != (n.field("master_replid2") == id) {
			t.Fatalf("%s has the lineage %s", data, n.Ask("INFO replication").Text)
		}
		n.server.Close()
	}
	if len(seen) != 2 || !seen[`["old", "old"]`] || !seen[`["new", "new"]`] {
		t.Errorf("a crash leaves %v", seen)
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	primary, replica := start(t, cache), start(t, cache)
	primary.do("ACL SETUSER r on >secret +psync +replconf +ping", "CONFIG SET requirepass other")
	replica.do("REPLICAOF " + hostPort(primary.addr))
	replica.await("master_link_error", "NOAUTH")
	replica.do("CONFIG SET masteruser r masterauth wrong")
	replica.await("master_link_error", "WRONGPASS")
	replica.do("CONFIG SET masterauth secret")
	replica.catchUp(primary)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	id, err := certs.New(t.TempDir(), "both", nil)
	if err != nil {
		t.Fatal(err)
	}
	settings, port := cache+" --tls-cert-file "+id.CertFile+" --tls-key-file "+id.KeyFile+" --tls-ca-cert-file "+id.CertFile, sorreltest.FreePort(t)
	primary := start(t, settings+" --bind 127.0.0.1 --tls-port "+port)
	primary.fill("k", 600)
	replica := start(t, settings+" --tls-replication yes --replicaof 127.0.0.1 "+port)
	replica.equals(primary)
	primary.fill("l", 600)
	primary.Expect("WAIT 1 0", ":1")
	replica.equals(primary)
}

func TestTheRoleIsRewritten(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "sorrel.conf")
	primary := start(t, cache)
	primary.must(os.WriteFile(file, []byte("save \"\"\n"), 0o600))
	srv, err := sorreltest.Launch(t, server.Options{}, file, "--dir", t.TempDir())
	primary.must(err)
	replica := sorreltest.Connect(t, srv.Addresses()[0].String())
	for _, wanted := range []string{hostPort(primary.addr), "NO ONE"} {
		replica.Post("MULTI", "REPLICAOF "+wanted, "CONFIG REWRITE", "EXEC")
		for _, reply := range []string{"OK", "QUEUED", "QUEUED", `\[\+OK, \+OK\]`} {
			replica.Hear(reply)
		}
		text, err := os.ReadFile(file)
		if primary.must(err); strings.Contains(string(text), hostPort(primary.addr)) == (wanted == "NO ONE") {
			t.Errorf("after REPLICAOF %s:\n%s", wanted, text)
		}
		// While the sync loads, the next transaction would be refused.
		sorreltest.Await(t, "the role to settle", func() bool {
			info := replica.Ask("INFO replication").Text
			return strings.Contains(info, "master_link_status:up") || strings.Contains(info, "role:master")
		})
	}
}
