package index

import (
	"math"
)

// proximity is a demand on where the words of some clauses lie.
type proximity struct {
	// slop is how many other words may lie among them.
	slop    int
	inOrder bool

	all   []uint32
	lists [][]uint32 // of the clauses that have words
}

func (p *proximity) gather(clauses []matcher, doc uint16) {
	p.all, p.lists = p.all[:0], p.lists[:0]
	for _, clause := range clauses {
		start := len(p.all)
		if p.all = clause.positions(p.all, doc); len(p.all) > start {
			p.lists = append(p.lists, p.all[start:])
		}
	}
}

// holds reports whether a document that all the clauses match meets the demand.
func (p *proximity) holds(clauses []matcher, doc uint16) bool {
	if p.gather(clauses, doc); len(p.lists) < 2 {
		return true
	}
	widest := int64(p.slop) + int64(len(p.lists)) - 1
	if p.inOrder {
		return p.ordered(widest)
	}
	for {
		least, greatest := 0, uint32(0)
		for i, list := range p.lists {
			if greatest = max(greatest, list[0]); list[0] < p.lists[least][0] {
				least = i
			}
		}
		if int64(greatest-p.lists[least][0]) <= widest {
			return true
		}
		if p.lists[least] = p.lists[least][1:]; len(p.lists[least]) == 0 {
			return false
		}
	}
}

func (p *proximity) ordered(widest int64) bool {
	for _, start := range p.lists[0] {
		last := start
		for i, list := range p.lists[1:] {
			for len(list) > 0 && list[0] <= last {
				list = list[1:]
			}
			if len(list) == 0 {
				return false
			}
			p.lists[i+1], last = list, list[0]
		}
		if int64(last-start) <= widest {
			return true
		}
	}
	return false
}

// spread returns how far apart the words of some clauses are, by which some scorers divide: the root
// of the sum of the squares of the least distances between neighbours.
func (p *proximity) spread(clauses []matcher, doc uint16) int {
	if len(clauses) < 2 {
		return 1
	}
	p.gather(clauses, doc)
	sum := 0.0
	for i := 1; i < len(p.lists); i++ {
		least := float64(math.MaxUint32)
		for a, b := p.lists[i-1], p.lists[i]; len(a) > 0 && len(b) > 0; {
			if least = min(least, math.Abs(float64(a[0])-float64(b[0]))); a[0] < b[0] {
				a = a[1:]
			} else {
				b = b[1:]
			}
		}
		sum += least * least
	}
	if sum == 0 {
		return len(clauses) - 1
	}
	return int(math.Sqrt(sum))
}
