package faults_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/test/faults"
)

func TestAsynchronousReplicationFailsTheCheck(t *testing.T) {
	t.Parallel()
	r := faults.StartGroup(t, 3, "--cluster-sync-replication", "no")
	old := r.AwaitWhole()[0]
	w := startWorkload(t, r, false, 1, 0)
	r.Isolate(old)
	before := w.writesAt(old)
	r.Await("writes on the old primary, and a new one", func() bool { return w.writesAt(old) > before+30 && len(r.Primaries()) == 2 })
	r.Heal()
	r.AwaitWhole()
	w.finish()
	if v := w.check(); len(v.violations) == 0 {
		t.Errorf("the checker has found nothing wrong in %d operations", v.operations)
	}
}

// Only reads can be wrong here, so this shows that the checker sees a stale one.
func TestClockThatStandsStillFailsTheCheck(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("it waits for seconds")
	}
	r := faults.StartGroup(t, 3)
	old, w := r.AwaitWhole()[0], newWorkload(t, r, false, 0)
	c, register := w.newCaller(1, 1), w.current[0]
	defer c.close()
	at := func(n *faults.Node, op *operation) bool {
		c.homes[""] = n
		c.perform(register, op, time.Second)
		return op.answered
	}
	old.Skew(0, 0)
	r.Await("a read under a lease that never ends", func() bool { return at(old, getText(register.key)) })
	r.Isolate(old)
	r.Await("a write on a new primary", func() bool {
		next := slices.DeleteFunc(r.Primaries(), func(n *faults.Node) bool { return n == old })
		return len(next) > 0 && at(next[0], writeRegister(register.key, "new", "", nil))
	})
	r.Await("a stale read", func() bool { return at(old, getText(register.key)) })
	if len(w.check().violations) == 0 {
		t.Error("the checker has accepted a stale read")
	}
}

// At first Raft has no majority, and then it has one without the lost replica. The replicas may not
// take over, so the primary stays in office throughout.
func TestPrimaryWaitsUntilRaftHasRemovedAReplica(t *testing.T) {
	t.Parallel()
	r := faults.StartGroup(t, 3, "--cluster-replica-no-failover", "yes")
	nodes := r.AwaitWhole()
	primary, kept, lost := nodes[0], nodes[1], nodes[2]
	writer := primary.Connect()
	writer.Expect("SET k 0", "OK")
	r.Isolate(lost)
	r.Isolate(kept)
	writer.Post("SET k 1")
	// This outlasts the second after which the primary wants the replicas removed.
	if !writer.Quiet(2 * time.Second) {
		if reply, err := writer.Receive(); err == nil && !reply.IsError() {
			t.Fatalf("the primary has answered %s, with the in-sync replicas %v", reply, primary.Shard().InSync)
		}
	}
	r.Rejoin(primary, kept)
	r.Await("a write to be acknowledged", func() bool {
		c := primary.Connect()
		defer c.Close()
		reply, err := c.Do("SET", "k", "2")
		return err == nil && !reply.IsError()
	})
	if slices.Contains(primary.Shard().InSync, lost.ID()) {
		t.Error("the primary has acknowledged a write that an in-sync replica cannot have")
	}
}

// A lock's deadline is a reading of the old primary's clock, which the new one compares with its own.
func TestLockAcrossAFailoverToAClockThatIsAhead(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/consistency.md")
	if err != nil || !strings.Contains(strings.Join(strings.Fields(string(page)), " "), acquireScript) {
		t.Errorf("docs/consistency.md does not have the recipe that is tested (%v)", err)
	}
	r := faults.StartGroup(t, 3)
	nodes := r.AwaitWhole()
	expectToken := func(n *faults.Node, owner, want string) {
		t.Helper()
		var got string
		r.Await("an answer", func() bool {
			c := n.Connect()
			defer c.Close()
			reply, err := c.Call("EVAL", acquireScript, "2", "{job}", "{job}:token", owner, "3600000")
			got = reply.Text
			return err == nil
		})
		if got != want {
			t.Fatalf("%s has got the token %s, want %s", owner, got, want)
		}
	}
	expectToken(nodes[0], "first", "1")
	nodes[1].Skew(30*time.Minute, 1)
	nodes[1].Connect().Expect("GROUP FAILOVER", "OK")
	expectToken(nodes[1], "second", "0")
	nodes[1].Skew(61*time.Minute, 1)
	expectToken(nodes[1], "second", "2")
	nodes[1].Connect().Expect("DELEX {job} IFEQ first", ":0")
}
