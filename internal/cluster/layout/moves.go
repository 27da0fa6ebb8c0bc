package layout

import (
	"slices"
)

// Move is an atomic migration under way. It ends by CommitMove or AbortMove, and is aborted by
// a promotion in either shard, so one that exists still has both epochs with which it began.
type Move struct {
	ID                       string
	Slots                    Ranges
	Source, Target           ShardID
	SourceEpoch, TargetEpoch uint64
	// Frozen says that the target may be given the slots at any moment. The source serves them
	// again only once it has seen the move end without that.
	Frozen bool `json:",omitempty"`
}

// Move returns a move that is under way, or nil.
func (l *Layout) Move(id string) *Move {
	return l.moveWhere(func(m Move) bool { return m.ID == id })
}

func (l *Layout) moveWhere(wanted func(Move) bool) *Move {
	if i := slices.IndexFunc(l.Moves, wanted); i >= 0 {
		return &l.Moves[i]
	}
	return nil
}

// BeginMove starts a move of slots that the source owns and that are not moving in any way.
type BeginMove struct{ Move Move }

func (c BeginMove) apply(l *Layout) error {
	move := c.Move
	if err := l.checkStill(move.Slots); err != nil {
		return err
	}
	if l.Move(move.ID) != nil {
		return refuse(ErrConflict, "Migration %s has begun already", move.ID)
	}
	if err := l.checkMove(move); err != nil {
		return err
	}
	move.Frozen = false
	l.Moves = append(l.Moves, move)
	target := l.Shard(move.Target)
	target.Surplus = target.Surplus.Union(move.Slots)
	return nil
}

func (l *Layout) checkMove(move Move) error {
	source, err := l.shardAt(move.Source, move.SourceEpoch)
	if err != nil {
		return err
	}
	target, err := l.shardAt(move.Target, move.TargetEpoch)
	if err != nil {
		return err
	}
	if !isWord(move.ID) || move.ID == "" || len(move.Slots) == 0 || source == target {
		return refuse(ErrInvalid, "A migration needs a name, slots and two different shards")
	}
	if foreign := move.Slots.Minus(source.Slots); len(foreign) > 0 {
		return refuse(ErrStale, "The source is not the owner of hash slot %d", foreign[0].First)
	}
	for _, h := range slices.Concat(source.Migrating, target.Importing) {
		if move.Slots.Contains(h.Slot) {
			return refuse(ErrConflict, "Slot %d is being moved with CLUSTER SETSLOT", h.Slot)
		}
	}
	return nil
}

// FreezeMove records that the source has stopped serving a move's slots.
type FreezeMove struct{ ID string }

func (c FreezeMove) apply(l *Layout) error {
	move, err := l.needMove(c.ID)
	if err == nil {
		move.Frozen = true
	}
	return err
}

// CommitMove gives a frozen move's slots to the target, whose in-sync replicas hold them all.
type CommitMove struct{ ID string }

func (c CommitMove) apply(l *Layout) error {
	move, err := l.needMove(c.ID)
	if err != nil {
		return err
	}
	if !move.Frozen {
		return refuse(ErrConflict, "Migration %s is not frozen", c.ID)
	}
	l.transfer(move.Slots, l.Shard(move.Source), l.Shard(move.Target))
	return AbortMove(c).apply(l)
}

// AbortMove ends a move and leaves its slots with the source. If it is refused with ErrUnknown,
// the move has ended before, and the slots' owner tells how.
type AbortMove struct{ ID string }

func (c AbortMove) apply(l *Layout) error {
	_, err := l.needMove(c.ID)
	l.Moves = dropping(l.Moves, func(m Move) bool { return m.ID == c.ID })
	return err
}

func (l *Layout) needMove(id string) (*Move, error) {
	if move := l.Move(id); move != nil {
		return move, nil
	}
	return nil, refuse(ErrUnknown, "Migration %s is not under way", id)
}

func (l *Layout) abortMoves(shard ShardID) {
	l.Moves = dropping(l.Moves, func(m Move) bool { return m.Source == shard || m.Target == shard })
}
