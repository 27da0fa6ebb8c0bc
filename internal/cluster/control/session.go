package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

const (
	// electionTimeout is also Raft's heartbeat timeout and its leader's lease. Nothing's safety
	// rests on it: it only decides how soon a lost leader is replaced.
	electionTimeout = 300 * time.Millisecond
	// reviewInterval is how often a member looks at what depends on the passing of time.
	reviewInterval = 200 * time.Millisecond
	logFile        = "raft.db"
)

// session is a node's Raft and gossip, for one seat in one generation of one cluster.
type session struct {
	control *Control
	bus     *bus.Bus
	log     *slog.Logger
	self    layout.NodeID
	seat    string
	// era is the generation as a text of fixed length.
	era string

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	store     *raftboltdb.BoltStore
	transport *transport
	machine   *machine
	raft      *raft.Raft
	gossip    *gossip

	leaderChanged pace.Signal
	current       atomic.Bool
	inQuorum      atomic.Bool
	// adrift says that there has been no leader for longer than an election takes.
	adrift atomic.Bool
	// news has the members that are known to be in a later generation.
	news chan layout.NodeID
}

func newSeat() string { return layout.NewID[string]()[:16] }

// serverID is a seat's name in Raft, and its address too: the bus finds nodes by their IDs.
func serverID(id layout.NodeID, seat string) raft.ServerID {
	return raft.ServerID(string(id) + "/" + seat)
}

func nodeOf(server raft.ServerID) layout.NodeID {
	id, _, _ := strings.Cut(string(server), "/")
	return layout.NodeID(id)
}

// resume takes up a membership after a restart.
func (c *Control) resume(st state) error {
	if _, err := os.Stat(filepath.Join(c.raftDir(st), logFile)); errors.Is(err, fs.ErrNotExist) {
		c.log.Warn("This node's Raft log is gone, so it asks the cluster for a new one", "directory", c.raftRoot())
		st.Seat = newSeat()
	}
	return c.enter(st, false)
}

// enter makes the node a member with a state, and ends any session that it had. A founder is the
// only voter of a new log that starts with the state's layout. The caller holds forming.
func (c *Control) enter(st state, founder bool) error {
	c.endSession()
	s := &session{
		control: c, bus: c.bus, log: c.log, self: st.Self, seat: st.Seat, era: fmt.Sprintf("%016x", st.Layout.Generation),
		machine: &machine{control: c, waiting: map[string]chan<- receipt{}},
		news:    make(chan layout.NodeID, 1),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.transport = newTransport(s)
	s.inQuorum.Store(true)
	snapshots, err := s.openLog(c.raftDir(st))
	if err == nil && founder {
		err = s.seed(snapshots, st.Layout)
	}
	if err == nil {
		err = c.replace(st)
	}
	if err == nil {
		c.removeOldLogs(st)
		err = s.start(snapshots, founder)
	}
	if err != nil {
		s.stop()
		return fmt.Errorf("the cluster's state in %s: %w", c.raftRoot(), err)
	}
	c.session.Store(s)
	for _, task := range []func(){s.transport.receive, s.catchUp, s.review, s.lead, s.keepInTouch, s.keepFile} {
		s.running.Go(task)
	}
	return nil
}

func (c *Control) endSession() {
	if s := c.session.Swap(nil); s != nil {
		s.stop()
	}
}

func (s *session) openLog(dir string) (raft.SnapshotStore, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, 2, s.libraryLog())
	if err != nil {
		return nil, err
	}
	if s.store, err = raftboltdb.NewBoltStore(filepath.Join(dir, logFile)); err != nil {
		return nil, err
	}
	return snapshots, errors.Join(vfs.OS{}.SyncDir(dir), vfs.OS{}.SyncDir(filepath.Dir(dir)))
}

// seed starts a log with a snapshot, which every later member receives first.
func (s *session) seed(snapshots raft.SnapshotStore, first *layout.Layout) error {
	id := serverID(s.self, s.seat)
	only := raft.Configuration{Servers: []raft.Server{{Suffrage: raft.Voter, ID: id, Address: raft.ServerAddress(id)}}}
	sink, err := snapshots.Create(raft.SnapshotVersionMax, 1, 1, only, 1, s.transport)
	if err != nil {
		return err
	}
	return image{Layout: first}.Persist(sink)
}

func (s *session) start(snapshots raft.SnapshotStore, founder bool) error {
	config := raft.DefaultConfig()
	config.LocalID, config.Logger, config.NoLegacyTelemetry = serverID(s.self, s.seat), s.libraryLog(), true
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = electionTimeout+1, electionTimeout+1, electionTimeout
	config.CommitTimeout = time.Millisecond // See transport.awaitNews.
	config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = 20*time.Second, 1024, 512
	config.ShutdownOnRemove = false
	var file raft.LogStore = s.store
	if wrap := s.control.options.wrapLog; wrap != nil {
		file = wrap(file)
	}
	logs, err := raft.NewLogCache(64, watchedLog{file, s.machine})
	if err != nil {
		return err
	}
	if s.raft, err = raft.NewRaft(config, s.machine, logs, s.store, snapshots, s.transport); err != nil {
		return err
	}
	s.transport.raft.Store(s.raft)
	s.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, isLeader := o.Data.(raft.LeaderObservation); isLeader {
			s.leaderChanged.Fire()
		}
		return false
	}))
	if founder {
		// A shorter timeout makes Raft look at once whether it has a leader.
		sooner := s.raft.ReloadableConfig()
		sooner.HeartbeatTimeout = electionTimeout
		if err := s.raft.ReloadConfig(sooner); err != nil {
			return err
		}
	}
	s.gossip, err = startGossip(s)
	return err
}

func (s *session) stop() {
	s.cancel()
	if s.raft != nil {
		_ = s.raft.Shutdown().Error()
	}
	_ = s.transport.Close()
	s.running.Wait()
	if s.gossip != nil {
		s.gossip.stop()
	}
	if s.store != nil {
		_ = s.store.Close()
	}
}

// libraryLog shows what Raft and memberlist say at the debug level: they take every missed
// heartbeat for an error, and this package logs what comes of it.
func (s *session) libraryLog() hclog.Logger {
	out := slog.NewLogLogger(s.log.Handler(), slog.LevelDebug).Writer()
	return hclog.New(&hclog.LoggerOptions{Output: out, Level: hclog.Info, DisableTime: true})
}

func (s *session) leader() layout.NodeID {
	// One that was asked to take over may hear of another leader, and keeps that name while it campaigns.
	if s.raft.State() == raft.Candidate {
		return ""
	}
	_, id := s.raft.LeaderWithID()
	return nodeOf(id)
}

func (s *session) servers() []raft.Server { return s.raft.GetConfiguration().Configuration().Servers }

func (s *session) voters() (ids []layout.NodeID) {
	for _, server := range s.servers() {
		if server.Suffrage == raft.Voter {
			ids = append(ids, nodeOf(server.ID))
		}
	}
	return ids
}

// wait returns a future's error. Raft leaves some futures open when it shuts down.
func (s *session) wait(future raft.Future, limit time.Duration) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-time.After(limit):
		return ErrNoQuorum
	case <-s.ctx.Done():
		return ErrClosed
	}
}

// stepDown spares the others an election's wait, if this node leads.
func (s *session) stepDown() {
	if s.raft.State() == raft.Leader && len(s.voters()) > 1 {
		_ = s.wait(s.raft.LeadershipTransfer(), 2*electionTimeout)
	}
}

// catchUp makes the node current, and then keeps what the layout says about it true.
func (s *session) catchUp() {
	if s.propose(s.ctx, nil) != nil {
		return
	}
	s.current.Store(true)
	s.control.changed.Fire()
	for {
		view, changed := s.control.Watch()
		if wanted := s.control.wantedProfile(); view.Node(s.self).Profile != wanted && !s.control.Forgotten() {
			if s.propose(s.ctx, layout.Describe{Node: s.self, Profile: wanted}) == nil {
				continue
			}
		}
		if !pace.Pause(s.ctx, time.Hour, changed) {
			return
		}
	}
}

// review keeps inQuorum and adrift true to the facts.
func (s *session) review() {
	led := time.Now()
	for pace.Pause(s.ctx, pace.UntilBeat(reviewInterval), nil) {
		if s.leader() != "" {
			led = time.Now()
		}
		s.adrift.Store(time.Since(led) > 4*electionTimeout)
		in := time.Since(led) < max(s.control.NodeTimeout(), 6*electionTimeout)
		if s.inQuorum.Swap(in) == in {
			continue
		}
		if s.control.changed.Fire(); in {
			s.log.Info("This node is in touch with a majority of the cluster's voters again")
		} else {
			s.log.Warn("This node has lost touch with a majority of the cluster's voters")
		}
	}
}

// keepFile saves the layout soon after it changes, and at the end.
func (s *session) keepFile() {
	var saved *state
	for live := true; ; {
		changed := s.control.changed.Next()
		if st := s.control.state.Load(); st != saved {
			if err := s.control.save(st); err != nil {
				s.log.Warn("Cannot save the cluster's layout", "error", err)
			} else {
				saved = st
			}
		}
		if !live {
			return
		}
		live = pace.Pause(s.ctx, time.Minute, changed) && pace.Pause(s.ctx, searchInterval, nil)
	}
}
