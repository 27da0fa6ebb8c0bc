package group_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/sorrel-db/sorrel/test/faults"
)

func slow(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("it waits for seconds")
	}
}

// awaitReply repeats a command, on new connections, until its reply contains a text.
func awaitReply(r *faults.Rig, n *faults.Node, command, text string) {
	r.Await(command+" to show "+text, func() bool {
		c := n.Connect()
		defer c.Close()
		reply, err := c.Do(strings.Fields(command)...)
		return err == nil && strings.Contains(reply.String(), text)
	})
}

// standAlone runs a node outside its group for one command.
func standAlone(n *faults.Node, command string) {
	args := n.Args
	n.Args = nil
	n.Start()
	n.Connect().Expect(command, "OK")
	n.Stop()
	n.Args = args
}

func TestTheMemberWithDataFoundsTheGroup(t *testing.T) {
	t.Parallel()
	r := faults.PlanGroup(t, 5)
	last := r.Nodes[4]
	standAlone(last, "SET kept 1")
	for _, n := range r.Nodes[:4] {
		n.Start()
	}
	awaitReply(r, r.Nodes[0], "GROUP STATUS", "all members must answer")
	c := r.Nodes[0].Connect()
	c.Expect("SET k v", "^-MASTERDOWN")
	c.Expect("SENTINEL GET-MASTER-ADDR-BY-NAME main", `^\*nil`)
	last.Start()
	for _, n := range r.AwaitWhole() {
		awaitReply(r, n, "GET kept", `"1"`)
	}
}

func TestRivalDataIsReplacedOnlyOnRequest(t *testing.T) {
	slow(t)
	r := faults.PlanGroup(t, 3)
	standAlone(r.Nodes[0], "SET owner first")
	standAlone(r.Nodes[1], "SET owner second")
	r.Mend()
	awaitReply(r, r.Nodes[2], "GROUP STATUS", "several members hold keys")
	r.Nodes[0].Connect().Expect("GROUP JOIN", "OK")
	awaitReply(r, r.AwaitWhole()[0], "GET owner", "second")

	late := r.Add(faults.GroupArgs(r.Nodes[2])...)
	standAlone(late, "SET owner late")
	late.Start()
	awaitReply(r, late, "GROUP STATUS", "not known to have")
	late.Connect().Expect("GROUP JOIN", "OK")
	awaitReply(r, late, "GET owner", "second")
}

func TestMembersWithoutTheirDirectoriesFoundNoSecondGroup(t *testing.T) {
	slow(t)
	r := faults.StartGroup(t, 3)
	old := r.AwaitWhole()[0]
	awaitReply(r, old, "SET kept 1", "OK")
	oldID := old.ID()
	r.Isolate(old)
	old.LoseDirectory()
	old.Start()
	awaitReply(r, old, "GROUP STATUS", "all members must answer")
	r.Heal()
	r.Await("the old member to be forgotten", func() bool { return old.Server.Member().View().WasForgotten(oldID) })
	awaitReply(r, old, "GET kept", `"1"`)
	if nodes := r.AwaitWhole(); nodes[0] == old || len(old.Server.Member().View().Nodes) != 3 {
		t.Errorf("the group is %+v", old.Shard())
	}
}

func TestMembersComeAndGo(t *testing.T) {
	t.Parallel()
	r := faults.StartGroup(t, 3)
	nodes := r.AwaitWhole()
	awaitReply(r, nodes[0], "SET kept 1", "OK")
	added := r.Add(faults.GroupArgs(nodes[1])...)
	added.Start()
	r.AwaitWhole()
	c := added.Connect()
	c.Expect("GROUP FORGET "+nodes[0].Addr(), "fail over to one of them first")
	c.Expect("GROUP FORGET nobody:1", "Unknown member")
	c.Expect("GROUP JOIN", "in its group already")
	for _, command := range []string{"REPLICAOF NO ONE", "FAILOVER", "PSYNC ? -1 FAILOVER"} {
		c.Expect(command, "chooses its own master")
	}
	c.Expect("GROUP FAILOVER", "OK")
	awaitReply(r, added, "INCR kept", ":2")
	c.Expect("GROUP FORGET "+nodes[0].Addr(), "OK")
	awaitReply(r, nodes[0], "GROUP STATUS", "removed")
	awaitReply(r, nodes[0], "GET kept", "MASTERDOWN")
	awaitReply(r, added, "INCR kept", ":3")
	nodes[0].Connect().Expect("GROUP JOIN", "OK")
	awaitReply(r, nodes[0], "GET kept", `"3"`)
}

func TestNamesAreLookedUpAgain(t *testing.T) {
	slow(t)
	r := faults.PlanGroup(t, 3, "--group-members", "a.test:1,b.test:1,c.test:1", "--cluster-preferred-endpoint-type", "hostname")
	for i, name := range []string{"a", "b", "c"} {
		r.Name(name+".test:10001", r.Nodes[i])
	}
	r.Mend()
	awaitReply(r, r.AwaitWhole()[0], "SET kept 1", "OK")
	awaitReply(r, r.Nodes[0], "SENTINEL GET-MASTER-ADDR-BY-NAME main", ".test")
	for _, n := range r.Nodes {
		n.Stop()
	}
	for i, name := range []string{"a", "b", "c"} {
		r.Nodes[i].Move()
		r.Name(name+".test:10001", r.Nodes[i])
	}
	r.Mend()
	awaitReply(r, r.AwaitWhole()[0], "INCR kept", ":2")
}

func TestDiscovery(t *testing.T) {
	t.Parallel()
	r := faults.StartGroup(t, 3)
	nodes := r.AwaitWhole()
	old := nodes[0]
	host, port, _ := net.SplitHostPort(old.Addr())
	for _, n := range nodes {
		awaitReply(r, n, "SENTINEL GET-MASTER-ADDR-BY-NAME main", port)
		c := n.Connect()
		c.Expect("SENTINEL MASTERS", `"num-slaves", "2", "num-other-sentinels", "2", "quorum", "2"`)
		c.AwaitInfo("group_in_sync_replicas", 2)
		c.Expect("SENTINEL MASTER other", "No such master")
		c.Expect("SENTINEL CKQUORUM main", `^\+OK`)
	}
	listener, reader := nodes[1].Connect(), old.Connect()
	listener.Expect("SUBSCRIBE +switch-master", "subscribe")
	reader.Expect("SELECT 15", "OK")
	r.Isolate(old)
	awaitReply(r, old, "SENTINEL GET-MASTER-ADDR-BY-NAME main", "*nil")
	awaitReply(r, old, "SENTINEL MASTERS", "s_down")
	// A client's greeting does not wait for a lease either.
	for command, text := range map[string]string{"HELLO 3": "proto", "CLIENT SETNAME a": "OK", "ROLE": "master", "INFO": "group_state", "SUBSCRIBE a": "subscribe"} {
		old.Connect().Expect(command, text)
	}
	listener.Hear(`"main ` + host + " " + port + " " + host + ` \d+"`)
	r.Heal()
	reader.Closed()
}

func TestSentinelClientFollowsThePrimary(t *testing.T) {
	t.Parallel()
	r := faults.StartGroup(t, 3, "--requirepass", "secret")
	options := &redis.FailoverOptions{MasterName: faults.GroupName, Password: "secret", SentinelPassword: "secret", DB: 9, MaxRetries: -1, DialerRetries: 1}
	for _, n := range r.Nodes {
		options.SentinelAddrs = append(options.SentinelAddrs, n.Addr())
	}
	c := redis.NewFailoverClient(options)
	defer c.Close()
	ctx := context.WithoutCancel(t.Context())
	var pushed []string
	push := func(word string) {
		pushed = append(pushed, word)
		r.Await("a write", func() bool { return c.ZAdd(ctx, "k", redis.Z{Score: float64(len(pushed)), Member: word}).Err() == nil })
	}
	push("at first")
	old := r.AwaitWhole()[0]
	old.Stop()
	push("after a stop")
	old.Start()
	r.AwaitWhole()[0].Kill()
	push("after a kill")
	if got := c.ZRange(ctx, "k", 0, -1).Val(); !slices.Equal(got, pushed) {
		t.Errorf("got %q, want %q", got, pushed)
	}
}

func TestStoppingPrimaryHandsOver(t *testing.T) {
	t.Parallel()
	// With this timeout, nothing but a handover replaces the primary.
	r := faults.StartGroup(t, 3, "--cluster-node-timeout", "3600000")
	nodes := r.AwaitWhole()
	awaitReply(r, nodes[0], "SET kept 1", "OK")
	nodes[0].Stop()
	awaitReply(r, r.AwaitWhole()[0], "INCR kept", ":2")
}
