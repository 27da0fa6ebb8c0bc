package workload

import "fmt"

// Shape is a number of collections of one size.
type Shape struct {
	Name           string
	Keys, Elements int
}

// small collections fit every server's compact form; medium ones are near its end.
func small() Shape  { return Shape{"small", million, 5} }
func medium() Shape { return Shape{"100", 10_000, 100} }

// Huge is one collection of n elements.
func Huge(n int) Shape { return Shape{"huge", 1, n} }

func shapes() []Shape { return []Shape{small(), medium(), Huge(million)} }

// Key returns the name of the shape's i-th collection.
func (h Shape) Key(i int) string { return Name("col:", i) }

// Member returns the 14-byte name of a collection's i-th element.
func Member(i int) string { return Name("mem:", i) }

func (h Shape) anyKey(s *Step) string    { return h.Key(s.Pick(h.Keys)) }
func (h Shape) anyMember(s *Step) string { return Member(s.Pick(h.Elements)) }

// newMember returns a random key and a member that only this step adds to it.
func (h Shape) newMember(s *Step) (key, member string) {
	return h.anyKey(s), Name("new:", s.Index)
}

// fill is a data set of this shape. element appends the arguments of the i-th element.
func (h Shape) fill(kind, command string, element func(s *Step, i int, args []string) []string) Dataset {
	name := fmt.Sprint(h.Keys, " ", kind, " of ", h.Elements)
	if h.Keys == 1 {
		return inChunks(name, h.Elements, []string{command, h.Key(0)}, func(s *Step, args []string) []string {
			return element(s, s.Index, args)
		})
	}
	return Dataset{name, h.Keys, func(s *Step) {
		args := append(make([]string, 0, 2+3*h.Elements), command, h.Key(s.Index))
		for i := range h.Elements {
			args = element(s, i, args)
		}
		s.Do(args...)
	}}
}

// workload runs a step on collections of this shape. The medium shape is there
// to catch a cliff between the others, for which one depth is enough.
func (h Shape) workload(name string, data Dataset, step func(*Step)) Workload {
	w := pipelined(name+"-"+h.Name, data, step)
	if h == medium() {
		w.Depths = w.Depths[:1]
	}
	return w
}

// private returns a copy of a data set for a workload that replaces its
// elements, after which others would no longer find them.
func private(d Dataset) Dataset {
	d.Name += ", consumed"
	return d
}
