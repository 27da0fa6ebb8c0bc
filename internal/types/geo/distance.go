package geo

import "math"

// earthRadius is in metres. It is the figure that Redis uses.
const earthRadius = 6372797.560856

const radiansPerDegree = float64(math.Pi) / 180

func radians(degrees float64) float64 { return float64(degrees * radiansPerDegree) }

// origin is a point from which distances are measured, in radians.
type origin struct{ longitude, latitude, cosLatitude float64 }

func originAt(p Point) origin {
	return origin{radians(p.Longitude), radians(p.Latitude), cos(radians(p.Latitude))}
}

// Distance returns the metres between two points along a great circle.
func Distance(a, b Point) float64 { return originAt(a).distance(originAt(b)) }

// distance is the haversine formula.
func (a origin) distance(b origin) float64 {
	across := sin((b.longitude - a.longitude) / 2)
	if across == 0 {
		return a.northSouth(b)
	}
	up := sin((b.latitude - a.latitude) / 2)
	haversine := float64(up*up) + float64(a.cosLatitude*b.cosLatitude*across*across)
	return 2 * earthRadius * asin(math.Sqrt(min(haversine, 1)))
}

func (a origin) northSouth(b origin) float64 { return earthRadius * math.Abs(b.latitude-a.latitude) }
