package stream

import (
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

func (s Stream) check() error {
	r := s.readReceipts()
	if err := checkTrees(s.mem, append(r.trees(), &s.root.blocks, &s.root.groups)); err != nil {
		return err
	}
	if r.messages.Len() != r.queues.Len() || r.producers.Len() != r.visits.Len() || s.Due() != earlier(s.root.alarm, s.receiptsDue()) {
		return errors.New("stream: the indexes of the receipts disagree")
	}
	for name, g := range s.Groups() {
		if err := g.check(); err != nil {
			return fmt.Errorf("stream: group %.40q: %w", name, err)
		}
	}
	return s.checkBlocks()
}

func checkTrees(m *arena.Mem, trees []*btree.Tree) (err error) {
	for _, t := range trees {
		err = errors.Join(err, t.Check(m))
	}
	return err
}

func (s Stream) checkBlocks() error {
	var it btree.Iter
	var previous ID
	length := 0
	for rank := range s.Blocks() {
		b := s.blockAt(&it, rank)
		data, live := s.mem.Read(b.ref)[:b.used], 0
		if head := entryAt(data, int(b.start)); head.deleted() || rank == 0 && head.id(b.base) != s.First() {
			return fmt.Errorf("stream: block %d starts with the wrong entry", rank)
		}
		for at := int(b.start); at < len(data); at += entryAt(data, at).size() {
			e := entryAt(data, at)
			if !previous.Less(e.id(b.base)) || entryBefore(data, at+e.size()) != at {
				return fmt.Errorf("stream: the entry after %v is out of order or malformed", previous)
			}
			if previous = e.id(b.base); !e.deleted() {
				live++
			}
		}
		indexed := b != &s.root.tail
		if live != int(b.live) || previous != b.last || indexed && (idAt(&it) != b.last || rank == 0 && live != int(s.root.headLive)) {
			return fmt.Errorf("stream: block %d has %d entries up to %v, but says %+v", rank, live, previous, *b)
		}
		length += live
	}
	if length != s.Len() {
		return fmt.Errorf("stream: %d entries, but a length of %d", length, s.Len())
	}
	return nil
}

func (g Group) check() error {
	state := g.state
	if err := checkTrees(g.s.mem, state.trees()); err != nil {
		return err
	}
	var it btree.Iter
	it.Open(g.s.mem, state.pending)
	waiting, released, runTime := 0, 0, int64(0)
	for it.SeekRank(0); it.Valid(); it.Next() {
		id, d := idAt(&it), arena.As[delivery](it.Payload())
		switch {
		case d.isWaiting():
			waiting++
		case id.Less(state.run.from) || state.run.last.Less(id) || d.Time < runTime:
			return fmt.Errorf("%v does not belong to the run", id)
		default:
			runTime = d.Time
		}
		if d.Owner == Nobody {
			released++
		} else if owned, _ := g.NextOwned(d.Owner, id); owned != id {
			return fmt.Errorf("%v is not listed for its owner", id)
		}
	}
	if waiting != state.waiting.Len() || released != g.ReleasedCount() ||
		released+state.owned.Len() != g.PendingCount() || state.names.Len() != state.consumers.Len() {
		return errors.New("its indexes disagree")
	}
	return nil
}
