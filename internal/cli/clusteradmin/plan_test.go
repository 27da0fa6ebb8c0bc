package clusteradmin

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/slots"
)

func TestShardsAreSpreadOverHosts(t *testing.T) {
	for hosts, count := range map[string]int{"aabb": 2, "abab": 2, "aabbcc": 3, "aaabbc": 3, "aaabbbccc": 3, "aaaabcde": 4} {
		var nodes, primaries topology.Map
		for i, host := range hosts {
			nodes = append(nodes, &topology.Node{Addr: fmt.Sprintf("%c:%d", host, i)})
		}
		for _, shard := range arrange(nodes, count) {
			if primaries = append(primaries, shard[0]); crowding(shard) > 0 || len(shard) != len(nodes)/count {
				t.Errorf("%s: the shard of %s is crowded or of the wrong size", hosts, shard[0].Addr)
			}
		}
		if crowding(primaries) > 0 {
			t.Errorf("%s: primaries share a host", hosts)
		}
	}
}

func TestPlansKeepEverySlot(t *testing.T) {
	const total = 300
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		nodes, weights, sum := make(topology.Map, 2+rng.IntN(6)), []float64{}, 0.0
		for i := range nodes {
			nodes[i], weights = &topology.Node{}, append(weights, float64(rng.IntN(4)+max(1-i, 0)))
			sum += weights[i]
		}
		for slot := range slots.Slot(total) {
			n := nodes[rng.IntN(1+rng.IntN(len(nodes)))]
			n.Slots = n.Slots.Union(layout.SlotsOf(slot))
		}
		apply := func(moves []move) {
			for _, mv := range moves {
				if len(mv.slots.Minus(mv.from.Slots)) > 0 {
					t.Fatalf("%v are not among %v", mv.slots, mv.from.Slots)
				}
				mv.from.Slots, mv.to.Slots = mv.from.Slots.Minus(mv.slots), mv.to.Slots.Union(mv.slots)
			}
		}
		apply(balance(nodes, weights))
		for i, n := range nodes {
			if math.Abs(float64(n.Slots.Count())-total*weights[i]/sum) > 1 {
				t.Fatalf("the weights %v give %v", weights, slotCounts(nodes))
			}
		}
		if moves := balance(nodes, weights); len(moves) > 0 {
			t.Fatalf("a balanced cluster needs %v", moves)
		}
		apply(drain(nodes[0], nodes[1:]))
		count := rng.IntN(total)
		if apply(gather(slices.Clone(nodes[1:]), nodes[0], count)); nodes[0].Slots.Count() != count {
			t.Fatalf("wanted %d slots in the first of %v", count, slotCounts(nodes))
		}
	}
}
