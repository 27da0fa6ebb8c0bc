// Package clusteradmin builds, changes and inspects a cluster through its nodes' commands. Each change
// reads the layout, shows a plan, asks, acts, and waits until the nodes agree. The command
// "sorrel cluster" calls it.
package clusteradmin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/cli/topology"
)

// patience is for how long the nodes may take to agree on a change.
const patience = 2 * time.Minute

// Tool works on one cluster. A seed is the address of any of its nodes.
type Tool struct {
	*display.Dialog
	Nodes *topology.Client
}

// confirm asks the user, who may take longer than servers keep idle connections.
func (t *Tool) confirm(ctx context.Context) error {
	t.Nodes.Close()
	return t.Confirm(ctx)
}

// find returns the node that the user names by an address, an ID or the start of one.
func (t *Tool) find(ctx context.Context, m topology.Map, name string) (*topology.Node, error) {
	found := m.Where(func(n *topology.Node) bool { return n.Addr == name || len(name) >= 4 && strings.HasPrefix(n.ID, name) })
	if _, _, err := net.SplitHostPort(name); len(found) == 0 && err == nil {
		id, err := t.Nodes.Call(ctx, name, "CLUSTER", "MYID")
		if err != nil {
			return nil, err
		}
		found = m.Where(func(n *topology.Node) bool { return n.ID == id.Text })
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%q names %d of the cluster's nodes; 'sorrel cluster status' lists them", name, len(found))
	}
	return found[0], nil
}

func (t *Tool) findPrimary(ctx context.Context, m topology.Map, name string) (*topology.Node, error) {
	n, err := t.find(ctx, m, name)
	if err == nil && !n.IsPrimary() {
		err = fmt.Errorf("%s is a replica; name its primary", n.Addr)
	}
	return n, err
}

// await repeats a check until it passes. If that takes too long, the error is the check's last.
func await(ctx context.Context, check func() error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	if err := topology.Poll(limited, func() (bool, error) { last = check(); return last == nil, nil }); ctx.Err() != nil {
		return err
	} else if last != nil {
		return fmt.Errorf("after %v: %w", patience, last)
	}
	return nil
}

// settle waits until a seed's view passes a test, and all nodes that are up share that view.
func (t *Tool) settle(ctx context.Context, seed string, reached func(topology.Map) bool) error {
	return await(ctx, func() error {
		m, err := t.Nodes.Map(ctx, seed)
		if err != nil {
			return err
		} else if !reached(m) {
			return fmt.Errorf("%s does not show the change", seed)
		}
		for _, n := range m.Where(isUp) {
			if view, err := t.Nodes.Map(ctx, n.Addr); err != nil {
				return err
			} else if !view.Agrees(m) {
				return fmt.Errorf("%s and %s see different layouts", seed, n.Addr)
			}
		}
		return nil
	})
}

func isUp(n *topology.Node) bool { return !n.Down }

// lone returns the node at an address, if it is fit to join a cluster.
func (t *Tool) lone(ctx context.Context, addr string) (*topology.Node, error) {
	m, err := t.Nodes.Map(ctx, addr)
	if err != nil {
		return nil, err
	}
	switch keys, err := t.Nodes.Call(ctx, addr, "DBSIZE"); {
	case len(m) > 1 || len(m[0].Slots) > 0:
		return nil, fmt.Errorf("%s has slots or knows other nodes; CLUSTER RESET makes it a lone node again", addr)
	case err != nil:
		return nil, err
	case keys.Text != "0":
		return nil, fmt.Errorf("%s holds %s keys, and has to be empty", addr, keys.Text)
	}
	m[0].Addr, err = resolve(addr)
	return m[0], err
}

// resolve replaces a host name, which CLUSTER MEET does not take.
func resolve(addr string) (string, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return "", err
	} else if resolved.IP == nil {
		return "", errors.New(addr + " names no host")
	}
	return resolved.String(), nil
}

// join brings a lone node into the cluster of another.
func (t *Tool) join(ctx context.Context, n, member *topology.Node) error {
	addr, err := resolve(member.Addr)
	if err != nil {
		return err
	}
	ip, port, _ := net.SplitHostPort(addr)
	met := func(m topology.Map) bool { return m.ByID(member.ID) != nil }
	if err := t.steer(ctx, n, met, "CLUSTER", "MEET", ip, port, member.BusPort); err != nil {
		return err
	}
	return t.awaitKnown(ctx, n, member)
}

func (t *Tool) awaitKnown(ctx context.Context, n, other *topology.Node) error {
	return await(ctx, func() error {
		m, err := t.Nodes.Map(ctx, n.Addr)
		if err == nil && m.ByID(other.ID) == nil {
			err = fmt.Errorf("%s has not met %s; check that bus port %s is open and that their secrets match", n.Addr, other.Addr, other.BusPort)
		}
		return err
	})
}

func (t *Tool) replicate(ctx context.Context, n, primary *topology.Node) error {
	if err := t.awaitKnown(ctx, n, primary); err != nil {
		return err
	}
	return t.steer(ctx, n, func(m topology.Map) bool { return m.Self().PrimaryID == primary.ID }, "CLUSTER", "REPLICATE", primary.ID)
}

// steer sends a node a change, unless its view shows that already. It tries again while the node loads
// data, as after the cluster has given it another primary, or while the voters do not answer.
func (t *Tool) steer(ctx context.Context, n *topology.Node, shows func(topology.Map) bool, command ...string) error {
	start := time.Now()
	return topology.Poll(ctx, func() (bool, error) {
		if m, err := t.Nodes.Map(ctx, n.Addr); err != nil || shows(m) {
			return true, err
		}
		reply, err := t.Nodes.Call(ctx, n.Addr, command...)
		if code, _, _ := strings.Cut(reply.Text, " "); code == "LOADING" || code == "CLUSTERDOWN" && time.Since(start) < patience {
			t.Progress("waiting for %s, which says %s", n.Addr, code)
			return false, nil
		}
		return true, err
	})
}
