package arena

// Measuring returns a visitor that only adds up the sizes of blocks. Unless samples is 0, it looks
// at that many parts of each [Run], and takes the rest to be like them.
func Measuring(samples int) *Visitor { return &Visitor{samples: samples} }

// Bytes returns the size of all that the visitor has been taken over.
func (v *Visitor) Bytes() int { return v.bytes }

// A Run is the walk of a structure whose elements lie in many like parts, such as pages.
type Run struct {
	visitor           *Visitor
	start             int // the visitor's bytes before the run
	parts, seen, size int
}

// Run begins one over a number of elements.
func (v *Visitor) Run(elements int) Run { return Run{visitor: v, start: v.bytes, size: elements} }

// Sampled reports whether the counts that Passed is given matter.
func (r *Run) Sampled() bool { return r.visitor.samples > 0 }

// Passed notes that the walk has left a part with some elements. That may tire the visitor.
func (r *Run) Passed(elements int) {
	r.parts, r.seen = r.parts+1, r.seen+elements
	if v := r.visitor; r.Sampled() && r.parts >= v.samples && r.seen > 0 && !v.sated {
		v.bytes += int(float64(v.bytes-r.start) * float64(r.size-r.seen) / float64(r.seen))
		v.sated = true
	}
}

// End returns the cursor at which the walk is to go on, given the one at which it has stopped.
func (r *Run) End(cursor uint64) uint64 {
	if r.visitor.sated {
		r.visitor.sated = false
		return 0
	}
	return cursor
}
