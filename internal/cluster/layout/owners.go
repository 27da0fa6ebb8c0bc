package layout

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/slots"
)

// AddSlots gives a shard slots that have no owner.
type AddSlots struct {
	Shard ShardID
	Slots Ranges
}

func (c AddSlots) apply(l *Layout) error {
	shard, err := l.needShard(c.Shard)
	if err != nil {
		return err
	}
	if err := l.checkFree(c.Slots); err != nil {
		return err
	}
	shard.gain(c.Slots)
	return nil
}

// DeleteSlots leaves slots without an owner, whoever had them.
type DeleteSlots struct{ Slots Ranges }

func (c DeleteSlots) apply(l *Layout) error {
	if err := l.checkStill(c.Slots); err != nil {
		return err
	}
	for slot := range c.Slots.All() {
		if l.Owner(slot) == nil {
			return refuse(ErrConflict, "Slot %d is already unassigned", slot)
		}
	}
	for i := range l.Shards {
		l.Shards[i].lose(c.Slots)
	}
	return nil
}

// SlotState is a slot's state in one shard, as CLUSTER SETSLOT sets it.
type SlotState uint8

// The states of a slot.
const (
	Stable SlotState = iota
	Migrating
	Importing
)

// SetSlot sets a slot's state in one shard. Peer is the other shard, unless the state is Stable.
type SetSlot struct {
	Shard ShardID
	Slot  slots.Slot
	State SlotState
	Peer  ShardID
}

func (c SetSlot) apply(l *Layout) error {
	shard, err := l.needShard(c.Shard)
	if err != nil {
		return err
	}
	only := SlotsOf(c.Slot)
	if err := l.checkStill(only); err != nil {
		return err
	}
	shard.Migrating, shard.Importing = settled(shard.Migrating, only), settled(shard.Importing, only)
	if c.State == Stable {
		return nil
	}
	if _, err := l.needShard(c.Peer); err != nil {
		return err
	}
	list := &shard.Migrating
	switch owned := shard.Slots.Contains(c.Slot); {
	case c.State == Migrating && !owned:
		return refuse(ErrConflict, "I'm not the owner of hash slot %d", c.Slot)
	case c.State == Importing && owned:
		return refuse(ErrConflict, "I'm already the owner of hash slot %d", c.Slot)
	case c.State > Importing || c.Peer == c.Shard:
		return refuse(ErrInvalid, "A slot moves between two different shards")
	case c.State == Importing:
		list, shard.Surplus = &shard.Importing, shard.Surplus.Minus(only)
	}
	at, _ := findHandoff(*list, c.Slot)
	*list = slices.Insert(slices.Clone(*list), at, Handoff{c.Slot, c.Peer})
	return nil
}

// AssignSlot ends a slot's migration by keys: To becomes its owner, and the slot is stable in
// both shards. From is the owner that the caller has found empty, or "" if there was none.
// If To owns the slot already, From does not matter.
type AssignSlot struct {
	Slot     slots.Slot
	From, To ShardID
}

func (c AssignSlot) apply(l *Layout) error {
	to, err := l.needShard(c.To)
	if err != nil {
		return err
	}
	only := SlotsOf(c.Slot)
	if err := l.checkStill(only); err != nil {
		return err
	}
	switch from := l.Owner(c.Slot); {
	case from == to:
		to.Migrating = settled(to.Migrating, only)
	case from == nil && c.From == "":
		to.gain(only)
	case from == nil || from.ID != c.From:
		return refuse(ErrStale, "Slot %d has changed its owner meanwhile", c.Slot)
	default:
		l.transfer(only, from, to)
	}
	return nil
}

func (l *Layout) transfer(set Ranges, from, to *Shard) {
	to.Replicated = to.Replicated || from.Replicated
	from.lose(set)
	from.Surplus = from.Surplus.Union(set)
	to.gain(set)
	l.bump(to)
}

func (s *Shard) gain(set Ranges) {
	s.Slots, s.Importing = s.Slots.Union(set), settled(s.Importing, set)
	s.Surplus = s.Surplus.Minus(set)
}

func (s *Shard) lose(set Ranges) {
	s.Slots, s.Migrating = s.Slots.Minus(set), settled(s.Migrating, set)
}

func settled(list []Handoff, set Ranges) []Handoff {
	return dropping(list, func(h Handoff) bool { return set.Contains(h.Slot) })
}

// checkStill refuses slots that are malformed or part of an atomic move.
func (l *Layout) checkStill(set Ranges) error {
	if l.Group != "" {
		return refuse(ErrInvalid, "A failover group has no slots")
	}
	if err := set.check(); err != nil {
		return err
	}
	for _, move := range l.Moves {
		if both := move.Slots.Intersect(set); len(both) > 0 {
			return refuse(ErrConflict, "Slot %d is currently in an active atomic slot migration", both[0].First)
		}
	}
	return nil
}

func (l *Layout) checkFree(set Ranges) error {
	if err := l.checkStill(set); err != nil {
		return err
	}
	for slot := range set.All() {
		if l.owners[slot] != 0 {
			return refuse(ErrConflict, "Slot %d is already busy", slot)
		}
	}
	return nil
}
