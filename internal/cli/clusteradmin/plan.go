package clusteradmin

import (
	"cmp"
	"slices"

	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// move is slots that change their owner.
type move struct {
	from, to *topology.Node
	slots    layout.Ranges
}

// split returns the lowest count slots of a set, and the rest.
func split(set layout.Ranges, count int) (low, rest layout.Ranges) {
	for _, r := range set {
		if count <= 0 {
			break
		}
		r.Last = slots.Slot(min(int(r.Last), int(r.First)+count-1))
		low, count = append(low, r), count-int(r.Last-r.First)-1
	}
	return low, set.Minus(low)
}

func slotCounts(nodes topology.Map) []int {
	counts := make([]int, len(nodes))
	for i, n := range nodes {
		counts[i] = n.Slots.Count()
	}
	return counts
}

// reach returns the moves after which each node has its wanted number of slots. No node both gives
// and takes.
func reach(nodes topology.Map, wanted []int) (moves []move) {
	have := slotCounts(nodes)
	for i, from := range nodes {
		_, spare := split(from.Slots, wanted[i])
		for j, to := range nodes {
			var given layout.Ranges
			if given, spare = split(spare, wanted[j]-have[j]); len(given) > 0 {
				moves, have[j] = append(moves, move{from, to, given}), have[j]+given.Count()
			}
		}
	}
	return moves
}

// gather takes slots for a node, each from the donor that has most. The donors have enough.
func gather(donors topology.Map, to *topology.Node, count int) []move {
	wanted := slotCounts(donors)
	for range count {
		wanted[slices.Index(wanted, slices.Max(wanted))]--
	}
	return reach(append(slices.Clone(donors), to), append(wanted, to.Slots.Count()+count))
}

// drain gives away a node's slots, each to the heir that has fewest.
func drain(from *topology.Node, heirs topology.Map) []move {
	wanted := slotCounts(heirs)
	for range from.Slots.Count() {
		wanted[slices.Index(wanted, slices.Min(wanted))]++
	}
	return reach(append(slices.Clone(heirs), from), append(wanted, 0))
}

// balance shares the slots in proportion to weights, not all of which are 0. The odd slots stay
// where they are if they can, so a balanced cluster needs no moves.
func balance(nodes topology.Map, weights []float64) []move {
	have, wanted := slotCounts(nodes), make([]int, len(nodes))
	total, sum := 0, 0.0
	var takers []int
	for i, weight := range weights {
		if total, sum = total+have[i], sum+weight; weight > 0 {
			takers = append(takers, i)
		}
	}
	odd := total
	for _, i := range takers {
		wanted[i] = int(float64(total) * weights[i] / sum)
		odd -= wanted[i]
	}
	slices.SortStableFunc(takers, func(a, b int) int { return cmp.Compare(have[b]-wanted[b], have[a]-wanted[a]) })
	for i := range odd {
		wanted[takers[i%len(takers)]]++
	}
	return reach(nodes, wanted)
}

// arrange groups nodes into shards, each with its primary first. Primaries are spread over the hosts,
// and so are the members of a shard.
func arrange(nodes topology.Map, count int) []topology.Map {
	rank, onHost := map[*topology.Node]int{}, map[string]int{}
	for _, n := range nodes {
		rank[n] = onHost[n.Host()]
		onHost[n.Host()]++
	}
	order := slices.Clone(nodes)
	slices.SortStableFunc(order, func(a, b *topology.Node) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(onHost[b.Host()], onHost[a.Host()]))
	})
	shards := make([]topology.Map, count)
	for i, n := range order {
		shards[i%count] = append(shards[i%count], n)
	}
	for improved := true; improved; {
		improved = false
		for a := range shards {
			for b := range a {
				improved = tradeReplicas(shards[a], shards[b]) || improved
			}
		}
	}
	return shards
}

// tradeReplicas exchanges two shards' replicas wherever fewer members then share a host.
func tradeReplicas(a, b topology.Map) (traded bool) {
	for i := 1; i < len(a); i++ {
		for j := 1; j < len(b); j++ {
			before := crowding(a) + crowding(b)
			if a[i], b[j] = b[j], a[i]; crowding(a)+crowding(b) < before {
				traded = true
			} else {
				a[i], b[j] = b[j], a[i]
			}
		}
	}
	return traded
}

// crowding counts the pairs of nodes that share a host.
func crowding(nodes topology.Map) (pairs int) {
	for i, n := range nodes {
		for _, other := range nodes[:i] {
			if n.Host() == other.Host() {
				pairs++
			}
		}
	}
	return pairs
}

// neediest returns the primary with the fewest replicas that are up, and among equals one on another
// host than a node's.
func neediest(m, primaries topology.Map, n *topology.Node) *topology.Node {
	return slices.MinFunc(primaries, func(a, b *topology.Node) int {
		return cmp.Or(cmp.Compare(len(m.ReplicasOf(a).Where(isUp)), len(m.ReplicasOf(b).Where(isUp))),
			cmp.Compare(crowding(topology.Map{a, n}), crowding(topology.Map{b, n})))
	})
}
