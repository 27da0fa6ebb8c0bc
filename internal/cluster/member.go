// Package cluster makes a server a node of a cluster. It turns the settings into a place in the
// control plane, the layout into the engine's routes, and the CLUSTER commands into changes of the
// layout. The server calls it.
//
// A [Member] is the part that knows nothing of slots, and serves a failover group as well. A [Node]
// adds the slots to it.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/control"
	"github.com/sorrel-db/sorrel/internal/cluster/failover"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/tlsconfig"
)

// MemberOptions are a member's surroundings.
type MemberOptions struct {
	// Group is the name of a failover group, and empty in a cluster.
	Group string
	// Listeners are the bus's, and belong to the member from now on. There is at least one.
	Listeners []net.Listener
	// Dial, if not nil, opens the bus's connections.
	Dial bus.Dialer
	// Port, if not 0, is where clients are served, in place of the port setting.
	Port int
	failover.Surroundings
	// OnGate and OnDemotion are failover's.
	OnGate, OnDemotion func()
}

// Member is a server's place in the control plane, which it keeps true to the settings.
type Member struct {
	*control.Control
	// Roles makes the server a primary or a replica. Its owner starts it before the data is loaded,
	// and closes it after replication.
	Roles   *failover.Failover
	engine  *engine.Engine
	port    int
	listed  atomic.Pointer[string] // the host by which a group lists the member
	ctx     context.Context        // ends with Close
	cancel  context.CancelFunc
	mu      sync.Mutex // held to cancel, and to add to running
	running sync.WaitGroup
}

// OpenMember reads or creates the member's file. It talks to nobody before Start.
func OpenMember(e *engine.Engine, opts MemberOptions) (*Member, error) {
	m, cfg := &Member{engine: e, port: opts.Port}, e.Settings().Current()
	security, err := m.security(cfg)
	if err != nil {
		for _, l := range opts.Listeners {
			_ = l.Close()
		}
		return nil, err
	}
	m.Control, err = control.Open(control.Options{
		File: cfg.Path(cfg.Cluster.File), Group: opts.Group, Profile: m.profile(cfg), NodeTimeout: cfg.Cluster.NodeTimeout(),
		Listeners: opts.Listeners, Dial: opts.Dial, Security: security, Log: e.Log(),
	})
	if err != nil {
		return nil, err
	}
	m.Roles, err = failover.Open(failover.Options{
		Surroundings: opts.Surroundings, Engine: e, Control: m.Control, File: cfg.Path(cfg.Cluster.File) + ".stopped",
		OnGate: opts.OnGate, OnDemotion: opts.OnDemotion,
	})
	if err != nil {
		m.Control.Close()
		return nil, err
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.Bus().SetQueueLimit(cfg.Cluster.SendLimitBytes)
	e.Settings().OnUndoableChange(func(old, next *config.Config) (undo func(), err error) {
		if err := m.configure(old, next); err != nil {
			return nil, err
		}
		return func() { _ = m.configure(next, old) }, nil
	})
	return m, nil
}

// Go runs work on a goroutine for which Close waits, unless the member is closed. Its context ends with Close.
func (m *Member) Go(work func(ctx context.Context)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() == nil {
		m.running.Go(func() { work(m.ctx) })
	}
}

// Close stops the member, which keeps its place.
func (m *Member) Close() {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.Control.Close()
	m.running.Wait()
}

func (m *Member) profile(cfg *config.Config) layout.Profile {
	c := &cfg.Cluster
	p := layout.Profile{
		IP: c.AnnounceIP, Port: cmp.Or(c.AnnouncePort, m.port, cfg.Port), TLSPort: cmp.Or(c.AnnounceTLSPort, cfg.TLSPort), BusPort: c.AnnounceBusPort,
		Hostname: c.Hostname, Name: c.Name, NoFailover: c.NoFailover,
	}
	if host := m.listed.Load(); host != nil {
		if ip, err := netip.ParseAddr(*host); err != nil {
			p.Hostname = cmp.Or(p.Hostname, *host)
		} else if !ip.IsUnspecified() {
			p.IP = cmp.Or(p.IP, *host)
		}
	}
	return p
}

// SetListedHost announces the name or IP address by which a group lists the member, unless the
// settings give another.
func (m *Member) SetListedHost(host string) error {
	if old := m.listed.Swap(&host); old != nil && *old == host {
		return nil
	}
	return m.SetProfile(m.profile(m.engine.Settings().Current()))
}

func secret(cfg *config.Config) string {
	return cmp.Or(cfg.Cluster.Secret, cfg.Replication.Password, cfg.RequirePass)
}

func (m *Member) security(cfg *config.Config) (s bus.Security, err error) {
	s.Secret, s.Unprotected = secret(cfg), !cfg.ProtectedMode
	if !cfg.Cluster.TLS {
		return s, nil
	}
	if s.ServerTLS, err = tlsconfig.Server(cfg, m.engine.Clock); err == nil {
		s.ClientTLS, err = tlsconfig.Client(cfg, m.engine.Clock)
	}
	if err != nil {
		return s, config.Blame(fmt.Errorf("the cluster bus cannot use TLS: %w", err), "tls-cluster")
	}
	return s, nil
}

// configure follows a change of the settings.
func (m *Member) configure(old, next *config.Config) error {
	if secret(old) != secret(next) || old.ProtectedMode != next.ProtectedMode || old.Cluster.TLS != next.Cluster.TLS || old.TLS != next.TLS {
		security, err := m.security(next)
		if err != nil {
			return err
		}
		m.Bus().SetSecurity(security)
	}
	m.SetNodeTimeout(next.Cluster.NodeTimeout())
	m.Bus().SetQueueLimit(next.Cluster.SendLimitBytes)
	if profile := m.profile(next); profile != m.profile(old) {
		return m.SetProfile(profile)
	}
	return nil
}
