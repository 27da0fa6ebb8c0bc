package machine

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var seeds = flag.Uint64("seeds", 12, "how many schedules of faults to simulate")

func (w *world) awaitNewPrimary(limitMs int64) *node {
	w.t.Helper()
	w.await("new primary", limitMs, func() bool { return w.agreed() != nil && w.agreed() != w.servers[0] })
	return w.agreed()
}

// The world itself checks that an epoch has one leader and one primary, and that votes are stored.
func TestFaultsEndInOneConfiguration(t *testing.T) {
	elections := 0
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed, 3+int(seed%2), 3+int(seed%3), "failover-timeout m 2000", fmt.Sprint("quorum m ", 1+seed%4/2))
			for range 25 {
				w.injectFault()
				w.run(w.rand.Int64N(2000))
			}
			w.maxDelay = 20
			for _, n := range w.nodes {
				if n.side, n.diskFull = 0, false; n.dead {
					w.start(n)
				}
			}
			w.run(8000) // so that nothing sent during the faults is still on its way
			w.await("convergence", 120_000, w.settled)
			elections += len(w.leaders)
		})
	}
	if elections < int(*seeds) {
		t.Errorf("only %d elections were won", elections)
	}
}

func (w *world) injectFault() {
	n := w.nodes[w.rand.IntN(len(w.nodes))]
	if primary := w.agreed(); primary != nil && w.rand.IntN(2) == 0 {
		n = primary
	}
	switch w.maxDelay = 1 << w.rand.IntN(10); w.rand.IntN(10) {
	case 0, 1:
		w.kill(n)
	case 2, 3:
		for _, n := range w.nodes {
			if n.side, n.diskFull = 0, false; n.dead {
				w.start(n)
			}
		}
	case 4:
		for _, n := range w.nodes {
			n.side = w.rand.IntN(2)
		}
	case 5:
		n.side = 2
	case 6:
		n.pausedUntil = w.now + w.rand.Int64N(2200)
	case 7:
		n.diskFull = true
	case 8:
		w.kill(n)
		w.start(n)
	case 9:
		for _, c := range w.conns {
			if w.rand.IntN(2) == 0 {
				w.hangUp(c)
			}
		}
	}
}

func TestAFailoverTakesLittleMoreThanDownAfter(t *testing.T) {
	for seed := range uint64(10) {
		w := newWorld(t, seed, 3, 3)
		w.run(w.rand.Int64N(1000))
		if w.kill(w.servers[0]); seed%2 == 0 {
			w.kill(w.sentinels[0])
		}
		w.awaitNewPrimary(1400)
		w.start(w.servers[0])
		if w.await("return of the old primary", 12_000, w.settled); w.count("+try-failover") != 1 {
			w.fail("there was more than one attempt")
		}
	}
}

func TestASplitVoteIsSoonRepeated(t *testing.T) {
	splits := 0
	for seed := range uint64(10) {
		w := newWorld(t, seed, 2, 3)
		w.kill(w.sentinels[0])
		w.kill(w.servers[0])
		w.maxDelay = 240
		w.awaitNewPrimary(30_000) // the failover timeout is three minutes
		splits += w.count("-failover-abort-not-elected")
	}
	if splits == 0 {
		t.Error("no vote was split")
	}
}

func TestAMinorityNeverPromotes(t *testing.T) {
	w := newWorld(t, 1, 2, 5, "quorum m 1", "failover-timeout m 2000")
	w.servers[1].side, w.sentinels[0].side, w.sentinels[1].side = 1, 1, 1
	if w.run(20_000); w.count("+try-failover") == 0 || len(w.leaders) > 0 {
		w.fail("the minority did not try, or won")
	}
}

func TestChoiceOfReplica(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(w *world)
		want    int
	}{
		"the lowest priority but 0": {func(w *world) { w.servers[1].priority, w.servers[3].priority = 0, 5 }, 3},
		"the most data, however late it came": {func(w *world) {
			w.servers[1].syncedAt, w.servers[3].syncedAt = w.now+100, w.now+100
			w.run(50)
		}, 2},
		"none that has long been cut off": {func(w *world) {
			w.servers[1].priority, w.servers[1].syncedAt, w.servers[2].priority = 1, w.now+60_000, 2
			w.run(15_000)
		}, 2},
		"none that came back as a primary": {func(w *world) {
			w.kill(w.servers[3])
			w.kill(w.servers[1])
			w.start(w.servers[1])
			w.servers[1].upstream, w.servers[1].offset = nil, 1e9
		}, 2},
	} {
		w := newWorld(t, 1, 4, 3)
		c.prepare(w)
		if w.kill(w.servers[0]); w.awaitNewPrimary(3000) != w.servers[c.want] {
			w.fail("%s: %d was promoted", name, w.agreed().port)
		}
	}
}

func TestReplicasAreRepointedAFewAtATime(t *testing.T) {
	w := newWorld(t, 1, 7, 3, "parallel-syncs m 2")
	w.kill(w.servers[0])
	most := 0
	w.await("end", 10_000, func() bool {
		syncing := slices.DeleteFunc(slices.Clone(w.servers), func(n *node) bool { return n.syncedAt <= w.now })
		most = max(most, len(syncing))
		return w.settled()
	})
	if most != 2 {
		w.fail("%d replicas synced at once", most)
	}
}

func TestTheNextLeaderFinishesWhatACrashedOneBegan(t *testing.T) {
	for _, crash := range []Crashes{CrashAfterElection, CrashAfterPromotion} {
		w := newWorld(t, 1, 3, 3, "failover-timeout m 3000")
		first := slices.MinFunc(w.sentinels, func(a, b *node) int { return strings.Compare(a.m.id, b.m.id) })
		first.m.Simulate(crash)
		w.kill(w.servers[0])
		w.await("crash", 2000, func() bool { return first.dead })
		promoted := find(w.servers[1:], func(n *node) bool { return n.upstream == nil })
		if next := w.awaitNewPrimary(10_000); (promoted == next) != (crash == CrashAfterPromotion) {
			w.fail("%d was promoted, after %v", next.port, promoted)
		}
	}
}

func TestAForcedFailoverStopsTheOldPrimary(t *testing.T) {
	w := newWorld(t, 1, 3, 3)
	w.step(w.sentinels[0], func(m *Machine) {
		if first, second := m.Failover("m"), m.Failover("m"); first != nil || second == nil {
			t.Errorf("got %v, and then %v", first, second)
		}
	})
	w.awaitNewPrimary(100)
	w.await("demotion", 20, func() bool { return w.servers[0].upstream != nil })
}

func TestATiltedSentinelWaits(t *testing.T) {
	w := newWorld(t, 1, 2, 1)
	w.sentinels[0].pausedUntil = w.now + 3000
	w.kill(w.servers[0])
	if w.run(32_000); w.count("+tilt") != 1 || w.count("+sdown") > 0 {
		w.fail("it did not tilt, or acted")
	}
	w.awaitNewPrimary(2000)
}

func TestWhatCountsAsDown(t *testing.T) {
	for name, c := range map[string]struct {
		befall func(w *world, n *node)
		down   bool
	}{
		"loading":            {func(_ *world, n *node) { n.pong = "LOADING the data" }, false},
		"refusing":           {func(_ *world, n *node) { n.pong = "NOAUTH" }, true},
		"stalled":            {func(w *world, n *node) { n.pausedUntil = w.now + 60_000 }, true},
		"a replica":          {func(w *world, n *node) { n.upstream = w.servers[1] }, true},
		"restarted":          {func(w *world, n *node) { w.kill(n); w.start(n) }, false},
		"restarted, loading": {func(w *world, n *node) { w.kill(n); w.start(n); n.pong = "LOADING" }, true},
	} {
		w := newWorld(t, 1, 2, 1, "quorum m 2", "master-reboot-down-after-period m 3000")
		c.befall(w, w.servers[0])
		if w.run(32_000); w.sentinels[0].group().primary.down() != c.down {
			w.fail("%s: want down = %v", name, c.down)
		}
	}
}

func TestAPrimaryIsNotToldToFollowItself(t *testing.T) {
	w := newWorld(t, 1, 2, 1, fmt.Sprint("known-replica m 192.0.2.2 ", firstPort))
	if w.run(12_000); w.servers[0].upstream != nil {
		w.fail("its second address was taken for a replica")
	}
}

func TestABusyScriptIsKilled(t *testing.T) {
	w := newWorld(t, 1, 2, 1, "quorum m 2")
	w.servers[0].pong = "BUSY"
	w.await("recovery", 5000, func() bool { return w.count("-sdown master") == 1 })
}

func TestASentinelThatLostItsFileCountsOnce(t *testing.T) {
	w := newWorld(t, 1, 2, 3)
	n := w.sentinels[0]
	w.kill(n)
	n.disk = linesOf(fmt.Sprint("monitor m ", simHost, " ", firstPort, " 2"))
	w.start(n)
	w.run(3000)
	if peers := w.sentinels[1].group().peers; len(peers) != 2 || peers[1].runID != n.m.id {
		w.fail("it is not known by its new ID alone")
	}
}
