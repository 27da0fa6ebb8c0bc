package aggregate

import "github.com/sorrel-db/sorrel/internal/search/expr"

// entryBytes is about what a map spends on a key, beyond the key's bytes.
const entryBytes = 48

// A grouper numbers groups in the order in which it meets them.
type grouper struct {
	slots    []int
	reducers []reducer
	out      *layout

	// A group whose only property is a string is in texts, which spares making a key. The others are in numbers.
	numbers, texts map[string]int
	values         []expr.Value // of the properties of each group
	chosen         []expr.Value // of those of the group that a row is joining
	key            []byte
}

func (*grouper) kind() string { return "Grouper" }

func (s *grouper) take(r *run, in row, _ emit) error {
	if len(s.slots) == 1 && in.values[s.slots[0]].Kind() == expr.KindString {
		if group, known := s.texts[in.values[s.slots[0]].Text()]; known {
			return s.add(r, group, in)
		}
	}
	s.chosen, s.key = s.chosen[:0], s.key[:0]
	return s.spread(r, in)
}

// spread chooses values for the remaining properties. A list puts the row in a group for each element.
func (s *grouper) spread(r *run, in row) error {
	for len(s.chosen) < len(s.slots) {
		v := in.values[s.slots[len(s.chosen)]]
		if v.Kind() != expr.KindList {
			s.choose(v)
			continue
		}
		if len(v.Items()) == 0 {
			s.choose(expr.Null())
			continue
		}
		chosen, key := len(s.chosen), len(s.key)
		for _, item := range v.Items() {
			s.chosen, s.key = s.chosen[:chosen], s.key[:key]
			s.choose(item)
			if err := s.spread(r, in); err != nil {
				return err
			}
		}
		return nil
	}
	return s.join(r, in)
}

func (s *grouper) choose(v expr.Value) {
	if v.Kind() == expr.KindMissing {
		v = expr.Null()
	}
	s.chosen, s.key = append(s.chosen, v), v.AppendKey(s.key)
}

func (s *grouper) join(r *run, in row) error {
	numbers, key := s.numbers, s.key
	if len(s.chosen) == 1 && s.chosen[0].Kind() == expr.KindString {
		numbers, key = s.texts, key[len(key)-len(s.chosen[0].Text()):] // the key ends with the text
	}
	group, known := numbers[string(key)]
	if !known {
		group = s.groups()
		numbers[string(key)], s.values = group, append(s.values, s.chosen...)
		r.held += len(key) + expr.Bytes(s.chosen) + entryBytes*(1+len(s.reducers))
	}
	return s.add(r, group, in)
}

func (s *grouper) groups() int { return len(s.numbers) + len(s.texts) }

func (s *grouper) add(r *run, group int, in row) error {
	for _, reducer := range s.reducers {
		reducer.add(r, group, in)
	}
	if err := r.check(); err != nil {
		return err
	}
	return r.tick(1 + len(s.reducers)/4)
}

func (s *grouper) end(r *run, next emit) (err error) {
	r.result.Total = s.groups()
	out := row{values: make([]expr.Value, s.out.width)}
	for ; out.document < s.groups() && err == nil; out.document++ {
		n := copy(out.values[:len(s.slots)], s.values[out.document*len(s.slots):])
		for i, reducer := range s.reducers {
			out.values[n+i] = reducer.result(r, out.document)
		}
		// Lists share their elements, so lists of lists can be far larger than what holds them.
		if expr.Bytes(out.values) > MaxBytes {
			return errMemory
		}
		if err = r.tick(1 + len(s.reducers)/4); err == nil {
			err = next(out)
		}
	}
	return err
}
