package stream

import (
	"iter"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// Unknown stands for a count of entries that deletions have made impossible to tell.
const Unknown = -1

type groupState struct {
	last ID
	read int64
	// clock numbers both consumers and deliveries, from 1.
	clock    uint64
	released uint64
	run      run

	names     btree.Tree // consumers by name; the payload is an Owner
	consumers btree.Tree // by Owner, with the name as key; the payload is an Activity
	pending   btree.Tree // by ID; the payload is a delivery
	owned     btree.Tree // the pending entries that have an owner, by Owner and ID
	waiting   btree.Tree // those that are not in the run, by age; the payload is the ID
}

func (g *groupState) trees() []*btree.Tree {
	return []*btree.Tree{&g.names, &g.consumers, &g.pending, &g.owned, &g.waiting}
}

// Group is a handle on a consumer group. It may change the group if it comes from a Stream
// that may be changed.
type Group struct {
	s     Stream
	state *groupState
}

// groupAt returns the group that an iterator of the groups is on.
func (s Stream) groupAt(it *btree.Iter) Group {
	ref := arena.GetRef(it.Payload())
	if s.editing {
		return Group{s, arena.As[groupState](s.mem.Write(ref))}
	}
	return Group{s, arena.As[groupState](s.mem.Read(ref))}
}

// Group returns the group with a name, and whether there is one.
func (s Stream) Group(name []byte) (Group, bool) {
	var it btree.Iter
	if it.Open(s.mem, s.root.groups); !it.Seek(prefix(name), name) {
		return Group{}, false
	}
	return s.groupAt(&it), true
}

// GroupCount returns the number of groups.
func (s Stream) GroupCount() int { return s.root.groups.Len() }

// Groups yields the groups in the order of their names.
func (s Stream) Groups() iter.Seq2[[]byte, Group] {
	return func(yield func([]byte, Group) bool) {
		var it btree.Iter
		it.Open(s.mem, s.root.groups)
		for it.SeekRank(0); it.Valid() && yield(it.Key(), s.groupAt(&it)); {
			it.Next()
		}
	}
}

// CreateGroup returns the group with a name, and whether it had to be created. A new group is
// at the start of the stream, and has read an Unknown number of entries.
func (s Stream) CreateGroup(name []byte) (Group, bool) {
	if g, ok := s.Group(name); ok {
		return g, false
	}
	ref, b := s.mem.Alloc(arena.SizeOf[groupState]())
	state := arena.As[groupState](b)
	*state = groupState{read: Unknown}
	var payload [arena.RefSize]byte
	arena.PutRef(payload[:], ref)
	s.root.groups.Insert(s.mem, prefix(name), name, payload[:])
	return Group{s, state}, true
}

// DestroyGroup removes a group, and reports whether there was one.
func (s Stream) DestroyGroup(name []byte) bool {
	var it btree.Iter
	if it.Open(s.mem, s.root.groups); !it.Seek(prefix(name), name) {
		return false
	}
	walkState(s.mem, arena.GetRef(it.Payload()), cursor{}, arena.Visiting(s.mem.Free), (*groupState).trees)
	return s.root.groups.Delete(s.mem, prefix(name), name)
}

// Stream returns the group's stream.
func (g Group) Stream() Stream { return g.s }

// Last returns the ID after which entries are new to the group.
func (g Group) Last() ID { return g.state.last }

// EntriesRead returns how many entries had been added up to Last, or Unknown.
func (g Group) EntriesRead() int64 { return g.state.read }

// SetLast sets what Last and EntriesRead return.
func (g Group) SetLast(id ID, entriesRead int64) { g.state.last, g.state.read = id, entriesRead }

// EstimateRead returns how many entries a group has read whose last ID is given, as far as the
// stream can tell, or Unknown.
func (s Stream) EstimateRead(last ID) int64 {
	if s.root.Added == 0 {
		return 0
	}
	return s.root.addedThrough(last)
}

// Advance moves the group on to the first entry after Last, which has an ID.
func (g Group) Advance(id ID) {
	state, r := g.state, g.s.root
	if state.read != Unknown && !state.last.Less(r.first) && !r.gapFrom(state.last) {
		state.read++
	} else if r.Added > 0 {
		state.read = r.addedThrough(id)
	}
	state.last = id
}

// Lag returns the number of entries that are new to the group, and whether that can be told.
func (g Group) Lag() (int64, bool) {
	r, last, read := g.s.root, g.state.last, g.state.read
	switch {
	case r.Added == 0 || r.length == 0:
		return 0, true
	case last.Less(r.first) && r.MaxDeleted.Less(r.first):
		return int64(r.length), true
	case read == Unknown || r.gapFrom(last):
		read = r.addedThrough(last)
	}
	return int64(r.Added) - read, read != Unknown
}

// gapFrom reports whether an entry may have been deleted from an ID on.
func (r *root) gapFrom(id ID) bool {
	return r.length > 0 && !r.MaxDeleted.IsZero() && !r.MaxDeleted.Less(id)
}

// addedThrough returns how many entries had been added up to an ID, or Unknown. Only the ends
// of a stream that has entries can tell.
func (r *root) addedThrough(id ID) int64 {
	gone, unbroken := int64(r.Added-r.length), r.MaxDeleted.Less(r.first)
	switch {
	case !id.IsZero() && id.Less(r.MaxDeleted):
		return Unknown
	case id == r.Last:
		return int64(r.Added)
	case unbroken && id.Less(r.first):
		return gone
	case unbroken && id == r.first:
		return gone + 1
	}
	return Unknown
}
