package clusteradmin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// Create makes a cluster of lone, empty nodes, with at least a number of replicas in each shard.
// A negative number stands for one from four nodes on, and otherwise none.
func (t *Tool) Create(ctx context.Context, addrs []string, replicas int) error {
	if replicas < 0 {
		replicas = min(len(addrs)/4, 1)
	}
	if replicas >= len(addrs) || len(addrs) > layout.MaxNodes {
		return fmt.Errorf("%d nodes cannot make a cluster with %d replicas in each shard", len(addrs), replicas)
	}
	var nodes topology.Map
	for _, addr := range addrs {
		n, err := t.lone(ctx, addr)
		if err != nil {
			return err
		} else if twin := nodes.ByID(n.ID); twin != nil {
			return fmt.Errorf("%s and %s are the same node", twin.Addr, addr)
		}
		nodes = append(nodes, n)
	}
	shards := arrange(nodes, len(nodes)/(replicas+1))
	t.Say("Plan: a cluster of %d nodes in %d shards.", len(nodes), len(shards))
	for i, shard := range shards {
		shard[0].Slots = layout.Ranges{{First: slots.Slot(i * slots.Count / len(shards)), Last: slots.Slot((i+1)*slots.Count/len(shards) - 1)}}
		t.Say("  %s serves slots %s", shard[0].Addr, shard[0].Slots)
		for _, n := range shard[1:] {
			n.PrimaryID = shard[0].ID
			t.Say("    %s is its replica", n.Addr)
		}
	}
	t.warn(nodes)
	if err := t.confirm(ctx); err != nil {
		return err
	}
	if err := t.build(ctx, nodes, shards); err != nil {
		return fmt.Errorf("%w\nThe cluster is unfinished. Run CLUSTER RESET on each node before another try", err)
	}
	t.Say("The cluster serves all %d slots.", slots.Count)
	return nil
}

func (t *Tool) build(ctx context.Context, nodes topology.Map, shards []topology.Map) error {
	first, done := shards[0][0], 0
	for _, shard := range shards {
		for i, n := range shard {
			t.Bar(done, len(nodes), "nodes")
			var err error
			if i == 0 {
				claim := appendRanges([]string{"CLUSTER", "ADDSLOTSRANGE"}, n.Slots)
				err = t.steer(ctx, n, func(m topology.Map) bool { return slices.Equal(m.Self().Slots, n.Slots) }, claim...)
			}
			if err == nil && n != first {
				err = t.join(ctx, n, first)
			}
			if err == nil && i > 0 {
				err = t.replicate(ctx, n, shard[0])
			}
			if done++; err != nil {
				return err
			}
		}
	}
	return await(ctx, func() error {
		s, err := t.survey(ctx, first.Addr)
		if err == nil && !s.Agrees(nodes) {
			return fmt.Errorf("%s does not show the planned layout", first.Addr)
		} else if err == nil && len(s.faults) > 0 {
			return errors.New(s.faults[0])
		}
		return err
	})
}

// Role is what a new node is to be. The zero value is a primary with an even share of the slots.
type Role struct {
	// Empty makes it a primary without slots.
	Empty bool
	// Replica makes it a replica of the primary that has fewest, and ReplicaOf of the one that it names.
	Replica   bool
	ReplicaOf string
}

// AddNode brings a lone, empty node into a cluster.
func (t *Tool) AddNode(ctx context.Context, seed, addr string, role Role) error {
	m, err := t.Nodes.Map(ctx, seed)
	if err != nil {
		return err
	} else if len(m.Owners()) == 0 {
		return fmt.Errorf("%s is in no cluster that has slots; name a member first, and then the new node", seed)
	}
	n, err := t.lone(ctx, addr)
	if err != nil {
		return err
	}
	var primary *topology.Node
	var moves []move
	switch owners := m.Owners(); {
	case role.ReplicaOf != "":
		if primary, err = t.findPrimary(ctx, m, role.ReplicaOf); err != nil {
			return err
		}
	case role.Replica:
		primary = neediest(m, owners, n)
	case !role.Empty:
		moves = gather(owners, n, (slots.Count-m.Unowned().Count())/(len(owners)+1))
	}
	if primary != nil {
		n.PrimaryID = primary.ID
		t.Say("Plan: add %s as a replica of %s.", n.Addr, primary.Addr)
	} else {
		t.Say("Plan: add %s as a primary.", n.Addr)
	}
	if err := t.propose(ctx, moves); err != nil {
		return err
	}
	if err = t.join(ctx, n, m.Self()); err == nil && primary != nil {
		err = t.replicate(ctx, n, primary)
	}
	if err == nil {
		err = t.settle(ctx, seed, func(m topology.Map) bool { return m.ByID(n.ID) != nil && m.ByID(n.ID).PrimaryID == n.PrimaryID })
	}
	if err != nil {
		return err
	}
	t.Say("%s has joined, with the ID %s.", n.Addr, n.ID)
	return t.carryOut(ctx, seed, moves)
}

// DeleteNode moves a node's slots and replicas to other primaries, and has the cluster forget it.
func (t *Tool) DeleteNode(ctx context.Context, seed, name string) error {
	m, err := t.Nodes.Map(ctx, seed)
	if err != nil {
		return err
	}
	leaver, err := t.find(ctx, m, name)
	if err != nil {
		return err
	}
	rest := m.Where(func(n *topology.Node) bool { return n != leaver && !n.Down })
	heirs, orphans := rest.Owners(), rest.ReplicasOf(leaver)
	if len(heirs) == 0 {
		heirs = rest.Where((*topology.Node).IsPrimary)
	}
	if len(heirs) == 0 {
		return fmt.Errorf("without %s no primary would be up", leaver.Addr)
	}
	t.Say("Plan: remove %s.", leaver.Addr)
	for _, n := range orphans {
		primary := neediest(m, heirs, n)
		n.PrimaryID = primary.ID
		t.Say("  %s becomes a replica of %s", n.Addr, primary.Addr)
	}
	moves := drain(leaver, heirs)
	if err := t.propose(ctx, moves); err != nil {
		return err
	}
	seed = heirs[0].Addr
	if err := t.carryOut(ctx, seed, moves); err != nil {
		return err
	}
	for _, n := range orphans {
		if err := t.replicate(ctx, n, m.ByID(n.PrimaryID)); err != nil {
			return err
		}
	}
	if err := t.forget(ctx, seed, leaver); err != nil {
		return err
	}
	t.Say("%s has left the cluster. It redirects clients until it is stopped, or reset with CLUSTER RESET.", leaver.Addr)
	return nil
}

// forget tells every node, as Redis needs it. It first makes sure that no slot would go with the node.
func (t *Tool) forget(ctx context.Context, seed string, leaver *topology.Node) error {
	var members topology.Map
	err := t.settle(ctx, seed, func(m topology.Map) bool {
		members = m.Where(func(n *topology.Node) bool { return n.ID != leaver.ID && !n.Down })
		return len(members.ReplicasOf(leaver)) == 0 && !slices.ContainsFunc(m.Owners(), func(n *topology.Node) bool { return n.ID == leaver.ID })
	})
	if err != nil {
		return err
	}
	gone := func(m topology.Map) bool { return m.ByID(leaver.ID) == nil }
	for _, n := range members {
		if err := t.steer(ctx, n, gone, "CLUSTER", "FORGET", leaver.ID); err != nil {
			return err
		}
	}
	return t.settle(ctx, seed, gone)
}
