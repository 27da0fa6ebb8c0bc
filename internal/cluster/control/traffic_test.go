package control

import (
	"flag"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/usage"
)

var trafficNodes = flag.Int("traffic", 0, "measures an idle cluster of this many nodes, five or more")

func TestTraffic(t *testing.T) {
	if *trafficNodes == 0 {
		t.Skip("a measurement; see -traffic")
	}
	r := newRig(t, *trafficNodes, func(_ int, o *Options) { o.Security.Secret, o.NodeTimeout = "secret", 0 })
	began := time.Now()
	r.ctx = t.Context()
	for _, n := range r.nodes[1:] {
		r.must(n.Meet(r.ctx, r.nodes[0].address))
	}
	r.settle(maxVoters, r.nodes...)
	t.Logf("formed in %v", time.Since(began).Round(time.Millisecond))
	// By then each node has probed, and so connected to, every other.
	time.Sleep(2*time.Second + time.Duration(len(r.nodes))*probeInterval)

	const seconds = 5
	leader := r.leader()
	sample := func() (all, led uint64, cpu time.Duration) {
		for _, n := range r.nodes {
			all += n.Bus().Stats().BytesSent
		}
		used, err := usage.ProcessCPU()
		r.must(err)
		return all, leader.Bus().Stats().BytesSent, used.User + used.System
	}
	all0, led0, cpu0 := sample()
	time.Sleep(seconds * time.Second)
	all, led, cpu := sample()
	all, led = (all-all0)/seconds, (led-led0)/seconds
	t.Logf("idle: the leader sends %d B/s, each other node %d B/s; all use %.1f%% of a core",
		led, (all-led)/uint64(len(r.nodes)-1), 100*(cpu-cpu0).Seconds()/seconds)

	const changes = 50
	follower := r.except(leader)[0]
	began = time.Now()
	for i := range changes {
		r.must(follower.take(r.ctx, one(i)))
	}
	t.Logf("a change from a follower takes %v", time.Since(began)/changes)
}
