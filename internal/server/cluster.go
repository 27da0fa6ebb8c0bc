package server

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"

	"github.com/sorrel-db/sorrel/internal/cluster"
	"github.com/sorrel-db/sorrel/internal/cluster/failover"
	"github.com/sorrel-db/sorrel/internal/engine"
)

// openCluster makes the server a node, if it is to be one. It listens for clients already, and
// accepts none yet.
func (s *Server) openCluster(opts Options) (err error) {
	if s.node == nil {
		return nil
	}
	member, err := s.memberOptions(opts)
	if err != nil {
		return err
	}
	return s.node.Open(s.engine, member)
}

// roles returns what chooses the server's role, or nil if its clients do.
func (s *Server) roles() *failover.Failover {
	if s.node == nil || s.node.Member == nil {
		return nil
	}
	return s.node.Roles
}

// memberOptions listens for the other nodes.
func (s *Server) memberOptions(opts Options) (member cluster.MemberOptions, err error) {
	cfg := s.settings.Current()
	member.Surroundings = failover.Surroundings{
		Replication: s.replication, Stream: s.keeper.Stream(), Loaded: s.keeper.Loaded(), Elapsed: opts.Elapsed, DialPrimary: opts.DialPrimary,
	}
	if member.Dial = opts.DialBus; opts.Listener != nil {
		member.Port = s.Port()
	}
	port := cmp.Or(cfg.Port, cfg.TLSPort)
	if cfg.Cluster.TLS {
		port = cmp.Or(cfg.TLSPort, cfg.Port)
	}
	switch busPort := cmp.Or(cfg.Cluster.Port, port+cluster.BusPortOffset); {
	case opts.BusListener != nil:
		member.Listeners = []net.Listener{opts.BusListener}
	case port == 0 && opts.Listener == nil:
		err = errors.New("a node needs 'port' or 'tls-port'")
	case busPort > math.MaxUint16:
		err = fmt.Errorf("the cluster bus would use port %d, which does not exist: set 'cluster-port', or a 'port' below %d", busPort, math.MaxUint16+1-cluster.BusPortOffset)
	default:
		if member.Listeners, err = s.listenOn(cfg, busPort); err == nil && len(member.Listeners) == 0 {
			err = fmt.Errorf("the cluster bus cannot listen on port %d at any address of 'bind'", busPort)
		}
	}
	return member, err
}

// Cluster returns the server's part in a cluster, or nil.
func (s *Server) Cluster() *cluster.Node { return s.node }

// ClusterUsage describes what being a node costs the server.
func (s *Server) ClusterUsage() engine.ClusterUsage {
	if s.node == nil {
		return engine.ClusterUsage{}
	}
	return s.node.Usage()
}

// ClusterDebugActions returns a node's subcommands of DEBUG.
func (s *Server) ClusterDebugActions() []engine.Command { return s.node.DebugActions() }
