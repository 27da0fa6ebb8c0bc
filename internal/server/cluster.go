package server

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"

	"github.com/sorrel-db/sorrel/internal/cluster"
	"github.com/sorrel-db/sorrel/internal/cluster/failover"
	"github.com/sorrel-db/sorrel/internal/cluster/group"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
)

// membershipFamilies returns the commands of a cluster and of a group, before either is opened.
func (s *Server) membershipFamilies() []engine.Family {
	if s.engine.Clustered() {
		s.node = cluster.NewNode()
	}
	if s.settings.Current().Group.Name == "" {
		return cluster.Families(s.node)
	}
	s.group = group.New(s.engine)
	s.admin.DescribeGroup(s.group.Info)
	return append(cluster.Families(nil), s.group.Families()...)
}

// openCluster makes the server a node or a group's member, if it is to be one. It listens for
// clients already, and accepts none yet.
func (s *Server) openCluster(opts Options) (err error) {
	if s.node == nil && s.group == nil {
		return nil
	}
	member, err := s.memberOptions(opts)
	if err != nil {
		return err
	}
	if s.group != nil {
		return s.group.Open(member)
	}
	return s.node.Open(s.engine, member)
}

// Member returns the server's place in a cluster or a group, or nil.
func (s *Server) Member() *cluster.Member {
	switch {
	case s.node != nil:
		return s.node.Member
	case s.group != nil:
		return s.group.Member
	}
	return nil
}

// roles returns what chooses the server's role, or nil if its clients do.
func (s *Server) roles() *failover.Failover {
	if member := s.Member(); member != nil {
		return member.Roles
	}
	return nil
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
	switch busPort := cmp.Or(cfg.Cluster.Port, port+config.BusPortOffset); {
	case opts.BusListener != nil:
		member.Listeners = []net.Listener{opts.BusListener}
	case port == 0 && opts.Listener == nil:
		err = errors.New("a node needs 'port' or 'tls-port'")
	case busPort > math.MaxUint16:
		err = fmt.Errorf("the cluster bus would use port %d, which does not exist: set 'cluster-port', or a 'port' below %d", busPort, math.MaxUint16+1-config.BusPortOffset)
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
