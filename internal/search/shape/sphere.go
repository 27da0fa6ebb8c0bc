package shape

import (
	"errors"
	"math"

	"github.com/peterstace/simplefeatures/geom"
)

const (
	// tolerance is how far, in degrees, a straight piece may stray from its great circle: about a metre.
	tolerance = 1e-5
	radians   = math.Pi / 180
)

// flatten returns a closed ring of the sphere as a ring of the plane of longitude and latitude, in
// at most room points. Its longitudes begin near the given one, and pass 180 rather than jump.
func flatten(ring []geom.XY, near float64, room int) ([]geom.XY, error) {
	out := []geom.XY{nearest(ring[0], near)}
	for _, p := range ring[1:] {
		from := out[len(out)-1]
		to := nearest(p, from.X)
		if math.Abs(to.X-from.X) == 180 && !atPole(from) && !atPole(to) {
			return nil, errors.New("an edge must span less than 180 degrees of longitude")
		}
		if out = appendArc(out, from, to, 0); len(out) > room {
			return nil, errTooLarge
		}
	}
	if out[0] != out[len(out)-1] {
		return nil, errors.New("a ring must not go around a pole")
	}
	return out, nil
}

// nearest returns p with the spelling of its longitude that is closest to another.
func nearest(p geom.XY, longitude float64) geom.XY {
	if math.Abs(longitude-p.X) > 180 {
		p.X += 360 * math.Round((longitude-p.X)/360)
	}
	return p
}

func atPole(p geom.XY) bool { return math.Abs(p.Y) == 90 }

// appendArc appends the points after a of the great circle from a to b.
func appendArc(out []geom.XY, a, b geom.XY, depth int) []geom.XY {
	const deepest = 16
	switch {
	case a.X == b.X || atPole(a) && atPole(b) || depth == deepest:
		return append(out, b)
	case atPole(a): // Every way from a pole is a meridian.
		return append(out, geom.XY{X: b.X, Y: a.Y}, b)
	case atPole(b):
		return append(out, geom.XY{X: a.X, Y: b.Y}, b)
	}
	// An arc across the equator bends both ways, so its middle may lie on the chord while the rest does not.
	middle := midpoint(a, b)
	if stray(middle, a, b) <= tolerance && stray(midpoint(a, middle), a, b) <= tolerance && stray(midpoint(middle, b), a, b) <= tolerance {
		return append(out, b)
	}
	return appendArc(appendArc(out, a, middle, depth+1), middle, b, depth+1)
}

// midpoint gives the same result either way round, so that neighbours share the points of an edge.
func midpoint(a, b geom.XY) geom.XY {
	sinA, cosA := math.Sincos(a.Y * radians)
	sinB, cosB := math.Sincos(b.Y * radians)
	sinHalf, cosHalf := math.Sincos((b.X - a.X) / 2 * radians)
	x, y := (cosA+cosB)*cosHalf, (cosB-cosA)*sinHalf
	return geom.XY{X: (a.X+b.X)/2 + math.Atan2(y, x)/radians, Y: math.Atan2(sinA+sinB, math.Hypot(x, y)) / radians}
}

// stray returns the distance from p to the line through a and b.
func stray(p, a, b geom.XY) float64 {
	return math.Abs(b.Sub(a).Cross(p.Sub(a))) / b.Sub(a).Length()
}

func turned(g geom.Geometry, degrees float64) geom.Geometry {
	return g.TransformXY(func(p geom.XY) geom.XY { return geom.XY{X: p.X + degrees, Y: p.Y} })
}
