package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/slots"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/clustertest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// With two shards, the tag {b} is the first one's and {a} the second one's.
const slotA, slotB = "15495", "3300"

func start(t *testing.T, shards int, args ...string) (c *clustertest.Cluster, first, second *clustertest.Node) {
	t.Parallel()
	c = clustertest.Start(t, clustertest.Options{Shards: shards, Args: args})
	return c, c.Nodes[0], c.Nodes[min(1, shards-1)]
}

func redirect(code, slot string, to *clustertest.Node) string {
	return "^-" + code + " " + slot + " " + regexp.QuoteMeta(to.Addr) + "$"
}

func migrate(to *clustertest.Node, keys string) string {
	host, port, _ := strings.Cut(to.Addr, ":")
	return fmt.Sprint("MIGRATE ", host, " ", port, " ", keys, " 0 60000")
}

func TestRedirections(t *testing.T) {
	_, first, second := start(t, 2)
	first.Expect("SET b 1", "OK")
	first.Expect("GET a", redirect("MOVED", slotA, second))
	first.Expect("SPUBLISH a hello", redirect("MOVED", slotA, second))
	first.Expect("EVAL return(1) 1 a", redirect("MOVED", slotA, second))
	first.Expect("EVAL return(redis.call('get','a')) 0", "non local key")
	first.Post("MULTI", "GET b", "GET a", "EXEC")
	for _, want := range []string{"OK", "QUEUED", "^-MOVED", "^-EXECABORT"} {
		first.Hear(want)
	}
	first.Expect("CONFIG SET maxmemory 1", "OK")
	first.Expect("SET a 1", "^-MOVED")
	first.Expect("SET b 1", "^-OOM")

	second.Expect("CONFIG SET cluster-announce-hostname second.test", "OK")
	first.Expect("CONFIG SET cluster-preferred-endpoint-type hostname", "OK")
	first.AwaitReply("CLUSTER SLOTS", "second.test")
	first.Expect("GET a", `^-MOVED \d+ second.test:\d+$`)
}

func TestSlotMovesKeyByKey(t *testing.T) {
	_, source, target := start(t, 2)
	source.Expect("MSET {b}1 one {b}2 two", "OK")
	blocked, subscriber, queuer, watcher := source.Connect(), source.Connect(), source.Connect(), source.Connect()
	blocked.Post("BLPOP {b}list 0")
	source.AwaitInfo("blocked_clients", 1)
	mover := source.Connect()
	mover.Post("BLMOVE {b}from {b}to LEFT LEFT 0")
	source.AwaitInfo("blocked_clients", 2)
	subscriber.Expect("SSUBSCRIBE {b}channel", "ssubscribe")
	watcher.Expect("WATCH {b}none", "OK")
	queuer.Expect("MULTI", "OK")
	queuer.Expect("GET {b}1", "QUEUED")

	target.Expect("CLUSTER SETSLOT "+slotB+" NODE "+target.ID, "still hold keys")
	target.Expect("CLUSTER SETSLOT "+slotB+" IMPORTING "+source.ID, "OK")
	source.Expect("CLUSTER SETSLOT "+slotB+" MIGRATING "+target.ID, "OK")
	source.Expect("CLUSTER NODES", regexp.QuoteMeta("["+slotB+"->-"+target.ID+"]"))
	source.Expect(migrate(target, "{b}1"), "OK")
	source.Expect("GET {b}1", redirect("ASK", slotB, target))
	source.Expect("GET {b}2", "two")
	source.Expect("RPUSH {b}from x", "^-ASK")
	source.Expect("MGET {b}1 {b}2", "^-TRYAGAIN")
	target.Expect("GET {b}1", redirect("MOVED", slotB, source))
	target.Post("ASKING", "GET {b}1", "GET {b}1", "ASKING", "MGET {b}1 {b}2", "ASKING", "MULTI", "GET {b}1", "GET {b}1", "EXEC", "DBSIZE")
	for _, want := range []string{"OK", "one", "^-MOVED", "OK", "^-TRYAGAIN", "OK", "OK", "QUEUED", "QUEUED", `"one", "one"`, ":1"} {
		target.Hear(want)
	}

	source.Expect(migrate(target, "{b}2"), "OK")
	target.Expect("CLUSTER SETSLOT "+slotB+" NODE "+target.ID, "OK")
	source.Expect("CLUSTER SETSLOT "+slotB+" NODE "+target.ID, "OK")
	target.Expect("MGET {b}1 {b}2", `"one", "two"`)
	blocked.Hear(redirect("MOVED", slotB, target))
	mover.Hear("^-MOVED")
	subscriber.Hear(`"sunsubscribe", "{b}channel", :0`)
	queuer.Expect("EXEC", redirect("MOVED", slotB, target))
	queuer.Expect("EXEC", "without MULTI")
	watcher.Expect("MULTI", "OK")
	watcher.Expect("EXEC", "nil")
}

func TestCoverage(t *testing.T) {
	_, first, second := start(t, 2)
	blocked := first.Connect()
	blocked.Post("BLPOP b 0")
	first.AwaitInfo("blocked_clients", 1)
	second.Expect("CLUSTER DELSLOTS "+slotA, "OK")
	blocked.Hear("^-CLUSTERDOWN The cluster is down$")
	first.Expect("GET a", "^-CLUSTERDOWN Hash slot not served")
	first.Expect("SPUBLISH b hello", ":0")
	first.Expect("CONFIG SET cluster-allow-reads-when-down yes cluster-allow-pubsubshard-when-down no", "OK")
	first.Expect("CLUSTER INFO", "cluster_state:fail")
	first.Expect("GET b", "nil")
	first.Expect("SET b 1", "only accepts read commands")
	first.Expect("SPUBLISH b hello", "^-CLUSTERDOWN")
	first.Expect("CONFIG SET cluster-require-full-coverage no", "OK")
	first.AwaitReply("SET b 1", "OK")
}

func TestMessagesReachEveryNodeOnceInOrder(t *testing.T) {
	c, publisher, _ := start(t, 3)
	var subscribers []sorreltest.Client
	for _, n := range c.Nodes {
		subscribers = append(subscribers, n.Connect())
		subscribers[n.Index].Expect("SUBSCRIBE news", "subscribe")
	}
	const messages = 500
	for i := range messages {
		publisher.Post(fmt.Sprint("PUBLISH news ", i))
	}
	publisher.Post("EVAL redis.call('publish','news','last') 0")
	for _, s := range subscribers {
		for i := range messages {
			s.Hear(fmt.Sprintf(`"%d"\]$`, i))
		}
		s.Hear("last")
	}
}

func TestKeysOfSlots(t *testing.T) {
	_, n, _ := start(t, 1, "--enable-debug-command", "yes")
	// Slots of one shard share a table, and one of them outgrows several segments.
	bySlot, all := map[slots.Slot][]string{}, []string{}
	for tag, tags := 0, 0; tags < 40; tag++ {
		if slot := slots.Of(fmt.Append(nil, tag)); slot%256 == 7 {
			command := "MSET"
			for i := range 1 + 3000/(1+tags*tags) {
				key := fmt.Sprintf("{%d}%d", tag, i)
				bySlot[slot], all, command = append(bySlot[slot], key), append(all, key), command+" "+key+" x"
			}
			n.Expect(command, "OK")
			tags++
		}
	}
	same := func(what string, got []client.Reply, want []string) {
		t.Helper()
		var names []string
		for _, key := range got {
			names = append(names, key.Text)
		}
		if slices.Sort(names); !slices.Equal(names, slices.Sorted(slices.Values(want))) {
			t.Fatalf("%s: got %d keys, want %d", what, len(got), len(want))
		}
	}
	for slot, keys := range bySlot {
		n.Expect(fmt.Sprint("CLUSTER COUNTKEYSINSLOT ", slot), fmt.Sprintf("^:%d$", len(keys)))
		same(fmt.Sprint("slot ", slot), n.Ask(fmt.Sprint("CLUSTER GETKEYSINSLOT ", slot, " 10000")).Elems, keys)
	}
	var scanned []client.Reply
	for cursor, more := "0", true; more; more = cursor != "0" {
		reply := n.Ask("SCAN " + cursor)
		cursor, scanned = reply.Elems[0].Text, append(scanned, reply.Elems[1].Elems...)
	}
	same("SCAN", scanned, all)
	for range 50 {
		if key := n.Ask("RANDOMKEY").Text; !slices.Contains(all, key) {
			t.Fatalf("RANDOMKEY gave %q", key)
		}
	}
	n.Expect("DEBUG RELOAD", "OK")
	same("KEYS", n.Ask("KEYS *").Elems, all)
}

func TestDataOfAServerThatStoodAlone(t *testing.T) {
	t.Parallel()
	for db, want := range []string{"", "database 0"} {
		dir := t.TempDir()
		alone, err := sorreltest.Launch(t, server.Options{}, "--dir", dir, "--save", "")
		if err != nil {
			t.Fatal(err)
		}
		c := sorreltest.Connect(t, alone.Addresses()[0].String())
		for _, command := range []string{fmt.Sprint("SELECT ", db), "SET a 1", "SAVE"} {
			c.Expect(command, "OK")
		}
		alone.Close()
		node, err := sorreltest.Launch(t, server.Options{}, "--dir", dir, "--save", "", "--cluster-enabled", "yes", "--cluster-require-full-coverage", "no")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Fatalf("with a key in database %d: %v", db, err)
		}
		if err == nil {
			c = sorreltest.Connect(t, node.Addresses()[0].String())
			sorreltest.Await(t, "the key's slot to be taken", func() bool { return c.Ask("GET a").Text == "1" })
		}
	}
}

func TestRedisNodeFileIsLeftAlone(t *testing.T) {
	t.Parallel()
	const content = "vars currentEpoch 0 lastVoteEpoch 0\n"
	path := filepath.Join(t.TempDir(), "nodes.conf")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := sorreltest.Launch(t, server.Options{}, "--dir", filepath.Dir(path), "--cluster-enabled", "yes")
	if kept, _ := os.ReadFile(path); err == nil || string(kept) != content {
		t.Errorf("got the error %v and the file %q", err, kept)
	}
}

func TestReplicas(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Shards: 1, Replicas: 1})
	c.AwaitInSync()
	primary, replica := c.Nodes[0], c.Nodes[1]
	primary.Expect("SET b 1", "OK")
	replica.Expect("GET b", redirect("MOVED", slotB, primary))
	replica.Expect("READONLY", "OK")
	replica.AwaitReply("GET b", `"1"`)
	replica.Expect("SET b 2", redirect("MOVED", slotB, primary))
	replica.Expect("FLUSHALL", "^-READONLY")
	replica.Expect("CLUSTER SETSLOT 1 STABLE", "only with masters")
	replica.Expect("CLUSTER MIGRATION IMPORT 1 1", "not allowed on replica")
	primary.Expect("CLUSTER REPLICAS "+primary.ID, replica.ID+" .* slave "+primary.ID)

	// Each message comes once, though the replica has both the bus and its primary's stream.
	subscriber := replica.Connect()
	subscriber.Expect("SSUBSCRIBE b", "ssubscribe")
	subscriber.Expect("SUBSCRIBE news", "subscribe")
	for _, command := range []string{"SPUBLISH b one", "PUBLISH news two", "SET b 3", "WAIT 1 0", "SPUBLISH b three"} {
		primary.Expect(command, "^[^-]")
	}
	for _, want := range []string{"one", "two", "three"} {
		subscriber.Hear(want)
	}

	replica.Expect("CLUSTER RESET", "OK")
	replica.Expect("INFO", "role:master")
	replica.Expect("DBSIZE", ":0")
	primary.Expect("GET b", `"3"`)
}
