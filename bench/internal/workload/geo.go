package workload

import "strconv"

// position returns a random point in a square of ten degrees.
func position(s *Step) (longitude, latitude string) {
	coordinate := func(from int) string { return digits(strconv.Itoa(from+s.Pick(10))+".", s.Pick(100_000), 5) }
	return coordinate(5), coordinate(40)
}

func geoWorkloads() []Workload {
	search := func(h Shape, radiusKM string) Workload { // The radius holds about ten points.
		places := h.fill("geo sets", "GEOADD", func(s *Step, i int, args []string) []string {
			longitude, latitude := position(s)
			return append(args, longitude, latitude, Member(i))
		})
		return messaging("geosearch-"+h.Name, places, func(s *Step) {
			longitude, latitude := position(s)
			s.Do("GEOSEARCH", h.anyKey(s), "FROMLONLAT", longitude, latitude, "BYRADIUS", radiusKM, "km", "ASC")
		})
	}
	return []Workload{search(medium(), "170"), search(Huge(million), "1.7")}
}
