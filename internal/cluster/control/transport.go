package control

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	rpcLimit = 2 * time.Second
	// Raft offers heartbeats ten times as often as its timeout needs, and they are held to these beats.
	voterBeat    = electionTimeout / 3
	listenerBeat = 2 * voterBeat
	// hungAfter is for how long a leader goes on sending heartbeats while it waits for its disk.
	hungAfter = 2 * time.Second
)

var errLogHangs = errors.New("the disk of Raft's log does not answer")

// transport carries Raft over the bus, and notes who answers.
type transport struct {
	*raft.NetworkTransport
	session *session
	raft    atomic.Pointer[raft.Raft]
	inbox   chan raft.RPC

	mu       sync.Mutex
	answered map[raft.ServerID]time.Time
	// told is the last commit index that each server has taken.
	told map[raft.ServerID]uint64
}

func newTransport(s *session) *transport {
	streams := &streams{session: s, accepted: make(chan net.Conn)}
	s.bus.HandleStreams(s.raftService(serverID(s.self, s.seat)), func(ctx context.Context, c *bus.Conn) {
		s.lend(ctx, c, streams.accepted)
	})
	return &transport{
		session: s, inbox: make(chan raft.RPC, inboxSize), answered: map[raft.ServerID]time.Time{}, told: map[raft.ServerID]uint64{},
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream: streams, Logger: s.libraryLog(), MaxPool: 2, MaxRPCsInFlight: 1, Timeout: rpcLimit,
		}),
	}
}

// raftService names a seat of one generation, since Raft's own messages name neither.
func (s *session) raftService(server raft.ServerID) string {
	return "raft/" + s.era + string(server[len(nodeOf(server)):])
}

// lend passes a connection to a library, until that closes it or the session ends.
func (s *session) lend(ctx context.Context, c net.Conn, to chan<- net.Conn) {
	for {
		select {
		case to <- c:
			to = nil
		case <-ctx.Done():
			return
		case <-s.ctx.Done():
			return
		}
	}
}

// open connects to a member, for no longer than the session lasts.
func (s *session) open(to layout.NodeID, service string, limit time.Duration) (net.Conn, error) {
	// The bus may have several addresses to try, of which the first ones can be dead.
	ctx, cancel := context.WithTimeout(s.ctx, 4*limit)
	defer cancel()
	c, err := s.bus.Open(ctx, to, service)
	if err != nil {
		return nil, err
	}
	return boundConn{c, context.AfterFunc(s.ctx, func() { _ = c.Close() })}, nil
}

type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// AppendEntries implements raft.Transport. It holds on to entries until their server is back:
// Raft would wait up to ten seconds between attempts, and the server as long for the layout.
func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	if isHeartbeat(request) {
		beat := listenerBeat
		if server, _ := t.server(id); server.Suffrage == raft.Voter {
			beat = voterBeat
		}
		pace.Pause(t.session.ctx, pace.UntilBeat(beat), nil)
	} else if len(request.Entries) == 0 {
		t.awaitNews(id, request)
	}
	for {
		began, err := time.Now(), errLogHangs
		// Raft's heartbeats do not wait for the log, and would keep in office a leader that commits nothing.
		if since := t.session.machine.storingSince.Load(); since == nil || began.Sub(*since) < hungAfter {
			err = t.NetworkTransport.AppendEntries(id, to, request, response)
		}
		t.count(err)
		if err == nil {
			t.mu.Lock()
			if t.answered[id] = time.Now(); !isHeartbeat(request) {
				if delete(t.told, id); response.Success {
					t.told[id] = request.LeaderCommitIndex
				}
			}
			t.mu.Unlock()
		}
		if err == nil || isHeartbeat(request) || !t.awaitReturn(id, request.Term, began) {
			return err
		}
	}
}

// awaitNews holds back a request that tells its server nothing new, until there is something.
// Raft announces a commit only after CommitTimeout, which is therefore very short, and would
// otherwise keep an idle cluster busy.
func (t *transport) awaitNews(id raft.ServerID, request *raft.AppendEntriesRequest) {
	moved, r := t.session.machine.moved.Next(), t.raft.Load()
	told := t.lastTold(id)
	if r != nil && told == r.CommitIndex() && request.PrevLogEntry == t.session.machine.stored.Load() {
		// The commit of an entry that is no proposal fires nothing.
		wait := pace.UntilBeat(time.Second)
		if told < request.PrevLogEntry {
			wait = retryAfter
		}
		pace.Pause(t.session.ctx, wait, moved)
	}
}

// watchedLog tells the machine how far the log goes, and when it is being written.
type watchedLog struct {
	raft.LogStore
	machine *machine
}

func (l watchedLog) StoreLogs(entries []*raft.Log) error {
	l.machine.storingSince.Store(new(time.Now()))
	err := l.LogStore.StoreLogs(entries)
	l.machine.storingSince.Store(nil)
	if len(entries) > 0 {
		l.machine.stored.Store(entries[len(entries)-1].Index)
		l.machine.moved.Fire()
	}
	return err
}

// awaitReturn reports whether a server has answered a heartbeat while this node was still its leader.
func (t *transport) awaitReturn(id raft.ServerID, term uint64, since time.Time) bool {
	for pace.Pause(t.session.ctx, retryAfter, nil) {
		if _, listed := t.server(id); !listed || t.raft.Load().State() != raft.Leader || t.raft.Load().CurrentTerm() != term {
			return false
		}
		if t.lastAnswer(id).After(since) {
			return true
		}
	}
	return false
}

func (t *transport) server(id raft.ServerID) (raft.Server, bool) {
	if r := t.raft.Load(); r != nil {
		servers := r.GetConfiguration().Configuration().Servers
		if i := slices.IndexFunc(servers, func(s raft.Server) bool { return s.ID == id }); i >= 0 {
			return servers[i], true
		}
	}
	return raft.Server{}, false
}

func (t *transport) lastAnswer(id raft.ServerID) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.answered[id]
}

func (t *transport) lastTold(id raft.ServerID) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.told[id]
}

func (t *transport) forget(id raft.ServerID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.answered, id)
	delete(t.told, id)
}

// RequestPreVote implements raft.WithPreVote. The pool may hold connections from before the
// voter's last restart, and an election should not be lost to those.
func (t *transport) RequestPreVote(id raft.ServerID, to raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) (err error) {
	for range 3 {
		err = t.NetworkTransport.RequestPreVote(id, to, request, response)
		if t.count(err); err == nil {
			break
		}
	}
	return err
}

func (t *transport) count(err error) {
	if err == nil {
		t.session.bus.Count(1, 1)
	}
}

// streams is the raft.StreamLayer.
type streams struct {
	session  *session
	accepted chan net.Conn
}

func (l *streams) Dial(to raft.ServerAddress, limit time.Duration) (net.Conn, error) {
	return l.session.open(nodeOf(raft.ServerID(to)), l.session.raftService(raft.ServerID(to)), limit)
}

func (l *streams) Accept() (net.Conn, error) {
	select {
	case c := <-l.accepted:
		return c, nil
	case <-l.session.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *streams) Close() error {
	l.session.bus.HandleStreams(l.session.raftService(serverID(l.session.self, l.session.seat)), nil)
	return nil
}

func (l *streams) Addr() net.Addr { return name(serverID(l.session.self, l.session.seat)) }

// name is an address that only the bus can resolve.
type name string

func (name) Network() string  { return "bus" }
func (n name) String() string { return string(n) }
