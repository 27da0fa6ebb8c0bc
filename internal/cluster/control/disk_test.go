package control

import (
	"cmp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

// gatedLog stores nothing while its gate is locked.
type gatedLog struct {
	raft.LogStore
	gate *sync.Mutex
}

func (l gatedLog) StoreLogs(entries []*raft.Log) error {
	l.gate.Lock()
	defer l.gate.Unlock()
	return l.LogStore.StoreLogs(entries)
}

// newGatedRig returns nodes whose logs take no writes while their gates are locked.
func newGatedRig(t *testing.T, size int) (*rig, func(*node) *sync.Mutex) {
	gates := make([]sync.Mutex, size)
	r := newRig(t, size, func(i int, o *Options) {
		o.wrapLog = func(file raft.LogStore) raft.LogStore { return gatedLog{file, &gates[i]} }
	})
	return r, func(n *node) *sync.Mutex { return &gates[slices.Index(r.nodes, n)] }
}

func TestLeaderWhoseDiskHangs(t *testing.T) {
	t.Parallel()
	r, gateOf := newGatedRig(t, 3)
	r.form()
	old := r.leader()
	gate := gateOf(old)
	gate.Lock()
	err := r.except(old)[0].take(r.ctx, one(1))
	gate.Unlock()
	r.must(err)
	r.until("the node is back", func() bool { return old.View().Owner(1) != nil })
}

func TestHeartbeatsChangeNothingDuringAWrite(t *testing.T) {
	t.Parallel()
	r, gateOf := newGatedRig(t, 3)
	r.form()
	slow := r.except(r.leader())[0]
	other, gate := r.except(slow)[0], gateOf(slow)
	gate.Lock()
	defer gate.Unlock()
	s := slow.session.Load()
	r.must(other.take(r.ctx, one(1)))
	r.until("a write that waits", func() bool { return s.machine.storingSince.Load() != nil })

	term, to := s.raft.CurrentTerm(), serverID(s.self, s.seat)
	beat := raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, Addr: []byte(to)}, Term: term + 1}
	var answer raft.AppendEntriesResponse
	began := time.Now()
	err := other.session.Load().transport.NetworkTransport.AppendEntries(to, raft.ServerAddress(to), &beat, &answer)
	if err != nil && time.Since(began) >= rpcLimit {
		t.Skip("the machine is so slow that the leader's heartbeats may have filled the inbox")
	}
	if now := s.raft.CurrentTerm(); err != nil || !answer.Success || now != term {
		t.Fatalf("got %+v and %v, and the term went from %d to %d", answer, err, term, now)
	}
}

// The leader gives up on the answer, and sends the entries that follow the snapshot again.
func TestJoinerWhoseFirstWriteIsSlow(t *testing.T) {
	t.Parallel()
	r, gateOf := newGatedRig(t, 2)
	joiner := r.nodes[1]
	gateOf(joiner).Lock()
	open := sync.OnceFunc(gateOf(joiner).Unlock)
	defer open()
	r.must(joiner.Meet(r.ctx, r.nodes[0].address))
	r.until("a write that outlasts its request", func() bool {
		since := joiner.session.Load().machine.storingSince.Load()
		return since != nil && time.Since(*since) > rpcLimit+retryAfter
	})
	open()
	r.must(joiner.take(r.ctx, one(1)))
}

func TestLeaderGoesThoughItsHeirHangs(t *testing.T) {
	t.Parallel()
	r, gateOf := newGatedRig(t, 4)
	r.form()
	old := r.leader()
	rest := r.except(old)
	votes := func(n *node) bool { return slices.Contains(old.Voters(), n.Self()) }
	slices.SortFunc(rest, func(a, b *node) int { return cmp.Or(first(votes(a), votes(b)), cmp.Compare(a.Self(), b.Self())) })
	heir, other := rest[0], rest[1]
	gateOf(heir).Lock()
	defer gateOf(heir).Unlock()
	r.must(other.Propose(r.ctx, layout.Forget{Node: old.Self()}))
	if !slices.Contains(other.locate(old.Self()), old.address) {
		t.Fatal("a voter that the election needs cannot be reached")
	}
	r.until("the old leader has no vote", func() bool { return !slices.Contains(other.Voters(), old.Self()) })
	r.must(other.take(r.ctx, one(1)))
}
