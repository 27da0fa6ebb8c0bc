package faults_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/slots"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/faults"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first schedule; even ones are of groups, and odd ones of clusters")
	schedules = flag.Uint64("schedules", 2, "how many schedules to run")
	steps     = flag.Int("steps", 3, "how many faults each schedule has")
	width     = flag.Int("width", 4, "how many schedules run at once")
)

// maxDrift keeps the rates of any two clocks within the 13% that leases allow for.
const maxDrift = 0.06

// schedule is one deployment and its faults. The seed fixes the choices, though not the timing.
type schedule struct {
	*faults.Rig
	t      *testing.T
	chance *rand.Rand
	// clustered is false for a group. durable says that every write is synced before it is acknowledged.
	clustered, durable bool
	skew               time.Duration
}

func TestSchedules(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	seats := make(chan struct{}, *width)
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		seats <- struct{}{}
		running.Go(func() {
			defer func() { <-seats }()
			t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { runSchedule(t, seed) })
		})
	}
	running.Wait()
}

func runSchedule(t *testing.T, seed uint64) {
	s := deploy(t, seed)
	w := startWorkload(t, s.Rig, s.clustered, seed, s.skew)
	stopMoving := s.moveSlots(seed)
	w.awaitWrites(s.Nodes, 2*time.Second)
	faultCount := *steps
	if testing.Short() {
		faultCount = 1
	}
	for range faultCount {
		s.step(w)
	}
	s.Note("the faults end")
	s.Mend()
	s.AwaitWhole()
	moves := stopMoving()
	w.finish()
	v := w.check()
	for _, history := range v.violations {
		t.Errorf("not linearizable: %s", history)
	}
	for _, history := range v.undecided {
		t.Errorf("the checker has run out of time: %s", history)
	}
	t.Logf("%d nodes, %d operations, %d of unknown outcome, %d slots with a new owner, epoch %d",
		len(s.Nodes), v.operations, v.unknown, moves, s.Nodes[0].Server.Member().View().CurrentEpoch)
}

func deploy(t *testing.T, seed uint64) *schedule {
	s := &schedule{t: t, chance: rand.New(rand.NewPCG(seed, 0)), clustered: seed%2 == 1, skew: 400 * time.Millisecond}
	args, larger := []string{"--appendfsync", "everysec"}, s.chance.IntN(4)/3
	if s.durable = s.chance.IntN(3) == 0; s.durable {
		args[1] = "always"
	}
	if s.chance.IntN(4) == 0 {
		s.skew = time.Hour
	}
	if s.clustered {
		s.Rig = faults.StartCluster(t, 2, 1+larger, append(args, "--cluster-node-timeout", "1000", "--cluster-require-full-coverage", "no", "--cluster-allow-reads-when-down", "yes")...)
	} else {
		s.Rig = faults.StartGroup(t, 3+2*larger, args...)
	}
	s.skewClocks()
	return s
}

func (s *schedule) skewClocks() {
	for _, n := range s.Nodes {
		s.Note("node %d is %s", n.Index, idOf(n))
		n.Skew(time.Duration(s.chance.Int64N(int64(s.skew)))-s.skew/2, 1+maxDrift*float64(s.chance.IntN(3)-1))
	}
}

func idOf(n *faults.Node) layout.NodeID {
	if n.Server == nil {
		return "down"
	}
	return n.ID()
}

// victim is more often than not a primary.
func (s *schedule) victim() *faults.Node {
	among, pick := s.Primaries(), s.chance.Uint32()
	if s.chance.IntN(3) == 0 || len(among) == 0 {
		among = s.Nodes
	}
	return among[int(pick%uint32(len(among)))]
}

// step brings about one fault and lets it last, half of the time until other nodes take writes. A
// third of the faults stay while the next comes.
func (s *schedule) step(w *workload) {
	all := []func(*faults.Node){
		s.isolate, s.isolate, s.split, s.cutOneWay, s.bridge, s.pause, s.pause, s.kill, s.killAll, s.loseData, s.loseData, s.stop, s.handOver,
	}
	if s.chance.IntN(3) == 0 {
		s.skewClocks()
	}
	n := s.victim()
	all[s.chance.IntN(len(all))](n)
	if time.Sleep(time.Duration(200+s.chance.IntN(2000)) * time.Millisecond); s.chance.IntN(2) == 0 {
		w.awaitWrites(s.others(n), 2*time.Second)
	}
	if s.chance.IntN(3) > 0 {
		s.Note("mend")
		s.Mend()
		w.awaitWrites(s.Nodes, 2*time.Second)
	}
}

// others returns the other nodes in a random order.
func (s *schedule) others(n *faults.Node) []*faults.Node {
	others := slices.DeleteFunc(slices.Clone(s.Nodes), func(other *faults.Node) bool { return other == n })
	s.chance.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	return others
}

func (s *schedule) isolate(n *faults.Node) {
	s.Note("isolate %d", n.Index)
	s.Isolate(n)
}

func (s *schedule) split(n *faults.Node) {
	others := s.others(n)
	s.Note("split %d and %d from the rest", n.Index, others[0].Index)
	s.Part([]*faults.Node{n, others[0]}, others[1:])
}

func (s *schedule) cutOneWay(n *faults.Node) {
	from, to := []*faults.Node{n}, s.others(n)[s.chance.IntN(2):]
	inward := s.chance.IntN(2) == 0
	if s.Note("cut between %d and %d others, inward: %v", n.Index, len(to), inward); inward {
		from, to = to, from
	}
	s.Cut(from, to)
}

// bridge leaves two sides that meet only at one node.
func (s *schedule) bridge(n *faults.Node) {
	others := s.others(n)
	s.Note("%d reaches only %d", n.Index, others[0].Index)
	s.Part([]*faults.Node{n}, others[1:])
}

func (s *schedule) pause(n *faults.Node) {
	s.Note("pause %d", n.Index)
	n.Pause()
}

// maybeRestart brings a node back before it is missed, half of the time.
func (s *schedule) maybeRestart(n *faults.Node) {
	if s.chance.IntN(2) == 0 {
		s.Note("restart %d", n.Index)
		n.Start()
	}
}

func (s *schedule) crash(n *faults.Node) {
	if s.Note("kill %d, with its power: %v", n.Index, s.durable); s.durable {
		n.LosePower(rand.New(rand.NewPCG(s.chance.Uint64(), 0)))
	} else {
		n.Kill()
	}
}

func (s *schedule) kill(n *faults.Node) {
	s.crash(n)
	s.maybeRestart(n)
}

func (s *schedule) killAll(*faults.Node) {
	for _, n := range s.Nodes {
		s.crash(n)
	}
	for _, n := range s.Nodes {
		s.maybeRestart(n)
	}
}

// loseData takes acknowledged writes from one node. That is survived only while another copy is in
// sync, so it neither begins nor ends together with another fault.
func (s *schedule) loseData(*faults.Node) {
	s.Note("mend")
	s.Mend()
	s.AwaitWhole()
	n := s.victim()
	id, witness := n.ID(), s.others(n)[0].Server.Member()
	n.Kill()
	// The set may have shrunk at the last moment, which only a commit can tell.
	s.Await("a commit", func() bool {
		ctx, cancel := context.WithTimeout(s.t.Context(), client.DefaultTimeout)
		defer cancel()
		return witness.Sync(ctx) == nil
	})
	switch shard, whole := witness.View().ShardOf(id), s.chance.IntN(3) == 0; {
	case shard.Primary == id && len(shard.InSync) == 0:
		s.Note("%d is killed, and has the only copy", n.Index)
	case whole && !s.clustered:
		s.Note("%d loses its directory", n.Index)
		n.LoseDirectory()
	default:
		s.Note("%d loses all that it has not synced", n.Index)
		n.LoseUnsynced()
	}
	time.Sleep(time.Duration(s.chance.IntN(2)*s.chance.IntN(2000)) * time.Millisecond)
	n.Start()
	s.AwaitWhole()
}

func (s *schedule) stop(n *faults.Node) {
	s.Note("stop %d", n.Index)
	n.Stop()
	s.maybeRestart(n)
}

func (s *schedule) handOver(n *faults.Node) {
	command, heir := []string{"GROUP", "FAILOVER", "FORCE"}, s.others(n)[0]
	if s.clustered {
		command[0] = "CLUSTER"
	}
	command = command[:2+s.chance.IntN(2)]
	s.Note("%v on %d", command, heir.Index)
	s.tell(heir, command...)
}

// tell sends a command that may well be refused, or not arrive.
func (s *schedule) tell(n *faults.Node, command ...string) {
	const limit = 300 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if raw, err := s.Dial(ctx, n); err == nil {
		conn := client.New(raw)
		conn.Timeout = limit
		_, _ = conn.Do(command...)
		_ = conn.Close()
	}
}

// moveSlots keeps asking nodes to import the objects' slots. The function that it returns ends that
// once a slot has moved, and counts those that have another owner than at first.
func (s *schedule) moveSlots(seed uint64) (stop func() (moves int)) {
	if !s.clustered {
		return func() int { return 0 }
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	var mover sync.WaitGroup
	mover.Go(func() {
		chance, all := rand.New(rand.NewPCG(seed, 1<<32)), kinds(0)
		for ; ctx.Err() == nil; time.Sleep(60 * time.Millisecond) {
			slot := fmt.Sprint(slots.Of([]byte(all[chance.IntN(len(all))].name)))
			s.tell(s.Nodes[chance.IntN(len(s.Nodes))], "CLUSTER", "MIGRATION", "IMPORT", slot, slot)
		}
	})
	s.t.Cleanup(mover.Wait)
	first := s.Nodes[0].Server.Member().View()
	return func() (moves int) {
		s.Await("a slot to have moved", func() bool {
			moves = 0
			for _, k := range kinds(0) {
				if slot := slots.Of([]byte(k.name)); s.Nodes[0].Server.Member().View().Owner(slot).ID != first.Owner(slot).ID {
					moves++
				}
			}
			return moves > 0
		})
		cancel()
		mover.Wait()
		return moves
	}
}
