package control

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/slots"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

func one(slot int) layout.Range { return layout.Range{First: slots.Slot(slot), Last: slots.Slot(slot)} }

func TestLoneNodeKeepsItsState(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, nil)
	n := r.nodes[0]
	id := n.Self()
	r.must(n.take(r.ctx, one(7)))
	if err := n.take(r.ctx, one(7)); !errors.Is(err, layout.ErrConflict) {
		t.Fatalf("a second AddSlots: %v", err)
	}
	if _, err := Open(Options{File: n.file}); !errors.Is(err, vfs.ErrLocked) {
		t.Fatalf("a second node on the file: %v", err)
	}
	n.Close()
	if _, err := Open(Options{File: n.file, Group: "main"}); err == nil {
		t.Fatal("a cluster's node started as a group's member")
	}
	r.start(0)
	if n.Self() != id || n.View().Owner(7) == nil || !n.InQuorum() {
		t.Fatalf("after a restart: %+v", n.View())
	}
	r.must(n.Reset(r.ctx, true))
	if n.Self() == id || n.View().Assigned() != 0 {
		t.Fatalf("after a hard reset: %+v", n.View())
	}
}

const redisFile = "07c37dfeb235213a872192d90877d0cd55635b91 :0@0,,tls-port=0 myself,master - 0 0 0 connected\r\nvars currentEpoch 0 lastVoteEpoch 0\r\n"

func TestForeignFilesAreLeftAlone(t *testing.T) {
	for content, isRedis := range map[string]bool{redisFile: true, "\uFEFF\n" + redisFile: true, `{"Self":`: false, `{}`: false} {
		file := filepath.Join(t.TempDir(), "nodes.conf")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Open(Options{File: file})
		if after, _ := os.ReadFile(file); err == nil || errors.Is(err, ErrRedisFile) != isRedis || string(after) != content {
			t.Errorf("%q: %v, and the file holds %q", content, err, after)
		}
	}
}

func FuzzParseState(f *testing.F) {
	file := filepath.Join(f.TempDir(), "nodes.conf")
	c, err := Open(Options{File: file})
	if err != nil {
		f.Fatal(err)
	}
	c.Close()
	saved, _ := os.ReadFile(file)
	f.Add(saved)
	f.Add([]byte(redisFile))
	f.Fuzz(func(t *testing.T, data []byte) {
		if st, err := parseState(data); err == nil && st.Layout.ShardOf(st.Self) == nil {
			t.Fatal("accepted a state without the node's own shard")
		}
		_, _, _ = parseProposal(data)
	})
}

func TestRacingMeetingsMakeOneCluster(t *testing.T) {
	t.Parallel()
	r := newRig(t, 6, nil)
	for i, n := range r.nodes {
		r.must(n.take(r.ctx, one(i)))
		r.must(n.Propose(r.ctx, layout.SetConfigEpoch{ConfigEpoch: uint64(i + 1)}))
	}
	var back sync.WaitGroup
	for _, n := range r.nodes[3:] {
		back.Go(func() {
			if err := r.nodes[0].Meet(r.ctx, n.address); err != nil {
				t.Error(err)
			}
		})
	}
	r.form()
	back.Wait()
	for i, n := range r.nodes {
		owner := r.nodes[5].View().Owner(slots.Slot(i))
		if owner == nil || owner.Primary != n.Self() || owner.ConfigEpoch != uint64(i+1) || n.View().Node(n.Self()).BusAddress() != n.address {
			t.Fatalf("node %d did not bring its slot, epoch and address: %+v", i, n.View())
		}
	}

	errs := make([]error, len(r.nodes))
	for i, n := range r.nodes {
		back.Go(func() { errs[i] = n.take(r.ctx, one(100)) })
	}
	back.Wait()
	if winners := slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, layout.ErrConflict) }); len(winners) != 1 || winners[0] != nil {
		t.Fatalf("of six that want one slot, these were not refused: %v", winners)
	}
}

func TestWhoMayNotJoin(t *testing.T) {
	t.Parallel()
	r := newRig(t, 7, func(i int, o *Options) {
		o.Security.Secret = map[bool]string{true: "wrong", false: "right"}[i == 5]
		o.Group = map[int]string{6: "main"}[i]
	})
	n := r.nodes
	r.must(n[0].take(r.ctx, one(1)))
	r.must(n[4].take(r.ctx, one(1)))
	r.must(n[0].Meet(r.ctx, n[1].address))
	r.must(n[2].Meet(r.ctx, n[3].address))
	r.settle(1, n[0], n[1])
	r.settle(1, n[2], n[3])
	if err := n[1].Meet(r.ctx, n[2].address); !errors.Is(err, ErrOtherCluster) {
		t.Errorf("two clusters: %v", err)
	}
	for _, i := range []int{4, 5, 6} {
		for _, err := range []error{n[i].Meet(r.ctx, n[0].address), n[0].Meet(r.ctx, n[i].address)} {
			if i == 5 && !bus.Denied(err) || i != 5 && !errors.Is(err, layout.ErrConflict) || n[i].View().Cluster != "" {
				t.Errorf("node %d: %v", i, err)
			}
		}
	}
	if len(n[0].View().Nodes) != 2 || len(n[2].View().Nodes) != 2 || n[4].View().Assigned() != 1 {
		t.Error("a refused meeting has changed something")
	}

	// A cluster that has shrunk to one node is as good as a lone one.
	r.must(n[2].Reset(r.ctx, false))
	r.until("one member left", func() bool { return len(n[3].View().Nodes) == 1 })
	r.must(n[3].take(r.ctx, one(2)))
	r.must(n[3].Meet(r.ctx, n[0].address))
	if len(n[3].View().Nodes) != 3 || n[3].View().Assigned() != 2 {
		t.Errorf("after joining: %+v", n[3].View())
	}
}

func TestIsolatedLeader(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4, nil)
	r.form()
	old := r.leader()
	rest := r.except(old)
	r.isolate(old, true)
	r.must(rest[0].take(r.ctx, one(1)))
	r.until("the failure is known", func() bool {
		return !old.InQuorum() && rest[1].View().Node(old.Self()).Failed && !rest[1].Alive(old.Self())
	})
	brief, cancel := context.WithTimeout(r.ctx, 50*time.Millisecond)
	defer cancel()
	if err := old.take(brief, one(1)); !errors.Is(err, ErrNoQuorum) {
		t.Fatalf("a proposal without a majority: %v", err)
	}
	if *long {
		r.until("the voter is replaced", func() bool { return !slices.Contains(rest[0].Voters(), old.Self()) })
	}
	r.isolate(old, false)
	r.until("the node is back", func() bool {
		return old.View().Owner(1) != nil && !rest[1].View().Node(old.Self()).Failed && rest[1].Alive(old.Self())
	})
	r.settle(3, r.nodes...)
}

func TestRestartsOnNewAddresses(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, nil)
	r.form()
	n := r.nodes
	n[2].Close()
	r.must(n[0].take(r.ctx, one(1)))
	r.start(2)
	r.until("the node is current", n[2].Current)
	if n[2].View().Owner(1) == nil {
		t.Fatal("a node is current without the last change")
	}

	n[1].Close()
	r.must(os.RemoveAll(n[1].raftRoot()))
	r.start(1)
	r.settle(3, n...)

	for _, node := range n {
		node.Close()
	}
	for i := range n {
		r.start(i)
	}
	if n[0].Current() || n[0].View().Owner(1) == nil {
		t.Fatal("a restarted node must know its last layout, and not trust it")
	}
	r.must(n[1].Meet(r.ctx, n[0].address))
	r.must(n[2].Meet(r.ctx, n[0].address))
	r.until("the new addresses are known", func() bool {
		return !slices.ContainsFunc(n, func(m *node) bool { return n[1].View().Node(m.Self()).BusAddress() != m.address })
	})
}

func TestForgetResetAndReturn(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4, nil)
	r.form()
	gone := r.leader()
	rest := r.except(gone)
	for _, n := range rest {
		r.must(n.Propose(r.ctx, layout.Forget{Node: gone.Self()}))
	}
	r.until("the node knows", gone.Forgotten)
	r.must(gone.Reset(r.ctx, false))
	r.must(gone.Meet(r.ctx, rest[0].address))
	r.settle(3, r.nodes...)

	// A primary that is reset leaves its slots to its replica, and its vote to the others.
	r.must(gone.take(r.ctx, one(1)))
	r.must(rest[1].Propose(r.ctx, layout.Replicate{Node: rest[1].Self(), Primary: gone.Self()}))
	r.settle(3, r.nodes...)
	r.must(gone.Reset(r.ctx, false))
	r.until("the replica has the slot", func() bool { return rest[1].View().Owner(1).Primary == rest[1].Self() })
	r.must(gone.Meet(r.ctx, rest[0].address))
	r.settle(3, r.nodes...)

	// One that was away learns it when it comes back, and can be met without a reset.
	away := rest[0]
	r.isolate(away, true)
	r.must(gone.Propose(r.ctx, layout.Forget{Node: away.Self()}))
	r.until("Raft has dropped it", func() bool { return len(gone.session.Load().servers()) == 3 })
	r.isolate(away, false)
	r.until("the node knows", away.Forgotten)
	if err := away.Sync(r.ctx); !errors.Is(err, ErrForgotten) || away.InQuorum() {
		t.Fatalf("a forgotten node's proposal: %v", err)
	}
	r.must(gone.Meet(r.ctx, away.address))
	r.settle(3, r.nodes...)
}

// Two members need one voter, and the way there must not lead through a majority that needs the dead one.
func TestForgettingADeadVoter(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, nil)
	for _, n := range r.nodes[1:] {
		r.must(n.Meet(r.ctx, r.nodes[0].address)) // One by one, so that Raft lists the dead one last.
	}
	r.settle(3, r.nodes...)
	dead, rest := r.nodes[2], r.nodes[:2]
	dead.Close()
	r.must(rest[0].Propose(r.ctx, layout.Forget{Node: dead.Self()}))
	r.settle(1, rest...)
	r.must(rest[1].take(r.ctx, one(1)))
}

// A node that comes back without its log has a new seat, which answers a moment after the old one has gone.
func TestReplacingAVoterKeepsThree(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, nil)
	r.form()
	witness := r.leader()
	replaced, store := r.except(witness)[0], witness.session.Load().store
	before, err := store.LastIndex()
	r.must(err)
	began := time.Now()
	replaced.Close()
	r.must(os.RemoveAll(replaced.raftRoot()))
	r.start(slices.Index(r.nodes, replaced))
	if r.settle(3, r.nodes...); time.Since(began) > replaceAfter {
		t.Skip("the machine is so slow that the leader may have given up on the new seat")
	}
	var entry raft.Log
	for index := before + 1; store.GetLog(index, &entry) == nil; index++ {
		if entry.Type != raft.LogConfiguration {
			continue
		}
		servers := raft.DecodeConfiguration(entry.Data).Servers
		if voters := slices.DeleteFunc(servers, func(s raft.Server) bool { return s.Suffrage != raft.Voter }); len(voters) < 3 {
			t.Fatalf("entry %d leaves the voters %v", index, voters)
		}
	}
}

func TestRecovery(t *testing.T) {
	t.Parallel()
	r := newRig(t, 5, nil)
	r.form()
	n := r.nodes
	r.must(n[1].take(r.ctx, one(1)))
	if err := n[0].Recover(r.ctx); err != nil && !errors.Is(err, ErrHasQuorum) {
		t.Fatal(err) // On a slow machine the majority may not answer in time.
	}
	for _, lost := range n[2:] {
		r.isolate(lost, true)
	}
	r.must(n[0].Recover(r.ctx))
	r.must(n[0].take(r.ctx, one(2)))
	r.until("the survivor follows", func() bool { return n[1].Current() && n[1].View().Assigned() == 2 })
	for _, lost := range n[2:] {
		r.isolate(lost, false)
	}
	r.settle(5, n...)
	if n[4].View().Assigned() != 2 {
		t.Fatalf("a node that came back has %+v", n[4].View())
	}
}

// Gossip can find everybody again before anybody has compared layouts, and then each generation has a leader.
func TestRecoveryIsHeardOfWhileAllSeemsWell(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, nil)
	for _, n := range r.nodes {
		n.bus.HandleStreams(compareService, nil)
	}
	r.form()
	founder := r.nodes[0]
	r.must(founder.recoverFrom(r.ctx, founder.View(), 0))
	r.until("that all seems well", func() bool {
		return !slices.ContainsFunc(r.nodes, func(n *node) bool {
			s := n.session.Load()
			return s.leader() == "" || s.adrift.Load() || slices.ContainsFunc(r.nodes, func(m *node) bool { return s.gossip.silence(m.Self()) > 0 })
		}) && r.nodes[1].Leader() != founder.Self()
	})
	for _, n := range r.nodes {
		n.bus.HandleCalls(compareService, bus.JSON(n.serveCompare))
	}
	r.settle(3, r.nodes...)
}

func TestGroupMembersBecomeReplicas(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3, func(_ int, o *Options) { o.Group = "main" })
	r.form()
	if view := r.nodes[2].View(); len(view.Shards) != 1 || len(view.Shards[0].Replicas) != 2 {
		t.Fatalf("%+v", view)
	}
}

func TestMachine(t *testing.T) {
	c := newRig(t, 1, nil).nodes[0].Control
	m := &machine{control: c, image: image{Layout: c.View()}}
	bump := func(id, kind string) {
		m.Apply(&raft.Log{Data: fmt.Appendf(nil, `{"ID":%q,"Change":{"Format":1,"Steps":[{"Kind":%q,"Fields":{"Shard":%q}}]}}`, id, kind, c.View().Shards[0].ID)})
	}
	bump("a", "BumpEpoch")
	bump("a", "BumpEpoch")
	if c.View().Version != 2 { // The first is the node's profile.
		t.Fatalf("a proposal that came twice gave version %d", c.View().Version)
	}
	bump("b", "FromTheFuture")
	bump("c", "BumpEpoch")
	if _, err := m.Snapshot(); c.View().Version != 2 || err == nil {
		t.Fatal("the machine went on past a change that it does not know")
	}
}

func TestChooseVoters(t *testing.T) {
	// A letter is a machine, and a capital a voter. A lost one is followed by '!'.
	for in, want := range map[string]string{
		"A": "A", "A b": "A", "A b c": "A b c", "A a a a a a": "A a a a a", "A a b b c c": "A b c a b",
		"A A A A b c": "A b c", "A B C! d": "A B d", "A B C!": "A B C!", "A A B b c c": "A B c A b",
	} {
		var candidates []candidate
		words := map[raft.ServerID][]byte{}
		for i, word := range bytes.Fields([]byte(in)) {
			id := raft.ServerID(rune('0' + i))
			candidates = append(candidates, candidate{id: id, machine: string(word[0] | 0x20), voter: word[0] < 'a', lost: len(word) > 1})
			words[id] = word
		}
		var got [][]byte
		for _, c := range chooseVoters(candidates) {
			got = append(got, words[c.id])
		}
		if string(bytes.Join(got, []byte(" "))) != want {
			t.Errorf("%s: got %s, want %s", in, got, want)
		}
	}
}

func TestNextToGo(t *testing.T) {
	// A capital stays. '!' follows a voter that is silent, and '-' one whose seat is no member's.
	for in, want := range map[string]string{
		"A B C": "", "A b c": "b", "A b c!": "c!", "A b c-": "c-", "A b c-!": "c-!", "A b- c!": "c!",
		"A b! c-! D E": "c-!", "A B! c": "", "A B C! d": "d", "A B C! D! e": "", "A b!": "b!",
	} {
		var voters []sitting
		for word := range strings.FieldsSeq(in) {
			voters = append(voters, sitting{
				id: raft.ServerID(word), stays: word[0] < 'a', member: !strings.Contains(word, "-"), answers: !strings.Contains(word, "!"),
			})
		}
		if got, found := nextToGo(voters); string(got) != want || found != (want != "") {
			t.Errorf("%s: got %q, want %q", in, got, want)
		}
	}
}
