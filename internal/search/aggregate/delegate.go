package aggregate

import "slices"

// An Order is one key by which a source sorts its documents.
type Order struct {
	Input
	Descending bool
}

// DelegateSort takes a SORTBY off the beginning of the pipeline if the source can do it, and returns
// its keys. Documents without a value must come last, and equal ones in the order of their age,
// which is reversed if the last key descends.
func (p *Plan) DelegateSort(can func(Input) bool) (order []Order) {
	if len(p.stages) < 2 {
		return nil
	}
	first, loads := p.stages[0].(*loader)
	second, sorts := p.stages[1].(*sorter)
	if !loads || !sorts {
		return nil
	}
	for _, key := range second.keys {
		in := first.inputs[slices.IndexFunc(first.inputs, func(in Input) bool { return in.Slot == key.slot })]
		if !can(in) {
			return nil
		}
		order = append(order, Order{in, key.descending})
	}
	p.stages = slices.Delete(p.stages, 1, 2)
	return order
}

// MostDocuments returns how many of the source's first documents the pipeline can use, up to a limit.
func (p *Plan) MostDocuments(limit int) int {
	for _, s := range p.stages {
		switch s := s.(type) {
		case *loader, *projector:
		case *pager:
			return min(s.skip+s.left, limit)
		default:
			return limit
		}
	}
	return limit
}
