package failover

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/journal"
)

var (
	schedules = flag.Int("schedules", 100, "how many random schedules of faults to simulate")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first")
)

// disturb causes one fault, which ends by itself.
func (w *world) disturb() {
	s, other := w.nodes[w.rng.IntN(len(w.nodes))], w.nodes[w.rng.IntN(len(w.nodes))]
	if w.chance(0.4) {
		s = w.nodes[w.shard().Primary[39]-'0']
	}
	kind, length := w.rng.IntN(10), w.upTo([]time.Duration{300 * time.Millisecond, 2 * time.Second, 8 * time.Second}[w.rng.IntN(3)])
	w.note("fault %d on %d and %d for %v", kind, s.index, other.index, length)
	set := func(flag *bool) { *flag = true; w.after(length, func() { *flag = false }) }
	switch {
	case kind == 0:
		set(&w.cut[s.index][other.index])
	case kind == 1:
		set(&s.raftless)
	case kind == 2:
		for i := range w.nodes {
			set(&w.cut[s.index][i])
			set(&w.cut[i][s.index])
		}
		set(&s.raftless)
	case kind == 9:
		w.jam(s, 2*length)
	case s.run == nil:
	case kind == 3:
		s.pausedTill = w.now + length
	case kind == 4 && s.machine.reign != nil:
		s.machine.reign.handover = &handover{deadline: w.clock(s) + manualLimit}
	case kind == 4:
		s.machine.forced = &forced{from: w.shard().Primary, deadline: w.clock(s) + manualLimit}
		if !w.shard().IsInSync(s.id) || !s.machine.trusted {
			s.machine.forced = nil // The operator would be accepting a loss.
		}
	case kind == 5:
		w.step(s)
		s.stoppedWith = s.machine.had
		w.stop(s, length)
	default:
		w.stop(s, length)
		if kind > 6 && w.anotherHasAll(s) {
			if s.writes = s.writes[:w.rng.IntN(len(s.writes)+1)]; kind == 8 {
				s.writes, s.lineage = nil, journal.Lineage{ID: w.name()}
			}
			w.note("%d is left with %d writes", s.index, len(s.writes))
		}
	}
}

func (w *world) stop(s *server, length time.Duration) {
	s.run = nil
	w.after(length, func() { w.start(s) })
}

// anotherHasAll reports whether a node can lose its data while another member keeps every write.
func (w *world) anotherHasAll(s *server) bool {
	shard, n := w.shard(), len(w.shown)
	whole := func(m *server) bool { return m != s && len(m.writes) >= n && (n == 0 || m.writes[n-1] == w.shown[n-1]) }
	primary := w.nodes[shard.Primary[39]-'0']
	if primary != s {
		// A promotion that is under way can make the node the only member.
		return w.nominated[s.id] == 0 && whole(primary) && primary.run != nil && primary.actual.role == leading && primary.actual.term.Epoch == shard.Epoch
	}
	return !slices.ContainsFunc(w.nodes, func(m *server) bool { return m != s && !whole(m) }) && len(shard.InSync) > 0 && w.undecided == 0
}

// healthy reports whether the primary serves with every replica in sync.
func (w *world) healthy() bool {
	before := len(w.shown)
	w.advance(time.Second)
	return len(w.shown) > before && (w.rules.async || len(w.shard().InSync) == len(w.nodes)-1)
}

func simulate(seed uint64, async bool) *world {
	w := newWorld(seed, 2+int(seed%3), async)
	w.advance(2 * time.Second)
	for range 25 {
		w.disturb()
		w.advance(w.upTo([]time.Duration{200 * time.Millisecond, 3 * time.Second}[w.rng.IntN(2)]))
	}
	if w.advance(25 * time.Second); w.fault == "" && !w.healthy() {
		w.fault = "the shard has not healed"
	}
	return w
}

func TestRandomFaults(t *testing.T) {
	t.Parallel()
	count := uint64(*schedules)
	if testing.Short() {
		count /= 10
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		if w := simulate(seed, false); w.fault != "" {
			t.Fatalf("seed %d: %s\n%s", seed, w.fault, strings.Join(w.trace, "\n"))
		}
	}
}

// This shows that the simulation can find a loss.
func TestAsynchronousReplicationLosesWrites(t *testing.T) {
	t.Parallel()
	for seed := range uint64(50) {
		if strings.Contains(simulate(seed, true).fault, "clients have seen") {
			return
		}
	}
	t.Fatal("no schedule has lost a write")
}

func TestTimeWithoutWrites(t *testing.T) {
	for name, c := range map[string]struct {
		victim int
		async  bool
		limit  time.Duration
	}{"primary": {0, false, 2700 * time.Millisecond}, "replica": {1, false, 1500 * time.Millisecond}, "asynchronous primary": {0, true, 2700 * time.Millisecond}} {
		for seed := range uint64(10) {
			w := newWorld(seed, 3, c.async)
			if w.advance(3 * time.Second); !w.healthy() {
				t.Fatalf("%s, seed %d: no healthy start\n%s", name, seed, strings.Join(w.trace, "\n"))
			}
			w.stop(w.nodes[c.victim], time.Hour)
			w.advance(c.limit)
			serving := slices.ContainsFunc(w.nodes, func(s *server) bool { return s.run != nil && s.actual.role == leading && len(s.replies) < 10 })
			if !serving || !c.async && len(w.shard().InSync) != 1 {
				t.Errorf("%s, seed %d: not serving with the other replica after %v\n%s", name, seed, c.limit, strings.Join(w.trace, "\n"))
			}
		}
	}
}

func TestPrimaryWhoseJournalStandsStill(t *testing.T) {
	for name, c := range map[string]struct {
		async, alone bool
		length       time.Duration
		replaced     bool
	}{
		"for good":                 {length: time.Hour, replaced: true},
		"for good, asynchronously": {async: true, length: time.Hour, replaced: true},
		"briefly":                  {length: resignAfter * 8 / 10},
		"without a successor":      {alone: true, length: resignAfter + 2*time.Second},
	} {
		for seed := range uint64(10) {
			w := newWorld(seed, 3, c.async)
			w.advance(3 * time.Second)
			epoch := w.shard().Epoch
			if c.alone {
				w.stop(w.nodes[1], time.Hour)
				w.stop(w.nodes[2], time.Hour)
			}
			w.jam(w.nodes[0], c.length)
			w.nodes[0].raftless = c.replaced
			w.advance(resignAfter + 3*time.Second)
			shown := len(w.shown)
			w.advance(time.Second)
			if replaced := w.shard().Epoch != epoch; w.fault != "" || len(w.shown) == shown || replaced != c.replaced {
				t.Errorf("%s, seed %d: replaced is %v, with %d new writes. %s\n%s", name, seed, replaced, len(w.shown)-shown, w.fault, strings.Join(w.trace, "\n"))
			}
		}
	}
}

func TestOrphanGetsOneSpareReplica(t *testing.T) {
	id := func(i int) layout.NodeID { return layout.NodeID(fmt.Sprintf("%040d", i)) }
	l := layout.Lone(id(0), layout.ShardID(id(0)), layout.Profile{}, "")
	apply := func(change layout.Change) {
		var err error
		if l, err = l.Apply(change); err != nil {
			t.Fatal(err)
		}
	}
	movers := func(barrier int) (moves []string) {
		for i := range 6 {
			if to := orphanFor(l, id(i), barrier); to != "" {
				moves = append(moves, fmt.Sprint(i, ">", to[39:]))
			}
		}
		return moves
	}
	for i := 1; i < 6; i++ {
		apply(layout.Join{Node: layout.Node{ID: id(i), Shard: layout.ShardID(id(i))}})
	}
	apply(layout.Batch{
		layout.AddSlots{Shard: layout.ShardID(id(0)), Slots: layout.SlotsOf(0)}, layout.AddSlots{Shard: layout.ShardID(id(1)), Slots: layout.SlotsOf(1)},
		layout.Replicate{Node: id(2), Primary: id(0)}, layout.Replicate{Node: id(3), Primary: id(0)},
	})
	never := movers(1)
	apply(layout.Batch{layout.Replicate{Node: id(4), Primary: id(1)}, layout.SetFailed{Node: id(4), Failed: true}})
	if got := fmt.Sprint(never, movers(1), movers(2)); got != "[] [2>1] []" {
		t.Fatal(got)
	}
}

func FuzzMessages(f *testing.F) {
	f.Add(ping{1, 2}.encode())
	f.Add(grant{3, true, false}.encode())
	f.Fuzz(func(t *testing.T, message []byte) {
		if p, ok := decodePing(message); ok {
			if again, _ := decodePing(p.encode()); again != p {
				t.Fatal(p, again)
			}
		}
		if g, ok := decodeGrant(message); ok {
			if again, _ := decodeGrant(g.encode()); again != g {
				t.Fatal(g, again)
			}
		}
	})
}
