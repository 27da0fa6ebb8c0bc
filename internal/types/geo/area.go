package geo

import "math"

// Area is a circle or a box around a valid point. Its sizes are in metres.
type Area struct {
	Center Point
	// Box says whether Width and Height apply, or Radius.
	Box                   bool
	Radius, Width, Height float64
}

// reach returns how far the area extends to the east, to the north and at the most.
func (a *Area) reach() (east, north, farthest float64) {
	if a.Box {
		return a.Width / 2, a.Height / 2, math.Hypot(a.Width/2, a.Height/2)
	}
	return a.Radius, a.Radius, a.Radius
}

// locate returns a point's distance from the area's center, and whether it is inside.
// A box's width is measured between two places at the point's own latitude.
func (a *Area) locate(center origin, p Point) (float64, bool) {
	at := originAt(p)
	if !a.Box {
		distance := center.distance(at)
		return distance, distance <= a.Radius
	}
	abreast := origin{center.longitude, at.latitude, at.cosLatitude}
	if center.northSouth(at) > a.Height/2 || at.distance(abreast) > a.Width/2 {
		return 0, false
	}
	return center.distance(at), true
}

// interval is the steps of an axis from first to last. Those of longitude may go
// beyond the map, and then continue on its other side.
type interval struct{ first, last int }

func (i interval) clip(to interval) interval {
	return interval{max(i.first, to.first), min(i.last, to.last)}
}

// bounds returns intervals that hold all of the area, with a step to spare for rounding.
func (a *Area) bounds() (x, y interval) {
	east, north, _ := a.reach()
	up := min(north/earthRadius/radiansPerDegree, 180)
	// The area spans the most longitude where it is nearest to a pole.
	across, poleward := 180.0, min(math.Abs(a.Center.Latitude)+up, maxLatitude)
	if sine := sin(min(east/earthRadius, math.Pi)/2) / cos(radians(poleward)); sine < 0.999 {
		across = 2 * math.Asin(sine) / radiansPerDegree
	}
	around := func(middle, half, limit float64) interval {
		return interval{stepOf(middle-half, limit) - 1, stepOf(middle+half, limit) + 1}
	}
	x = around(a.Center.Longitude, across, maxLongitude)
	x.last = min(x.last, x.first+steps-1)
	return x, around(a.Center.Latitude, up, maxLatitude).clip(interval{0, steps - 1})
}

// halfEquator is half the width of the Web Mercator map, in metres.
const halfEquator = 20037726.37

// cellShift returns the size, as a power of two of steps, of cells of which the center's
// and its eight neighbours hold the bounds. Any such size finds the same members; this
// one nearly always finds them in the same order as Redis.
func (a *Area) cellShift(x, y interval) int {
	_, _, farthest := a.reach()
	shift := axisBits + 1
	for ; farthest < halfEquator && shift > -2; farthest *= 2 {
		shift--
	}
	for _, latitude := range [...]float64{66, 80} {
		if math.Abs(a.Center.Latitude) > latitude {
			shift++
		}
	}
	column, row := a.centerSteps()
	holds := func(i interval, center int) bool {
		return i.first>>shift >= center>>shift-1 && i.last>>shift <= center>>shift+1
	}
	for shift = min(max(shift, 0), axisBits-1); shift < axisBits-1 && !(holds(x, column) && holds(y, row)); {
		shift++
	}
	return shift
}

func (a *Area) centerSteps() (column, row int) {
	return stepOf(a.Center.Longitude, maxLongitude), stepOf(a.Center.Latitude, maxLatitude)
}

// Spans yields ranges of hashes, with both ends, that hold all points of the area among others.
func (a *Area) Spans(yield func(low, high Hash) bool) {
	a.tiles(func(t tile) bool { return yield(t.low, t.high) })
}
