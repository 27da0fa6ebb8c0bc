package shape

import (
	"fmt"

	"github.com/peterstace/simplefeatures/geom"
	"github.com/peterstace/simplefeatures/rtree"
)

// maxNeighbours bounds the pairs of edges whose boxes overlap, each of which validation has to
// cross. An outline from a map has a few for each edge.
const maxNeighbours = 20 * MaxPoints

var errTangled = fmt.Errorf("a polygon is limited to %d pairs of edges whose boxes overlap", maxNeighbours)

func tangled(rings []geom.LineString) bool {
	var edges []rtree.BulkItem
	for _, ring := range rings {
		points := ring.Coordinates()
		for i := 1; i < points.Length(); i++ {
			box, _ := geom.NewEnvelope(points.GetXY(i-1), points.GetXY(i)).AsBox()
			edges = append(edges, rtree.BulkItem{Box: box})
		}
	}
	if len(edges) <= maxNeighbours/max(len(edges), 1) {
		return false
	}
	tree, pairs := rtree.BulkLoad(edges), 0
	for i := 0; i < len(edges) && pairs <= maxNeighbours; i++ {
		_ = tree.RangeSearch(edges[i].Box, func(int) error { // fails only if this does
			pairs++
			return nil
		})
	}
	return pairs > maxNeighbours
}
