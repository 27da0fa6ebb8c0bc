package layout

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// maxWordBytes bounds every name and address.
const maxWordBytes = 256

// Check reports the first rule that a layout breaks. Apply keeps them all.
func (l *Layout) Check() error {
	if len(l.Nodes) == 0 || len(l.Nodes) > MaxNodes || l.Group != "" && len(l.Shards) != 1 {
		return errors.New("wrong number of nodes or shards")
	}
	for i, node := range l.Nodes {
		if err := node.check(); err != nil {
			return err
		}
		if i > 0 && l.Nodes[i-1].ID >= node.ID || l.WasForgotten(node.ID) {
			return fmt.Errorf("node %s is out of place", node.ID)
		}
	}
	var owned, moving Ranges
	members := 0
	for i := range l.Shards {
		shard := &l.Shards[i]
		if err := l.checkShard(shard); err != nil {
			return fmt.Errorf("shard %s: %w", shard.ID, err)
		}
		if i > 0 && l.Shards[i-1].ID >= shard.ID || len(owned.Intersect(shard.Slots)) > 0 {
			return fmt.Errorf("shard %s is out of place, or has another's slots", shard.ID)
		}
		owned, members = owned.Union(shard.Slots), members+1+len(shard.Replicas)
	}
	if members != len(l.Nodes) {
		return errors.New("a node is in no shard")
	}
	for _, move := range l.Moves {
		if move.Slots.check() != nil || len(moving.Intersect(move.Slots)) > 0 {
			return fmt.Errorf("migration %s has wrong slots", move.ID)
		}
		if err := l.checkMove(move); err != nil {
			return err
		}
		moving = moving.Union(move.Slots)
	}
	return nil
}

func (l *Layout) checkShard(s *Shard) error {
	if err := errors.Join(s.Slots.check(), s.Surplus.check()); err != nil {
		return err
	}
	if len(s.Slots.Intersect(s.Surplus)) > 0 {
		return errors.New("it owns a surplus slot")
	}
	for _, id := range s.Members() {
		if node := l.Node(id); node == nil || node.Shard != s.ID {
			return fmt.Errorf("node %s is not of this shard", id)
		}
	}
	switch {
	case slices.Contains(s.Replicas, s.Primary) || !slices.Equal(s.Replicas, with(s.Replicas, s.InSync...)) || !slices.Equal(s.InSync, with(s.InSync)):
		return errors.New("wrong replicas")
	case max(s.Epoch, s.ConfigEpoch) > l.CurrentEpoch:
		return errors.New("an epoch is ahead of the cluster's")
	}
	return errors.Join(l.checkHandoffs(s, s.Migrating, true), l.checkHandoffs(s, s.Importing, false))
}

func (l *Layout) checkHandoffs(s *Shard, list []Handoff, owned bool) error {
	for i, h := range list {
		if i > 0 && list[i-1].Slot >= h.Slot || SlotsOf(h.Slot).check() != nil || l.Shard(h.Peer) == nil || s.Slots.Contains(h.Slot) != owned {
			return fmt.Errorf("wrong state of slot %d", h.Slot)
		}
	}
	return nil
}

func (n Node) check() error {
	if !isID(string(n.ID)) || !isID(string(n.Shard)) {
		return refuse(ErrInvalid, "Invalid ID of a node or a shard")
	}
	for _, word := range []string{n.IP, n.Hostname, n.Name, n.Host, n.Seat} {
		if !isWord(word) {
			return refuse(ErrInvalid, "Invalid name or address %.40q", word)
		}
	}
	if min(n.Port, n.TLSPort, n.BusPort) < 0 || max(n.Port, n.TLSPort, n.BusPort) > math.MaxUint16 {
		return refuse(ErrInvalid, "Invalid port")
	}
	return nil
}

func isID(s string) bool { return len(s) == 2*idBytes && strings.Trim(s, "0123456789abcdef") == "" }

// isWord reports whether a text can stand in a line of CLUSTER NODES without breaking it up.
func isWord(s string) bool {
	return len(s) <= maxWordBytes && !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r == ',' })
}
