// Package server puts the parts of Sorrel together: it listens, moves bytes between
// connections and the engine, and starts and stops the whole. The program and the tests
// call it.
package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster"
	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/group"
	"github.com/sorrel-db/sorrel/internal/commands/access"
	"github.com/sorrel-db/sorrel/internal/commands/admin"
	"github.com/sorrel-db/sorrel/internal/commands/messaging"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/replication"
	"github.com/sorrel-db/sorrel/internal/scripting"
	"github.com/sorrel-db/sorrel/internal/sentinel"
	"github.com/sorrel-db/sorrel/internal/service"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

// quickLoad is how long the first clients are left waiting before they are told LOADING.
const quickLoad = 200 * time.Millisecond

// Options are a server's surroundings. All may be left out.
type Options struct {
	// Listener, if not nil, is used in place of the port setting.
	Listener net.Listener
	// BusListener, if not nil, is used in place of the cluster-port setting, and DialBus reaches other nodes' buses.
	BusListener net.Listener
	DialBus     bus.Dialer
	// DialPrimary, if not nil, opens the replication links of a node.
	DialPrimary bus.Dialer
	// Elapsed, if not nil, is the monotonic clock by which a node's leases run.
	Elapsed func() time.Duration
	Clock   func() time.Time
	Log     *slog.Logger
	// FS is the file system of the data directory; nil is the real one.
	FS vfs.FS
	// JournalSizes overrides the sizes of the journal's files.
	JournalSizes persistence.Sizes
	// Journal, if not nil, receives every change, and appendonly has to stay off.
	Journal engine.Journal
	// DefaultMaxMemory is the limit for as long as the maxmemory setting is not given.
	DefaultMaxMemory int64
	// Supervisor is the service manager that INFO names, if there is one.
	Supervisor service.Supervisor
	// Families are commands to serve besides Sorrel's own.
	Families []engine.Family
	// Embedded lets the server do without a listener, as its program reaches it from within.
	Embedded bool
	// Image, if not nil, says that the server runs in Sorrel's container image.
	Image *Image
}

// Server is a running server.
type Server struct {
	settings    *config.Store
	engine      *engine.Engine
	scripts     *scripting.Host
	keeper      *persistence.Keeper
	duty        duty
	sentinel    *sentinel.Sentinel // nil unless the server is one
	node        *cluster.Node      // nil outside a cluster
	group       *group.Group       // nil outside a failover group
	log         *slog.Logger
	loops       loops
	buffers     bufferPool
	profiler    *http.Server
	admin       *admin.Admin
	supervisor  service.Supervisor
	replication *replication.Node
	image       *Image // nil outside the container image

	tls        atomic.Pointer[tls.Config] // set before there is a TLS listener
	handshakes handshakes

	accepting    chan struct{} // closed once connections are to be accepted
	shutdown     chan struct{}
	failure      error // why it was closed, if not at anyone's wish
	shutdownOnce sync.Once
	closeOnce    sync.Once
	goroutines   sync.WaitGroup

	mu           sync.Mutex // guards the rest
	tcp          []net.Listener
	portGiven    bool           // Options.Listener stands in for the port
	listeners    []net.Listener // those that no setting changes
	owners       string         // the address of the image's socket, once it is open
	web          *http.Server
	webListeners []net.Listener
	conns        map[*conn]struct{}
	directs      map[*Direct]struct{}
}

// Start starts a server, which accepts connections by the time Start returns. It may still be
// loading its data; see AwaitLoad.
func Start(settings *config.Store, opts Options) (*Server, error) {
	if opts.Journal != nil && settings.Current().AppendOnly {
		return nil, errors.New("a server that is given a journal cannot keep its own: set 'appendonly no'")
	}
	if cfg := settings.Current(); cfg.Cluster.Enabled && (cfg.Sentinel || len(cfg.Replication.Primary) > 0) {
		return nil, errors.New("a node of a cluster is no sentinel, and takes its primary from CLUSTER REPLICATE: remove 'sentinel' and 'replicaof'")
	}
	e, err := engine.New(engine.Options{Config: settings, Clock: opts.Clock, Log: opts.Log, Journal: opts.Journal, DefaultMaxMemory: opts.DefaultMaxMemory})
	if err != nil {
		return nil, err
	}
	s := &Server{settings: settings, engine: e, log: e.Log(), accepting: make(chan struct{}), shutdown: make(chan struct{}), conns: map[*conn]struct{}{}}
	s.image, s.directs = opts.Image, map[*Direct]struct{}{}
	e.Listen(messaging.Notify)
	s.scripts = scripting.New(e)
	s.keeper = persistence.New(e, persistence.Options{FS: opts.FS, Sizes: opts.JournalSizes, Libraries: s.scripts, Stop: s.stop})
	s.replication = replication.New(e, s.keeper.Stream(), s.Port)
	s.duty = s.keeper
	s.admin, s.supervisor = admin.New(e, s), cmp.Or(opts.Supervisor, service.Unsupervised)
	e.Start(s.chooseDuty(append(slices.Concat(DataFamilies(), s.membershipFamilies(), s.keeper.Families(), s.replication.Families(), opts.Families), s.scripts.Family(), s.admin.Family(), access.Family(e)))...)
	if err := access.Configure(e); err != nil {
		s.Close()
		return nil, err
	}
	if s.sentinel == nil {
		s.replication.Start(s.keeper.Loaded())
	}
	s.loops.start(s)
	if err = errors.Join(s.listen(opts), s.startHTTP(), s.startProfiler()); err == nil {
		err = s.openCluster(opts)
	}
	if err == nil {
		err = s.duty.Start()
	}
	if err == nil && s.Member() != nil {
		err = s.Member().Start()
	}
	if err == nil {
		err = s.awaitLoad(time.After(quickLoad))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	close(s.accepting)
	s.Every(time.Second, s.watchClients)
	return s, nil
}

// AwaitLoad returns once the data is being served, or the server has to stop.
func (s *Server) AwaitLoad() error { return s.awaitLoad(nil) }

func (s *Server) awaitLoad(timeout <-chan time.Time) error {
	select {
	case <-s.duty.Loaded():
	case <-s.shutdown:
	case <-timeout:
	}
	return s.Err()
}

// Port returns the TCP port on which the server listens, or else its TLS port, or 0.
func (s *Server) Port() int {
	for _, address := range s.Addresses() {
		if tcp, ok := address.(*net.TCPAddr); ok {
			return tcp.Port
		}
	}
	return s.settings.Current().TLSPort
}

// Addresses returns all that the server listens on.
func (s *Server) Addresses() (all []net.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range slices.Concat(s.tcp, s.listeners) {
		all = append(all, l.Addr())
	}
	return all
}

// Commands returns the command table.
func (s *Server) Commands() []*engine.Command { return s.engine.Commands() }

// Supervisor names the service manager that watches the process.
func (s *Server) Supervisor() string { return string(s.supervisor) }

// ScriptUsage describes the scripts and functions that the server holds.
func (s *Server) ScriptUsage() engine.ScriptUsage { return s.scripts.Usage() }

// Persistence returns what keeps the data on disk.
func (s *Server) Persistence() admin.Persistence { return s.duty }

// Replication returns what INFO and SHUTDOWN need of Node.
func (s *Server) Replication() admin.Replication { return s.replication }

// Node returns the server as a primary or a replica.
func (s *Server) Node() *replication.Node { return s.replication }

// Shutdown hands over, waits for the replicas and saves the data as SHUTDOWN does, and then closes
// the channel that ShutdownRequested returns. After an error the server goes on.
func (s *Server) Shutdown(how config.Shutdown) (err error) {
	if roles := s.roles(); roles != nil && !how.Now {
		resume := roles.Retire()
		defer func() {
			if err != nil {
				resume()
			}
		}()
	}
	return s.replication.Shutdown(how, s.duty.Shutdown)
}

func (s *Server) stop(failure error) {
	s.shutdownOnce.Do(func() {
		s.failure = failure
		close(s.shutdown)
	})
}

// Err returns the failure for which the server has to stop, if there is one.
func (s *Server) Err() error {
	if s.stopping() {
		return s.failure
	}
	return nil
}

// ShutdownRequested returns a channel that is closed when the server should be closed.
func (s *Server) ShutdownRequested() <-chan struct{} { return s.shutdown }

func (s *Server) stopping() bool {
	select {
	case <-s.shutdown:
		return true
	default:
		return false
	}
}

// Close stops the server and releases all that it holds. It syncs the journal, but takes no snapshot.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		s.stop(nil)
		s.mu.Lock()
		closeAll(s.tcp)
		closeAll(s.listeners)
		s.handshakes.close()
		for c := range s.conns {
			c.abort()
		}
		web := s.web
		s.mu.Unlock()
		directs := s.killDirects()
		s.engine.StopScripts()
		if web != nil {
			_ = web.Close()
		}
		if s.profiler != nil {
			_ = s.profiler.Close()
		}
		if member := s.Member(); member != nil {
			member.Close()
		}
		for _, d := range directs {
			d.Close()
		}
		s.goroutines.Wait()
		s.loops.stop()
		if s.sentinel != nil {
			s.sentinel.Close()
		}
		s.keeper.Interrupt()
		s.replication.Close()
		if roles := s.roles(); roles != nil {
			roles.Close()
		}
		if err := s.keeper.Close(); err != nil {
			s.log.Error("The end of the journal could not be synced", "error", err)
		}
		s.engine.Close()
	})
}

// Every calls work at an interval until the server stops.
func (s *Server) Every(interval time.Duration, work func()) {
	s.goroutines.Go(func() {
		ticker := pace.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-s.shutdown:
				return
			case <-ticker.C:
				work()
			}
		}
	})
}

// watchClients closes the clients that are idle, or stay behind with reading, for too long.
func (s *Server) watchClients() {
	timeoutMs, now := int64(s.settings.Current().Timeout)*1000, s.engine.Clock().UnixMilli()
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		if c.Unsent() > 0 {
			c.Wake()
		}
		if timeoutMs == 0 {
			continue
		}
		if c.out.progressed.Swap(false) {
			c.session.Describe(func(status *engine.Status) { status.LastActive = now })
		}
		status := c.session.Status()
		if c.session.Peer() == engine.NoPeer && !status.Blocked && !status.Subscribed() && c.session.Modes()&engine.Monitoring == 0 && now-status.LastActive > timeoutMs {
			c.abort()
		}
	}
}
