// Package geo is the geometry of places kept in a sorted set: it turns points into
// scores and back, measures distances and finds the members in an area. The geo commands
// call it.
//
// A score is a geohash: longitude and latitude are each cut into 2^26 steps, and the
// bits of the two step numbers are interleaved. Every square cell, of any power-of-two
// size, is then one range of scores.
//
// Products are converted to float64 before they are added to, so that no processor
// fuses the two and results are the same everywhere.
package geo

import "math"

const (
	maxLongitude = 180
	// maxLatitude is where the Web Mercator map ends.
	maxLatitude = 85.05112878

	axisBits = 26
	steps    = 1 << axisBits

	latitudeBits  Hash = 0x5555555555555555
	longitudeBits      = latitudeBits << 1
)

// Point is a place, in degrees.
type Point struct{ Longitude, Latitude float64 }

// Valid reports whether the point is on the map.
func (p Point) Valid() bool {
	return math.Abs(p.Longitude) <= maxLongitude && math.Abs(p.Latitude) <= maxLatitude
}

// Hash is a geohash. Points on the map's north and east edges overflow its 52 bits.
type Hash uint64

// Hash returns the geohash of a valid point.
func (p Point) Hash() Hash { return p.hashWithin(maxLatitude) }

func (p Point) hashWithin(latitudeLimit float64) Hash {
	return interleave(stepOf(p.Longitude, maxLongitude), stepOf(p.Latitude, latitudeLimit))
}

// stepOf returns the step in which a coordinate lies, on an axis from -limit to limit.
func stepOf(degrees, limit float64) int {
	return int(math.Floor((degrees + limit) / (2 * limit) * steps))
}

// HashOf returns the geohash in a score. Any sorted set may be read as places, so it
// gives some hash for every score: the one that Redis gives on x86-64.
func HashOf(score float64) Hash {
	switch {
	case score >= 1<<64:
		return 0
	case score >= 0:
		return Hash(score)
	}
	return Hash(int64(max(score, math.MinInt64)))
}

// Point returns the middle of the hash's cell.
func (h Hash) Point() Point {
	return Point{middleOf(gather(h>>1), maxLongitude), middleOf(gather(h), maxLatitude)}
}

func middleOf(step uint32, limit float64) float64 {
	edge := func(step uint32) float64 { return float64(float64(step)/steps*(2*limit)) - limit }
	return min(max((edge(step)+edge(step+1))/2, -limit), limit)
}

// AppendText appends the point's public geohash, for which latitudes reach to 90
// degrees. Redis pads its ten letters with an eleventh that is always 0.
func (p Point) AppendText(dst []byte) []byte {
	const letters = "0123456789bcdefghjkmnpqrstuvwxyz"
	h := p.hashWithin(90)
	for shift := 2*axisBits - 5; shift >= 0; shift -= 5 {
		dst = append(dst, letters[h>>shift%32])
	}
	return append(dst, '0')
}

func interleave(x, y int) Hash { return spread(uint32(x))<<1 | spread(uint32(y)) }

// spread puts a zero bit above each bit of n.
func spread(n uint32) Hash {
	h := Hash(n)
	h = (h | h<<16) & 0x0000ffff0000ffff
	h = (h | h<<8) & 0x00ff00ff00ff00ff
	h = (h | h<<4) & 0x0f0f0f0f0f0f0f0f
	h = (h | h<<2) & 0x3333333333333333
	return (h | h<<1) & latitudeBits
}

// gather undoes spread.
func gather(h Hash) uint32 {
	h &= latitudeBits
	h = (h | h>>1) & 0x3333333333333333
	h = (h | h>>2) & 0x0f0f0f0f0f0f0f0f
	h = (h | h>>4) & 0x00ff00ff00ff00ff
	h = (h | h>>8) & 0x0000ffff0000ffff
	return uint32(h | h>>16)
}
