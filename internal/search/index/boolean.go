package index

import (
	"cmp"
	"slices"
)

// bound is a matcher with its bound in the segment.
type bound struct {
	matcher
	most int
}

func describeAll(name string, children []matcher) Step {
	step := Step{Type: name}
	for _, child := range children {
		step.Children = append(step.Children, child.describe())
	}
	return step
}

// intersection matches what all its children do, perhaps only with their words near one another.
type intersection struct {
	children []matcher
	weight   float64
	near     *proximity // or nil
	run      *run
	rarest   []bound // the children by their bounds; empty if one of those is 0
}

func (x *intersection) bind(r *run) int {
	x.run, x.rarest = r, x.rarest[:0]
	for _, child := range x.children {
		most := child.bind(r)
		if most == 0 || !r.tick() {
			x.rarest = x.rarest[:0]
			return 0
		}
		x.rarest = append(x.rarest, bound{child, most})
	}
	slices.SortFunc(x.rarest, func(a, b bound) int { return cmp.Compare(a.most, b.most) })
	return x.rarest[0].most
}

func (x *intersection) list(dst []uint16) []uint16 { return x.rarest[0].list(dst) }

func (x *intersection) has(doc uint16) bool {
	for _, child := range x.rarest {
		if !child.has(doc) {
			return false
		}
	}
	return len(x.rarest) > 0 && x.run.tick() && (x.near == nil || x.near.holds(x.children, doc))
}

func (x *intersection) fill(dst bitset) {
	// Asking about a document costs about as much as adding this many to a set.
	const askCost = 8
	r := x.run
	set := r.newSet()
	x.rarest[0].fill(set)
	left := set.intersect(r.segment.live)
	for _, child := range x.rarest[1:] {
		if left == 0 || r.stopped() {
			break
		}
		if left*askCost < fillCost(child) {
			left = r.sift(set, child.has)
			continue
		}
		other := r.newSet()
		child.fill(other)
		left = set.intersect(other)
		r.dropSet(other)
	}
	if x.near != nil && !r.stopped() {
		r.sift(set, func(doc uint16) bool { return x.near.holds(x.children, doc) })
	}
	dst.unite(set)
	r.dropSet(set)
}

// fillCost estimates the work of a child's fill, in documents added.
func fillCost(child bound) int {
	switch m := child.matcher.(type) {
	case *term:
		if m.dense != nil && !m.restricted {
			return len(m.dense)
		}
	case *union:
		cost := 0
		for _, child := range m.present {
			cost += fillCost(child)
		}
		return cost
	case *negation, *optional, *everything:
		return child.most / 16
	case *shapes:
		return child.most * 16
	}
	return child.most
}

func (x *intersection) positions(dst []uint32, doc uint16) []uint32 {
	start := len(dst)
	for _, child := range x.children {
		dst = child.positions(dst, doc)
	}
	slices.Sort(dst[start:])
	return dst
}

func (x *intersection) score(s *scorer) float64 {
	mark, sum := s.mark(), 0.0
	for _, child := range x.children {
		sum += child.score(s)
	}
	return s.group(mark, x.weight, sum)
}

func (x *intersection) describe() Step { return describeAll("INTERSECT", x.children) }

// wideUnion is the number of children beyond which a union does not ask each about each document.
const wideUnion = 8

// union matches what any of its children does.
type union struct {
	children []matcher
	weight   float64
	// forms marks the terms of one pattern, of which only the first that a document has is scored.
	forms    bool
	run      *run
	present  []bound // the children that may match in the segment
	listable bool    // none of them is as broad as the segment
	// A wide union makes these when it first needs them: the set of its matches, and for each document a
	// chain of the children that list it. A link is its place in links plus one.
	set     bitset
	heads   []uint32
	links   []link
	holders []matcher
}

type link struct{ child, next uint32 }

func (u *union) bind(r *run) int {
	u.run, u.present, u.listable, u.set, u.heads = r, u.present[:0], true, nil, nil
	sum := 0
	for _, child := range u.children {
		if most := child.bind(r); most > 0 && r.tick() {
			u.present, sum = append(u.present, bound{child, most}), sum+most
			u.listable = u.listable && most < r.segment.size
		}
	}
	return min(sum, r.segment.size)
}

func (u *union) list(dst []uint16) []uint16 {
	for _, child := range u.present {
		dst = child.list(dst)
	}
	return dst
}

func (u *union) fill(dst bitset) {
	for _, child := range u.present {
		if child.fill(dst); child.most > 256 && u.run.stopped() {
			return
		}
	}
}

func (u *union) has(doc uint16) bool {
	if len(u.present) > wideUnion {
		if u.set == nil {
			u.set = u.run.newSet()
			u.fill(u.set)
		}
		return u.set.has(doc)
	}
	for _, child := range u.present {
		if child.has(doc) {
			return true
		}
	}
	return false
}

// holding returns the children that match a document, which are good until its next call.
func (u *union) holding(doc uint16) []matcher {
	u.holders = u.holders[:0]
	if len(u.present) <= wideUnion || !u.listable {
		for _, child := range u.present {
			if u.run.tick() && child.has(doc) {
				u.holders = append(u.holders, child.matcher)
			}
		}
		return u.holders
	}
	if u.heads == nil {
		u.chain()
	}
	for at := u.heads[doc]; at != 0; at = u.links[at-1].next {
		if child := u.present[u.links[at-1].child]; child.has(doc) {
			u.holders = append(u.holders, child.matcher)
		}
	}
	return u.holders
}

func (u *union) chain() {
	r := u.run
	u.heads, u.links = r.scratch.offsets.take(r.segment.size), u.links[:0]
	clear(u.heads)
	docs := r.scratch.docs.take(r.segment.size)
	for i := len(u.present) - 1; i >= 0 && r.afford(8*len(u.links)); i-- {
		for _, doc := range u.present[i].list(docs[:0]) {
			if head := u.heads[doc]; head == 0 || u.links[head-1].child != uint32(i) {
				u.links = append(u.links, link{uint32(i), head})
				u.heads[doc] = uint32(len(u.links))
			}
		}
	}
}

func (u *union) positions(dst []uint32, doc uint16) []uint32 {
	start, holders := len(dst), u.holding(doc)
	for _, child := range holders {
		dst = child.positions(dst, doc)
	}
	if len(holders) > 1 {
		slices.Sort(dst[start:])
	}
	return dst
}

func (u *union) score(s *scorer) float64 {
	mark, sum := s.mark(), 0.0
	switch {
	case s.bounding:
		for _, child := range u.present {
			if u.forms {
				sum = max(sum, child.score(s))
			} else {
				sum += child.score(s)
			}
		}
	case len(u.present) == 1:
		sum = u.present[0].score(s)
	case u.forms:
		if holders := u.holding(s.doc); len(holders) > 0 {
			sum = holders[0].score(s)
		}
	default:
		for _, child := range u.holding(s.doc) {
			sum = s.either(sum, child.score(s))
		}
	}
	return s.group(mark, u.weight, sum)
}

func (u *union) describe() Step { return describeAll("UNION", u.children) }
