// Package shape reads the points and polygons of GEOSHAPE fields from their well-known text, and
// relates them to each other. It imports nothing of the server; any part of search may call it.
package shape

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/peterstace/simplefeatures/geom"
)

// A System says what coordinates mean.
type System uint8

// The systems. Spherical has longitude and latitude in degrees, and edges along great circles.
const (
	Spherical System = iota
	Flat
)

// The limits of a shape.
const (
	MaxTextBytes  = 8 << 20
	MaxPoints     = 200_000 // after spherical edges are cut into pieces
	maxCoordinate = 1e100   // so that products stay finite
)

var errTooLarge = fmt.Errorf("a shape is limited to %d bytes and %d points", MaxTextBytes, MaxPoints)

// A Box bounds a shape. That of a spherical shape across the 180th meridian spans all longitudes.
type Box struct{ MinX, MinY, MaxX, MaxY float64 }

// Overlaps reports whether two boxes share a point.
func (b Box) Overlaps(o Box) bool {
	return b.MinX <= o.MaxX && o.MinX <= b.MaxX && b.MinY <= o.MaxY && o.MinY <= b.MaxY
}

// Covers reports whether all of o lies in b.
func (b Box) Covers(o Box) bool {
	return b.MinX <= o.MinX && o.MaxX <= b.MaxX && b.MinY <= o.MinY && o.MaxY <= b.MaxY
}

// A Shape is a valid point or polygon. It is immutable.
type Shape struct {
	geometry geom.Geometry
	box      Box
	// wraps says that the shape reaches the 180th meridian, past which its longitudes go on.
	wraps bool
}

// Parse reads a POINT or a POLYGON, and closes any ring that is open.
func Parse(wkt string, system System) (*Shape, error) {
	if len(wkt) > MaxTextBytes {
		return nil, errTooLarge
	}
	// The library also reads collections, which nest without limit.
	kind, _, _ := strings.Cut(wkt, "(")
	if kind = strings.TrimSpace(kind); !strings.EqualFold(kind, "POINT") && !strings.EqualFold(kind, "POLYGON") {
		return nil, errors.New("a shape must be a POINT or a POLYGON with two coordinates for each point")
	}
	g, err := geom.UnmarshalWKT(wkt, geom.NoValidate{})
	if err == nil {
		err = checkCoordinates(g.DumpCoordinates(), system)
	}
	if err == nil && g.IsPolygon() {
		g, err = completePolygon(g.MustAsPolygon(), system)
	}
	if err != nil {
		return nil, err
	}
	low, high, _ := g.Envelope().MinMaxXYs()
	s := &Shape{geometry: g, box: Box{low.X, low.Y, high.X, high.Y}}
	if s.wraps = system == Spherical && (low.X <= -180 || high.X >= 180); s.wraps {
		s.box.MinX, s.box.MaxX = -180, 180
	}
	return s, nil
}

func checkCoordinates(points geom.Sequence, system System) error {
	if points.Length() > MaxPoints {
		return errTooLarge
	}
	limit := geom.XY{X: maxCoordinate, Y: maxCoordinate}
	if system == Spherical {
		limit = geom.XY{X: 180, Y: 90}
	}
	for i := range points.Length() {
		if p := points.GetXY(i); !(math.Abs(p.X) <= limit.X && math.Abs(p.Y) <= limit.Y) {
			return fmt.Errorf("the point (%g %g) is out of range", p.X, p.Y)
		}
	}
	return nil
}

func completePolygon(polygon geom.Polygon, system System) (geom.Geometry, error) {
	var rings []geom.LineString
	room, middle := MaxPoints, 0.0
	for _, sequence := range polygon.Coordinates() {
		if sequence.Length() < 3 {
			return geom.Geometry{}, errors.New("a ring needs three points")
		}
		var ring []geom.XY
		for i := range sequence.Length() {
			ring = append(ring, sequence.GetXY(i))
		}
		if ring[0] != ring[len(ring)-1] {
			ring = append(ring, ring[0])
		}
		if system == Spherical {
			if len(rings) == 0 {
				middle = ring[0].X
			}
			var err error
			if ring, err = flatten(ring, middle, room); err != nil {
				return geom.Geometry{}, err
			}
		}
		flat := make([]float64, 0, 2*len(ring))
		for _, p := range ring {
			flat = append(flat, p.X, p.Y)
		}
		rings, room = append(rings, geom.NewLineString(geom.NewSequence(flat, geom.DimXY))), room-len(ring)
		if len(rings) == 1 {
			center, _ := rings[0].Envelope().Center().XY()
			middle = center.X
		}
	}
	if tangled(rings) {
		return geom.Geometry{}, errTangled
	}
	polygon = geom.NewPolygon(rings)
	return polygon.AsGeometry(), polygon.Validate()
}

// Bounds returns the shape's box.
func (s *Shape) Bounds() Box { return s.box }

// A Relation is a way in which one shape can lie to another.
type Relation uint8

// The relations. A point on a polygon's edge intersects it but is not within it.
const (
	Within Relation = iota
	Contains
	Intersects
	Disjoint
)

// ParseRelation finds a relation by its name, in any case.
func ParseRelation(name string) (Relation, bool) {
	for r := Within; r <= Disjoint; r++ {
		if strings.EqualFold(name, r.String()) {
			return r, true
		}
	}
	return 0, false
}

func (r Relation) String() string {
	return [...]string{"WITHIN", "CONTAINS", "INTERSECTS", "DISJOINT"}[r]
}

// Possible reports whether shapes with these boxes can have the relation.
func (r Relation) Possible(box, other Box) bool {
	switch r {
	case Within:
		return other.Covers(box)
	case Contains:
		return box.Covers(other)
	}
	return r == Disjoint || box.Overlaps(other)
}

// Is reports whether s has the relation to another shape of its system: s.Is(Within, area).
func (s *Shape) Is(r Relation, other *Shape) bool {
	switch {
	case !r.Possible(s.box, other.box):
		return false
	case r == Disjoint:
		return !s.Is(Intersects, other)
	case r == Contains:
		return other.Is(Within, s)
	}
	holds := geom.Intersects
	if r == Within {
		holds = within
	}
	return holds(s.geometry, other.geometry) || (s.wraps || other.wraps) &&
		(holds(turned(s.geometry, 360), other.geometry) || holds(turned(s.geometry, -360), other.geometry))
}

// within settles what it can without the library's overlay, which costs a hundred times more.
func within(inner, outer geom.Geometry) bool {
	switch {
	case !geom.Intersects(inner, outer):
		return false
	case outer.IsPoint():
		return inner.IsPoint()
	case !geom.Intersects(inner, outer.Boundary()):
		return true
	case inner.IsPoint():
		return false
	}
	inside, err := geom.Within(inner, outer)
	return inside && err == nil
}
