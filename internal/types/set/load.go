package set

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

// Load is AddAll, but builds an empty set in one go. It overwrites members.
func (s Set) Load(limits Limits, members [][]byte) (added int) {
	if len(s.r.Value()) > 0 || len(members) == 0 {
		return s.AddAll(limits, members)
	}
	allInts, longest := true, 0
	for _, member := range members {
		if longest = max(longest, len(member)); allInts {
			_, allInts = number.ParseInt(member)
		}
	}
	compact := func(n int) bool { return allInts && limits.allowInts(n) || !allInts && limits.allowPage(n, longest) }
	if !compact(len(members)) {
		plan := dict.NewPlan(len(members), func(i int) []byte { return members[i] })
		if !compact(len(plan)) {
			s.convert(tableForm)
			table(s.r.Edit()).Load(s.r.Mem, plan, func(i int) dict.Entry { return dict.Entry{Key: members[i]} })
			return len(plan)
		}
		members = dict.Keep(plan, members)
	}
	if allInts {
		s.loadInts(members)
	} else {
		s.r.Splice(0, 0, formSize)[0] = byte(pageForm)
		s.small().Load(members, 1)
	}
	return s.Len()
}

func (s Set) loadInts(members [][]byte) {
	all := make([]int64, 0, 64)
	for _, member := range members {
		n, _ := number.ParseInt(member)
		all = append(all, n)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	width := max(widthOf(all[0]), widthOf(all[len(all)-1]))
	v := ints(s.r.Splice(0, 0, formSize+width*len(all)))
	v[0] = byte(width)
	for i, n := range all {
		v.put(i, n)
	}
}
