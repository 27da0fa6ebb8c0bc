package layout

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/sorrel-db/sorrel/internal/slots"
)

func node(i int) NodeID   { return NodeID(fmt.Sprintf("%040x", i)) }
func shard(i int) ShardID { return ShardID(fmt.Sprintf("%040x", 100+i)) }
func join(i int) Join     { return Join{Node: Node{ID: node(i), Shard: shard(i)}} }

// span is the slots at the top, where an off-by-one would leave the range.
const span, base = 24, slots.Count - 24

func randomRanges(r *rand.Rand) (set Ranges) {
	for range r.IntN(3) {
		first := base + r.IntN(span)
		set = set.Union(Ranges{{slots.Slot(first), slots.Slot(min(first+r.IntN(4), slots.Count-1))}})
	}
	return set
}

func TestRangesAgainstBits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	bits := func(set Ranges) (mask uint32) {
		if err := set.check(); err != nil {
			t.Fatalf("%v: %v", set, err)
		}
		for slot := range set.All() {
			mask |= 1 << (slot - base)
		}
		return mask
	}
	for range 3000 {
		a, b, slot := randomRanges(r).Union(randomRanges(r)), randomRanges(r), slots.Slot(base+r.IntN(span))
		if x, y := bits(a), bits(b); bits(a.Union(b)) != x|y || bits(a.Minus(b)) != x&^y || bits(a.Intersect(b)) != x&y ||
			a.Contains(slot) != (x>>(slot-base)&1 == 1) || !slices.Equal(SlotsOf(slices.Collect(a.All())...), a) {
			t.Fatalf("%v and %v", a, b)
		}
	}
}

func randomChange(r *rand.Rand, l *Layout) Change {
	s, other := l.Shards[r.IntN(len(l.Shards))], l.Shards[r.IntN(len(l.Shards))]
	id, slot, move := node(r.IntN(8)), slots.Slot(base+r.IntN(span)), fmt.Sprint(r.IntN(3))
	some := func(of []NodeID) []NodeID { return dropping(of, func(NodeID) bool { return r.IntN(3) == 0 }) }
	joiner := join(r.IntN(8))
	joiner.Group, joiner.ConfigEpoch = l.Group, r.Uint64N(4)
	changes := []Change{
		joiner, joiner, Describe{id, Profile{IP: "::1", Port: r.IntN(70000)}}, SetFailed{id, true}, Forget{id}, Replicate{id, s.Primary},
		SetInSync{s.ID, s.Epoch, s.SyncVersion, some(s.Members()), r.IntN(4) == 0},
		Promote{s.ID, s.Epoch, s.SyncVersion, id, some(s.InSync), r.IntN(4) == 0},
		BumpEpoch{s.ID}, SetConfigEpoch{3}, AddSlots{s.ID, randomRanges(r)}, DeleteSlots{randomRanges(r)},
		SetSlot{s.ID, slot, SlotState(r.IntN(4)), other.ID}, AssignSlot{slot, s.ID, other.ID},
		BeginMove{Move{move, s.Slots.Intersect(randomRanges(r)), s.ID, other.ID, s.Epoch, other.Epoch, false}},
		FreezeMove{move}, CommitMove{move}, AbortMove{move}, Expect{l.Version},
	}
	if r.IntN(10) == 0 {
		return Batch{changes[r.IntN(len(changes))], changes[r.IntN(len(changes))]}
	}
	return changes[r.IntN(len(changes))]
}

// Every change keeps the rules, leaves its input alone, and does the same after both have been encoded.
func TestRandomChanges(t *testing.T) {
	accepted := map[reflect.Type]bool{}
	steps := 300
	if testing.Short() {
		steps = 25
	}
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 0))
		l := Lone(node(0), shard(0), Profile{}, map[uint64]string{0: "main"}[seed])
		if seed == 1 {
			l, _ = l.Apply(SetConfigEpoch{1})
			accepted[reflect.TypeFor[SetConfigEpoch]()] = l != nil
		}
		for range steps {
			change := randomChange(r, l)
			before, _ := json.Marshal(l)
			next, err := l.Apply(change)
			if after, _ := json.Marshal(l); string(after) != string(before) {
				t.Fatalf("%#v has changed its input", change)
			}
			if err != nil {
				continue
			}
			if err := errors.Join(next.Check(), sameWhenEncoded(before, change, next)); err != nil {
				t.Fatalf("%#v on %s: %v", change, before, err)
			}
			l, accepted[reflect.TypeOf(change)] = next, true
		}
	}
	for _, kind := range kinds() {
		if !accepted[reflect.TypeOf(kind)] && !testing.Short() {
			t.Errorf("no %T was ever accepted", kind)
		}
	}
}

func sameWhenEncoded(before []byte, change Change, want *Layout) error {
	var l *Layout
	data, err := EncodeChange(change)
	if err = errors.Join(err, json.Unmarshal(before, &l)); err != nil {
		return err
	}
	if change, err = DecodeChange(data); err != nil {
		return err
	}
	if l, err = l.Apply(change); err == nil && !reflect.DeepEqual(l, want) {
		err = fmt.Errorf("got %+v, want %+v", l, want)
	}
	return err
}

func TestConditions(t *testing.T) {
	l := Lone(node(0), shard(0), Profile{}, "")
	a, b, few := shard(0), shard(1), Ranges{{0, 9}}
	begin := BeginMove{Move{ID: "m", Slots: few, Source: a, Target: b}}
	for i, step := range []struct {
		change Change
		want   error
	}{
		{Batch{join(1), join(2), join(3), AddSlots{a, few}, Replicate{node(2), node(0)}, Replicate{node(3), node(0)}}, nil},
		{Join{Node: join(4).Node, Slots: few}, ErrConflict},
		{Describe{node(1), Profile{Hostname: "two words"}}, ErrInvalid},
		{SetInSync{a, 0, 0, []NodeID{node(2)}, false}, nil},
		{SetInSync{a, 0, 0, nil, false}, ErrStale},
		{Promote{a, 0, 1, node(3), nil, false}, ErrConflict},
		{Promote{a, 0, 1, node(2), []NodeID{node(3)}, false}, ErrConflict},
		{Forget{node(0)}, ErrConflict},
		{begin, nil},
		{AssignSlot{3, a, b}, ErrConflict},
		{CommitMove{"m"}, ErrConflict},
		{FreezeMove{"m"}, nil},
		{Promote{a, 0, 1, node(2), []NodeID{node(0)}, false}, nil},
		{CommitMove{"m"}, ErrUnknown},
		{begin, ErrStale},
		{SetInSync{a, 0, 2, nil, false}, ErrStale},
		{Batch{SetSlot{a, 3, Migrating, b}, SetSlot{b, 3, Importing, a}, AssignSlot{3, a, b}}, nil},
		{AssignSlot{3, a, b}, nil},
		{AssignSlot{3, "", a}, ErrStale},
		{Batch{Forget{node(0)}, Forget{node(0)}}, nil},
		{Forget{node(7)}, ErrUnknown},
	} {
		next, err := l.Apply(step.change)
		if !errors.Is(err, step.want) {
			t.Fatalf("step %d, %+v: got %v, want %v", i, step.change, err, step.want)
		}
		if err == nil {
			l = next
		}
	}
	if s := l.Shard(a); s.Primary != node(2) || len(s.InSync)+len(s.Migrating)+len(l.Shard(b).Importing) != 0 || s.Slots.String() != "0-2 4-9" || l.Owner(3).ID != b {
		t.Fatalf("%+v", l)
	}
}

func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	l, _ := Lone(node(0), shard(0), Profile{}, "").Apply(Batch{join(1), join(2), Replicate{node(2), node(0)}, AddSlots{shard(0), Ranges{{base, base + 9}}}})
	state, _ := json.Marshal(l)
	for range 30 {
		change, _ := EncodeChange(randomChange(r, l))
		f.Add(state, change)
	}
	f.Fuzz(func(t *testing.T, state, data []byte) {
		var l Layout
		change, err := DecodeChange(data)
		if err != nil || l.UnmarshalJSON(state) != nil {
			return
		}
		if next, err := l.Apply(change); err == nil && next.Check() != nil {
			t.Fatal(next.Check())
		}
	})
}
