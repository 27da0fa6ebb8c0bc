package vector

// Match is a vector and its distance from another.
type Match struct {
	Distance float64
	ID       ID
}

// nearer orders matches by distance, and equal ones by ID.
func nearer(a, b Match) int {
	switch {
	case a.Distance < b.Distance:
		return -1
	case a.Distance > b.Distance:
		return 1
	}
	return int(int64(a.ID) - int64(b.ID))
}

// A heap has its greatest distance first. container/heap would allocate for each push.
type heap []Match

func (h *heap) push(m Match) {
	*h = append(*h, m)
	h.rise(len(*h)-1, m)
}

func (h *heap) pop() Match {
	all := *h
	top, last := all[0], len(all)-1
	if *h = all[:last]; last > 0 {
		h.replace(all[last])
	}
	return top
}

// replace puts m in the place of the first. The hole sinks all the way before m rises into it,
// since choosing between two children needs no branch.
func (h *heap) replace(m Match) {
	all, i := *h, 0
	for child := 1; child < len(all); child = 2*i + 1 {
		if child+1 < len(all) {
			right := 0
			if all[child+1].Distance > all[child].Distance {
				right = 1
			}
			child += right
		}
		all[i], i = all[child], child
	}
	h.rise(i, m)
}

func (h *heap) rise(i int, m Match) {
	all := *h
	for ; i > 0 && all[(i-1)/2].Distance < m.Distance; i = (i - 1) / 2 {
		all[i] = all[(i-1)/2]
	}
	all[i] = m
}

// sort puts the nearest first, after which it is no heap.
func (h *heap) sort() {
	all := *h
	for i := len(all) - 1; i > 0; i-- {
		all[i] = h.pop()
	}
	*h = all
}

// offer keeps m if it is among the n nearest.
func (h *heap) offer(m Match, n int) {
	if len(*h) < n {
		h.push(m)
	} else if m.Distance < (*h)[0].Distance {
		h.replace(m)
	}
}
