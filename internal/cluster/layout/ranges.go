package layout

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/slots"
)

// Range is the slots from First to Last, both included.
type Range struct{ First, Last slots.Slot }

// String returns "5" or "5-9".
func (r Range) String() string {
	if r.First == r.Last {
		return strconv.Itoa(int(r.First))
	}
	return strconv.Itoa(int(r.First)) + "-" + strconv.Itoa(int(r.Last))
}

// Ranges is a set of slots, as ascending ranges that do not touch. Its methods never change it.
type Ranges []Range

// RangesOf returns the set that ranges cover, which may overlap and come in any order.
func RangesOf(ranges ...Range) (set Ranges) {
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return cmp.Compare(a.First, b.First) }) {
		if last := len(set) - 1; last >= 0 && r.First <= set[last].Last+1 {
			set[last].Last = max(set[last].Last, r.Last)
		} else {
			set = append(set, r)
		}
	}
	return set
}

// SlotsOf returns the set of some slots.
func SlotsOf(list ...slots.Slot) Ranges {
	ranges := make([]Range, len(list))
	for i, slot := range list {
		ranges[i] = Range{slot, slot}
	}
	return RangesOf(ranges...)
}

// Contains reports whether a slot is in the set.
func (rs Ranges) Contains(slot slots.Slot) bool {
	i, _ := slices.BinarySearchFunc(rs, slot, func(r Range, slot slots.Slot) int { return cmp.Compare(r.Last, slot) })
	return i < len(rs) && rs[i].First <= slot
}

// Count returns the number of slots.
func (rs Ranges) Count() (count int) {
	for _, r := range rs {
		count += int(r.Last-r.First) + 1
	}
	return count
}

// All yields the slots in order.
func (rs Ranges) All() iter.Seq[slots.Slot] {
	return func(yield func(slots.Slot) bool) {
		for _, r := range rs {
			for slot := r.First; slot <= r.Last; slot++ {
				if !yield(slot) {
					return
				}
			}
		}
	}
}

// Union returns the slots that are in either set.
func (rs Ranges) Union(other Ranges) Ranges { return RangesOf(slices.Concat(rs, other)...) }

// Intersect returns the slots that are in both sets.
func (rs Ranges) Intersect(other Ranges) Ranges { return rs.Minus(rs.Minus(other)) }

// Minus returns the slots that are not in the other set.
func (rs Ranges) Minus(other Ranges) (rest Ranges) {
	for _, r := range rs {
		for len(other) > 0 && other[0].Last < r.First {
			other = other[1:]
		}
		for _, cut := range other {
			if cut.First > r.Last {
				break
			}
			if cut.First > r.First {
				rest = append(rest, Range{r.First, cut.First - 1})
			}
			r.First = cut.Last + 1
		}
		if r.First <= r.Last {
			rest = append(rest, r)
		}
	}
	return rest
}

// String returns the ranges with spaces between them.
func (rs Ranges) String() string {
	parts := make([]string, len(rs))
	for i, r := range rs {
		parts[i] = r.String()
	}
	return strings.Join(parts, " ")
}

func (rs Ranges) check() error {
	for i, r := range rs {
		if r.First > r.Last || r.Last >= slots.Count || i > 0 && r.First <= rs[i-1].Last+1 {
			return refuse(ErrInvalid, "Invalid or out of range slot")
		}
	}
	return nil
}
