package stdlib

import "github.com/sorrel-db/sorrel/internal/lua"

// sorter is a median-of-three quicksort. Scripts can see the order in which it
// leaves equal items and what an inconsistent comparison does, so it cannot be
// Go's. It works on the table itself, which the comparison may change.
type sorter struct {
	l     *lua.State
	t     *lua.Table
	order lua.Value
}

func sortTable(l *lua.State) int {
	s := sorter{l, l.CheckTable(1), l.Arg(2)}
	if !s.order.IsNil() {
		l.CheckType(2, lua.TypeFunction)
	}
	s.sort(1, s.t.Len())
	return 0
}

func (s *sorter) less(a, b lua.Value) bool {
	if s.order.IsNil() {
		s.l.Poll()
		return s.l.Less(a, b)
	}
	return s.l.Apply(s.order, a, b).Truth()
}

func (s *sorter) swap(i, j int) {
	a, b := s.t.At(i), s.t.At(j)
	s.l.SetAt(s.t, i, b)
	s.l.SetAt(s.t, j, a)
}

// arrange puts two items in order, and reports whether they moved.
func (s *sorter) arrange(i, j int) bool {
	wrong := s.less(s.t.At(j), s.t.At(i))
	if wrong {
		s.swap(i, j)
	}
	return wrong
}

// sort recurses into the smaller side only, so its depth is logarithmic.
func (s *sorter) sort(low, high int) {
	for low < high {
		s.arrange(low, high)
		middle := (low + high) / 2
		if high-low > 1 && !s.arrange(low, middle) {
			s.arrange(middle, high)
		}
		if high-low <= 2 {
			return
		}
		if split := s.partition(low, middle, high); split-low < high-split {
			s.sort(low, split-1)
			low = split + 1
		} else {
			s.sort(split+1, high)
			high = split - 1
		}
	}
}

// partition splits a range about its middle item, and returns where that item ends up.
func (s *sorter) partition(low, middle, high int) int {
	pivot := s.t.At(middle)
	s.swap(middle, high-1)
	for up, down := low, high-1; ; s.swap(up, down) {
		for up++; s.less(s.t.At(up), pivot); up++ {
			s.check(up <= high)
		}
		for down--; s.less(pivot, s.t.At(down)); down-- {
			s.check(down >= low)
		}
		if down < up {
			s.swap(high-1, up)
			return up
		}
	}
}

func (s *sorter) check(inRange bool) {
	if !inRange {
		s.l.Errorf("invalid order function for sorting")
	}
}
