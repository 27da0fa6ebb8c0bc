package stream

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
)

type modelEntry struct {
	id     ID
	fields string
}

type modelPending struct {
	id          ID
	owner       string // empty for Nobody
	time, count int64
}

type modelGroup struct {
	last    ID
	pending []modelPending // in the order of their last delivery
}

type modelReceipt struct {
	message string
	id      ID
}

type model struct {
	now      int64
	last     ID
	entries  []modelEntry
	groups   map[string]modelGroup
	receipts map[string][]modelReceipt
}

const perProducer, keptSeconds = 5, 2

func (m *model) clone() *model {
	c := *m
	c.entries, c.groups, c.receipts = slices.Clone(m.entries), maps.Clone(m.groups), maps.Clone(m.receipts)
	for name, g := range c.groups {
		c.groups[name] = modelGroup{g.last, slices.Clone(g.pending)}
	}
	for name, receipts := range c.receipts {
		c.receipts[name] = slices.Clone(receipts)
	}
	return &c
}

func compareIDs(a, b ID) int { return cmp.Or(cmp.Compare(a.Ms, b.Ms), cmp.Compare(a.Seq, b.Seq)) }

func (m *model) search(id ID) (int, bool) {
	return slices.BinarySearchFunc(m.entries, id, func(e modelEntry, id ID) int { return compareIDs(e.id, id) })
}

func (m *model) anyID(rng *rand.Rand) ID {
	if len(m.entries) == 0 || rng.IntN(8) == 0 {
		return ID{rng.Uint64N(m.last.Ms + 2), 1 + rng.Uint64N(3)}
	}
	return m.entries[rng.IntN(len(m.entries))].id
}

func anyName(rng *rand.Rand, n int) string {
	i := rng.IntN(n)
	return fmt.Sprint(strings.Repeat("n", i%3*70), i)
}

func (g modelGroup) without(drop func(modelPending) bool) modelGroup {
	g.pending = slices.DeleteFunc(g.pending, drop)
	return g
}

func withID(id ID) func(modelPending) bool { return func(p modelPending) bool { return p.id == id } }

// driver makes the same random changes to a stream and its model.
type driver struct {
	*model
	t      *testing.T
	rng    *rand.Rand
	s      Stream
	limits Limits
	names  int // of groups
}

func (d driver) step() {
	d.now += d.rng.Int64N(3)
	switch n := d.rng.IntN(200); {
	case n < 80:
		d.add()
	case n < 95:
		id := d.anyID(d.rng)
		i, found := d.search(id)
		if d.expect("Delete", d.s.Delete(id), found); found {
			d.entries = slices.Delete(d.entries, i, i+1)
		}
	case n < 96:
		d.trim()
	case n < 97 && len(d.entries) > 0:
		d.last = d.entries[len(d.entries)-1].id
		d.s.SetMarks(Marks{Last: d.last})
	case n < 115:
		d.receipt()
	default:
		d.group()
	}
}

func (d driver) expect(what string, got, want any) {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		d.t.Fatalf("%s gives %v, want %v", what, got, want)
	}
}

func (d driver) add() {
	if d.last.Seq += 1 + d.rng.Uint64N(200); d.last.Ms < uint64(d.now) {
		d.last = ID{uint64(d.now), d.rng.Uint64N(2)}
	}
	length := []int{0, 3, 8, 8, 8, 20, 120, 245 + d.rng.IntN(10), 1 << d.rng.IntN(17)}[d.rng.IntN(9)]
	fields := [][]byte{[]byte("a"), bytes.Repeat([]byte{byte('0' + d.rng.IntN(20))}, length)}
	for d.rng.IntN(4) == 0 {
		fields = append(fields, []byte(anyName(d.rng, 3)), nil)
	}
	d.s.Append(d.last, fields, d.limits)
	d.entries = append(d.entries, modelEntry{d.last, string(bytes.Join(fields, []byte(" "))) + " "})
}

func (d driver) trim() {
	t := Trim{ByID: d.rng.IntN(2) == 0, MinID: d.anyID(d.rng), MaxLen: d.rng.IntN(800), Approximate: d.rng.IntN(2) == 0, Policy: Policy(d.rng.IntN(3))}
	removed, through := d.s.Trim(&t)
	before := len(d.entries)
	d.entries = slices.DeleteFunc(d.entries, func(e modelEntry) bool { return !through.Less(e.id) && d.release(e.id, t.Policy) })
	d.expect("Trim", removed, before-len(d.entries))
	left, _ := d.search(t.MinID)
	if t.ByID {
		d.expect("trimming only before MinID", removed == 0 || through.Less(t.MinID), true)
	} else {
		d.expect("trimming only down to MaxLen", len(d.entries) >= min(t.MaxLen, before), true)
		left = max(len(d.entries)-t.MaxLen, 0)
	}
	if !t.Approximate && t.Policy != AckedOnly {
		d.expect("what exact trimming leaves", left, 0)
	}
}

func (m *model) release(id ID, policy Policy) bool {
	for name, g := range m.groups {
		if policy == DeleteRefs {
			m.groups[name] = g.without(withID(id))
		} else if policy == AckedOnly && (g.last.Less(id) || slices.ContainsFunc(g.pending, withID(id))) {
			return false
		}
	}
	return true
}

func (d driver) receipt() {
	if d.s.Dedup().Seconds == 0 || d.rng.IntN(200) == 0 {
		d.s.SetDedupLimits(DedupLimits{keptSeconds, perProducer})
		clear(d.receipts)
	}
	name, issued := anyName(d.rng, 30), modelReceipt{anyName(d.rng, 9), ID{Ms: uint64(d.now)}}
	same := func(r modelReceipt) bool { return r.message == issued.message }
	_, known := d.s.Recall([]byte(name), []byte(issued.message))
	d.expect("Recall", known, slices.ContainsFunc(d.receipts[name], same))
	d.s.Remember(Receipt{[]byte(name), []byte(issued.message), issued.id})
	kept := append(slices.DeleteFunc(d.receipts[name], same), issued)
	d.receipts[name] = kept[max(len(kept)-perProducer, 0):]
	for d.s.Due() < d.now {
		d.s.Expire(d.now, 2)
	}
	for name, receipts := range d.receipts {
		d.receipts[name] = slices.DeleteFunc(receipts, func(r modelReceipt) bool { return int64(r.id.Ms)+keptSeconds*1000+1 < d.now })
	}
}

func (d driver) group() {
	name, owner, id := anyName(d.rng, d.names), anyName(d.rng, 4), d.anyID(d.rng)
	g, _ := d.s.CreateGroup([]byte(name))
	consumer, _ := g.EnsureConsumer([]byte(owner), d.now)
	want := d.groups[name]
	put := func(p modelPending, owner Owner) {
		g.Put(Pending{p.id, Delivery{owner, p.time, p.count}})
		want.pending = append(want.without(withID(p.id)).pending, p)
	}
	switch n := d.rng.IntN(400); {
	case n < 200:
		if i, _ := d.search(ID{want.last.Ms, want.last.Seq + 1}); i < len(d.entries) {
			want.last = d.entries[i].id
			g.Advance(want.last)
			put(modelPending{want.last, owner, d.now, 1}, consumer.Owner)
		}
	case n < 240:
		put(modelPending{id, owner, d.rng.Int64N(d.now + 1), int64(n)}, consumer.Owner)
	case n < 260:
		put(modelPending{id: id, count: int64(n)}, Nobody)
	case n < 370:
		d.expect("Ack", g.Ack(id), slices.ContainsFunc(want.pending, withID(id)))
		want = want.without(withID(id))
	case n < 397:
		d.idle(g, want)
	case n < 399:
		g.DeleteConsumer([]byte(owner))
		want = want.without(func(p modelPending) bool { return p.owner == owner })
	default:
		d.s.DestroyGroup([]byte(name))
		delete(d.groups, name)
		return
	}
	d.groups[name] = want
}

func (d driver) idle(g Group, want modelGroup) {
	until, limit := d.rng.Int64N(d.now+1), 1+d.rng.IntN(20)
	byAge := slices.SortedStableFunc(slices.Values(want.pending), func(a, b modelPending) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(min(len(a.owner), 1), min(len(b.owner), 1)))
	})
	var gotIDs, wantIDs []ID
	for _, p := range byAge {
		if _, exists := d.search(p.id); exists && p.time <= until && len(wantIDs) < limit {
			wantIDs = append(wantIDs, p.id)
		}
	}
	idle, _ := g.Idle(nil, until, limit)
	for _, p := range idle {
		gotIDs = append(gotIDs, p.ID)
	}
	d.expect("Idle", gotIDs, wantIDs)
}

func fieldsOf(it *Iter) (fields [][]byte) {
	for f := it.Fields(); f.Left > 0; {
		name, value := f.Next()
		fields = append(fields, name, value)
	}
	return fields
}

func compareEntries(t *testing.T, s Stream, m *model) {
	var it Iter
	on := func(i int) {
		if valid := i >= 0 && i < len(m.entries); valid != it.Valid() ||
			valid && (modelEntry{it.ID(), string(bytes.Join(fieldsOf(&it), []byte(" "))) + " "}) != m.entries[i] {
			t.Fatalf("the iterator is on %v, not on entry %d of %d", it.ID(), i, len(m.entries))
		}
	}
	it.Seek(s, ID{})
	for i := 0; ; i++ {
		if on(i); !it.Valid() {
			break
		}
		it.Next()
	}
	it.SeekBack(s, MaxID())
	for i := len(m.entries) - 1; ; i-- {
		if on(i); !it.Valid() {
			break
		}
		it.Prev()
	}
	rng := rand.New(rand.NewPCG(uint64(m.now), 0))
	for range 100 {
		id := m.anyID(rng)
		i, found := m.search(id)
		it.Seek(s, id)
		if on(i); !found {
			i--
		}
		it.SeekBack(s, id)
		on(i)
	}
}

func compare(t *testing.T, r *record.Record, m *model) {
	d := driver{t: t}
	s := Open(r)
	compareEntries(t, s, m)
	d.expect("GroupCount", s.GroupCount(), len(m.groups))
	for name, g := range s.Groups() {
		var got []modelPending
		for c := range g.Consumers() {
			before := len(got)
			for p := range g.Owned(c.Owner, ID{}) {
				got = append(got, modelPending{p.ID, string(c.Name), p.Time, p.Count})
			}
			d.expect("OwnedCount", g.OwnedCount(c.Owner), len(got)-before)
		}
		for id := range g.Released() {
			p, _ := g.Find(id)
			got = append(got, modelPending{id: id, count: p.Count})
		}
		byID := func(a, b modelPending) int { return compareIDs(a.id, b.id) }
		want := slices.SortedFunc(slices.Values(m.groups[string(name)].pending), byID)
		slices.SortFunc(got, byID)
		d.expect("the pending entries being equal", slices.Equal(got, want), true)
	}
	got := map[string][]modelReceipt{}
	for r := range s.Receipts() {
		got[string(r.Producer)] = append(got[string(r.Producer)], modelReceipt{string(r.Message), r.ID})
	}
	maps.DeleteFunc(m.receipts, func(_ string, r []modelReceipt) bool { return len(r) == 0 })
	d.expect("Receipts", got, m.receipts)
}

// rebuild copies a stream through its exported methods alone, as a snapshot codec does.
func rebuild(to, from Stream) {
	var it Iter
	for it.Seek(from, ID{}); it.Valid(); it.Next() {
		to.Append(it.ID(), fieldsOf(&it), Limits{Entries: 100})
	}
	to.SetMarks(from.Marks())
	for name, old := range from.Groups() {
		g, _ := to.CreateGroup(name)
		g.SetLast(old.Last(), old.EntriesRead())
		for id := range old.Released() {
			p, _ := old.Find(id)
			g.Put(p)
		}
		for c := range old.Consumers() {
			made, _ := g.EnsureConsumer(c.Name, 0)
			*made.Activity = *c.Activity
			for p := range old.Owned(c.Owner, ID{}) {
				p.Owner = made.Owner
				g.Put(p)
			}
		}
	}
	to.SetDedupLimits(from.Dedup().DedupLimits)
	for receipt := range from.Receipts() {
		to.Remember(receipt)
	}
	to.SetDedupCounts(from.Dedup().DedupCounts)
}

func TestAgainstModel(t *testing.T) {
	for seed, limits := range []Limits{{100, 4096}, {3, 0}, {0, 0}, {1, 0}} {
		names := []int{2, 1, 150, 3}[seed]
		recordtest.Model[model]{
			Type:  Type,
			Clone: (*model).clone,
			Step: func(rng *rand.Rand, r *record.Record, m *model) {
				driver{m, t, rng, Edit(r), limits, names}.step()
			},
			Compare: compare,
		}.Run(t, uint64(seed), &model{groups: map[string]modelGroup{}, receipts: map[string][]modelReceipt{}}, 8, 500)
	}
}

func TestRebuildingGivesTheSameStream(t *testing.T) {
	from, _ := recordtest.New(t, Type)
	to, _ := recordtest.New(t, Type)
	m := &model{groups: map[string]modelGroup{}, receipts: map[string][]modelReceipt{}}
	d := driver{m, t, rand.New(rand.NewPCG(1, 1)), Edit(from), Limits{Entries: 7}, 3}
	for range 3000 {
		d.step()
	}
	rebuild(Edit(to), Open(from))
	d.expect("Check", Type.Check(to), nil)
	compare(t, to, m)
	d.expect("Dedup", Open(to).Dedup(), Open(from).Dedup())
}

func TestLongEntriesAreNeverCopied(t *testing.T) {
	r, _ := recordtest.New(t, Type)
	s := Edit(r)
	s.Append(ID{1, 0}, [][]byte{{'a'}, {'b'}}, Limits{})
	s.Append(ID{2, 0}, [][]byte{{'a'}, make([]byte, 1<<20)}, Limits{})
	long := s.root.tail.ref
	s.Append(ID{3, 0}, [][]byte{{'a'}, {'b'}}, Limits{})
	s.Delete(ID{3, 0})
	s.Append(ID{4, 0}, [][]byte{{'a'}, {'b'}}, Limits{})
	var it Iter
	if !it.Find(s, ID{2, 0}) || it.block.ref != long || it.block.total != 1 {
		t.Fatalf("the long entry was in block %x and is in %+v", long, it.block)
	}
}

func TestPayloadsHaveTheirStatedSizes(t *testing.T) {
	if b, d := arena.SizeOf[block](), arena.SizeOf[delivery](); b != blockSize || d != deliverySize {
		t.Fatalf("a block has %d bytes and a delivery %d", b, d)
	}
}
