package stream

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// Policy says what removing an entry has to do with the consumer groups.
type Policy uint8

const (
	// KeepRefs leaves the entry pending wherever it is.
	KeepRefs Policy = iota
	// DeleteRefs takes it out of all pending lists.
	DeleteRefs
	// AckedOnly spares it unless every group has read and acknowledged it.
	AckedOnly
)

// Trim says which of the oldest entries to remove.
type Trim struct {
	// ByID chooses the entries before MinID, rather than all but the newest MaxLen.
	ByID   bool
	MinID  ID
	MaxLen int
	// Approximate stops at the first block of which not all entries are chosen. It counts
	// only with KeepRefs, as the other policies look at each entry anyway.
	Approximate bool
	// Limit stops at the first block that could take the number removed past it; 0 is none.
	Limit  int
	Policy Policy
}

// chooses reports whether t chooses the next n entries, which end with an ID.
func (t *Trim) chooses(length, n int, last ID) bool {
	if t.ByID {
		return last.Less(t.MinID)
	}
	return length-n >= t.MaxLen
}

// Trim removes entries and returns their number. They are all those up to the ID through that
// the policy does not spare.
func (s Stream) Trim(t *Trim) (removed int, through ID) {
	r, least, blockwise := s.root, 1, t.Approximate && t.Policy == KeepRefs
	if blockwise && !t.ByID && r.blocks.Len() > 0 {
		least = int(r.headLive)
	}
	if !t.chooses(s.Len(), least, r.first) {
		return 0, through
	}
	var it btree.Iter
	length, horizon := s.Len(), MaxID()
	if t.Policy == AckedOnly {
		horizon = s.readByAll()
	}
	for rank, whole := 0, true; whole && rank < s.Blocks(); {
		b := s.blockAt(&it, rank)
		whole = t.chooses(s.Len(), int(b.live), b.last)
		if t.Limit > 0 && length-s.Len()+int(b.live) > t.Limit || blockwise && !whole || horizon.Less(b.base) {
			break
		}
		if b != &r.tail {
			b = arena.As[block](it.EditPayload())
		}
		if whole && (t.Policy == KeepRefs || r.groups.Len() == 0) {
			r.length -= uint64(b.live)
			b.live, through = 0, b.last
		} else {
			s.trimEntries(b, t, &through)
		}
		if b.live == 0 {
			s.dropBlock(b)
		} else {
			rank++
		}
	}
	if s.Len() < length {
		s.noteHead()
	}
	return length - s.Len(), through
}

func (s Stream) trimEntries(b *block, t *Trim, through *ID) {
	data := s.mem.Read(b.ref)[:b.used]
	for at := int(b.start); at < len(data) && b.live > 0; at += entryAt(data, at).size() {
		e := entryAt(data, at)
		id := e.id(b.base)
		if !t.chooses(s.Len(), 1, id) {
			return
		}
		if !e.deleted() && s.Release(id, t.Policy) {
			b.remove(s.mem, at)
			s.root.length--
			*through = id
		}
	}
}

// Release does what a policy asks before an entry is removed, and reports whether it may be.
func (s Stream) Release(id ID, policy Policy) bool {
	if policy == KeepRefs {
		return true
	}
	for _, g := range s.Groups() {
		if policy == DeleteRefs {
			g.Ack(id)
		} else if _, pending := g.Find(id); pending || g.Last().Less(id) {
			return false
		}
	}
	return true
}

// readByAll returns the greatest ID that every group has reached.
func (s Stream) readByAll() ID {
	id := MaxID()
	for _, g := range s.Groups() {
		if g.Last().Less(id) {
			id = g.Last()
		}
	}
	return id
}
