package set

import "github.com/sorrel-db/sorrel/internal/number"

// Load is AddAll for building a set from members that are expected to differ. It makes a
// small one in one go.
func (s Set) Load(limits Limits, members [][]byte) (added int) {
	if len(s.r.Value()) > 0 {
		return s.AddAll(limits, members)
	}
	allInts, longest := true, 0
	for _, member := range members {
		if longest = max(longest, len(member)); allInts {
			_, allInts = number.ParseInt(member)
		}
	}
	if allInts || !limits.allowPage(len(members), longest) {
		return s.AddAll(limits, members)
	}
	s.r.Splice(0, 0, formSize)[0] = byte(pageForm)
	s.small().Load(members, 1)
	return s.Len()
}
