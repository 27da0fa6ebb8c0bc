package index

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/shape"
	"github.com/sorrel-db/sorrel/internal/types/geo"
)

// span is the numbers from low to high.
type span struct{ low, high float64 }

// ranges matches the documents with a number in a span, or with a place in a circle.
type ranges struct {
	wordless
	field  int
	weight float64
	// spans hold all values that match, and with a circle others too.
	spans  []span
	circle *query.Circle

	numbers *numbers
	// runs have the documents whose first value lies in the spans, and others those that match in any other way.
	runs   [][]uint16
	others listed
}

func newRange(n *query.Node) *ranges {
	s := span{n.Low, n.High}
	if n.LowOpen {
		s.low = math.Nextafter(s.low, math.Inf(1))
	}
	if n.HighOpen {
		s.high = math.Nextafter(s.high, math.Inf(-1))
	}
	if n.LowOpen && s.low == n.Low || n.HighOpen && s.high == n.High {
		s = span{1, 0} // beyond infinity
	}
	return &ranges{field: n.Field.Number, weight: n.Weight, spans: []span{s}}
}

func newRadius(n *query.Node) *ranges {
	g := &ranges{field: n.Field.Number, weight: n.Weight, circle: n.Circle}
	if !n.Circle.Center.Valid() || n.Circle.Meters > 1e6 {
		g.spans = []span{{0, math.MaxFloat64}}
		return g
	}
	area := geo.Area{Center: n.Circle.Center, Radius: n.Circle.Meters}
	for low, high := range area.Spans {
		g.spans = append(g.spans, span{float64(low), float64(high)})
	}
	return g
}

func (g *ranges) accepts(value float64) bool {
	for _, s := range g.spans {
		if value >= s.low && value <= s.high {
			return g.circle == nil || geo.Distance(g.circle.Center, geo.HashOf(value).Point()) <= g.circle.Meters
		}
	}
	return false
}

func (g *ranges) bind(r *run) int {
	n := &r.segment.field(g.field).numbers
	others, count := g.others.docs[:0], 0
	g.numbers, g.runs = n, g.runs[:0]
	if r.segment.packed {
		for _, s := range g.spans {
			g.runs = append(g.runs, n.between(s.low, s.high))
			count += len(g.runs[len(g.runs)-1])
		}
	} else if !r.stopped() {
		for doc, value := range n.first {
			if g.accepts(value) {
				others = append(others, uint16(doc))
			}
		}
	}
	for i, value := range n.moreValues {
		if r.tick() && g.accepts(value) {
			others = append(others, n.moreDocs[i])
		}
	}
	if len(n.moreValues) > 0 {
		slices.Sort(others)
		others = slices.Compact(others)
	}
	r.charge(2 * (cap(others) - cap(g.others.docs)))
	g.others.docs, g.others.at = others, 0
	return min(count+len(others), r.segment.size)
}

func (g *ranges) list(dst []uint16) []uint16 {
	for _, docs := range g.runs {
		dst = append(dst, docs...)
	}
	return g.others.list(dst)
}

func (g *ranges) fill(dst bitset) {
	for _, docs := range g.runs {
		if g.circle == nil {
			dst.addAll(docs)
			continue
		}
		for _, doc := range docs {
			if g.accepts(g.numbers.first[doc]) {
				dst.add(doc)
			}
		}
	}
	g.others.fill(dst)
}

func (g *ranges) has(doc uint16) bool {
	return g.accepts(g.numbers.at(doc)) || len(g.numbers.moreDocs) > 0 && g.others.has(doc)
}

func (g *ranges) score(s *scorer) float64 { return s.value(g.weight) }

func (g *ranges) describe() Step {
	if g.circle != nil {
		return Step{Type: "GEO"}
	}
	return Step{Type: "NUMERIC"}
}

const boxBytes = 32

func appendBox(dst []byte, b shape.Box) []byte {
	for _, bound := range [...]float64{b.MinX, b.MinY, b.MaxX, b.MaxY} {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(bound))
	}
	return dst
}

func readBox(b []byte) shape.Box {
	at := func(i int) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b[8*i:])) }
	return shape.Box{MinX: at(0), MinY: at(1), MaxX: at(2), MaxY: at(3)}
}

// shapes matches the documents whose shape has a relation to another. Most are ruled out by their box.
type shapes struct {
	broad
	node *query.Node
}

func (g *shapes) fill(dst bitset) {
	for doc := range g.run.segment.live.each {
		if g.has(doc) {
			dst.add(doc)
		}
	}
}

func (g *shapes) has(doc uint16) bool {
	n := g.node
	value := g.run.segment.field(n.Field.Number).values.at(int(doc))
	if len(value) == 0 {
		return false
	}
	box := readBox(value)
	if n.Relation == shape.Disjoint && !box.Overlaps(n.Shape.Bounds()) {
		return true
	}
	if !n.Relation.Possible(box, n.Shape.Bounds()) || g.run.stopped() {
		return false
	}
	own, err := shape.Parse(string(value[boxBytes:]), n.Field.System)
	return err == nil && own.Is(n.Relation, n.Shape)
}

func (g *shapes) score(s *scorer) float64 { return s.nothing() }
func (g *shapes) describe() Step          { return Step{Type: "GEO-SHAPE"} }
