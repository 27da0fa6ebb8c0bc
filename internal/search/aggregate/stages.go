package aggregate

import (
	"cmp"
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

// bytesPerTick is how much of a long value counts as the work of one row.
const bytesPerTick = 1024

type loader struct {
	streaming
	inputs []Input
	load   Loader
}

func (*loader) kind() string { return "Loader" }

func (s *loader) take(r *run, in row, next emit) (err error) {
	if s.load == nil {
		if s.load, err = r.source.Loader(s.inputs); err != nil {
			return err
		}
	}
	if present, err := s.load(in.document, in.values); !present || err != nil {
		r.result.Total--
		return err
	}
	return next(in)
}

func (r *run) evaluate(e *expr.Expr, in row) (expr.Value, error) {
	v, err := r.Eval(e, in.values)
	if err != nil {
		return v, protocol.Errorf("%v", err)
	}
	if v.Bytes() > bytesPerTick && expr.Bytes(in.values) > MaxBytes/4 {
		return v, errMemory
	}
	return v, r.tick(e.Size()/64 + v.Bytes()/bytesPerTick)
}

type projector struct {
	streaming
	expression *expr.Expr
	slot       int
}

func (*projector) kind() string { return "Projector" }

func (s *projector) take(r *run, in row, next emit) (err error) {
	if in.values[s.slot], err = r.evaluate(s.expression, in); err != nil {
		return err
	}
	return next(in)
}

type filter struct {
	streaming
	expression *expr.Expr
}

func (*filter) kind() string { return "Filter" }

func (s *filter) take(r *run, in row, next emit) error {
	v, err := r.evaluate(s.expression, in)
	if err != nil || !v.True() {
		r.result.Total--
		return err
	}
	return next(in)
}

type pager struct {
	streaming
	skip, left int
}

func (*pager) kind() string { return "Pager/Limiter" }

func (s *pager) take(r *run, in row, next emit) error {
	switch {
	case s.skip > 0:
		s.skip--
	case s.left > 0:
		s.left--
		if err := next(in); err != nil || s.left > 0 || r.counting {
			return err
		}
		return errEnough
	}
	return nil
}

// compareKeys orders two rows. One that lacks a key comes last in either direction.
func compareKeys(keys []sortKey, a, b []expr.Value) int {
	for _, key := range keys {
		x, y := &a[key.slot], &b[key.slot]
		order := expr.Compare(*x, *y)
		if key.descending || x.Absent() || y.Absent() {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// best keeps the first rows in an order, in room for twice as many: whenever that is full it
// sorts and drops the worse half, after which one comparison turns most rows away.
type best struct {
	keys    []sortKey
	most    int
	rows    []row
	trimmed bool
}

func (b *best) compare(x, y row) int {
	if order := compareKeys(b.keys, x.values, y.values); order != 0 {
		return order
	}
	if len(b.keys) > 0 && b.keys[len(b.keys)-1].descending {
		return cmp.Compare(y.document, x.document)
	}
	return cmp.Compare(x.document, y.document)
}

const rowBytes = 32

func (b *best) add(r *run, in row) {
	if b.most == 0 || b.trimmed && b.compare(in, b.rows[b.most-1]) > 0 {
		return
	}
	b.rows = append(b.rows, row{in.document, slices.Clone(in.values)})
	if r.held += rowBytes + expr.Bytes(in.values); len(b.rows)/2 >= b.most {
		b.settle(r)
	}
}

// settle leaves the best rows, in order.
func (b *best) settle(r *run) {
	if slices.SortFunc(b.rows, b.compare); len(b.rows) > b.most {
		for _, dropped := range b.rows[b.most:] {
			r.held -= rowBytes + expr.Bytes(dropped.values)
		}
		b.rows, b.trimmed = slices.Delete(b.rows, b.most, len(b.rows)), true
	}
}

type sorter struct{ best }

func (*sorter) kind() string { return "Sorter" }

func (s *sorter) take(r *run, in row, _ emit) error {
	s.add(r, in)
	return r.check()
}

func (s *sorter) end(r *run, next emit) (err error) {
	s.settle(r)
	for i := 0; i < len(s.rows) && err == nil; i++ {
		out := s.rows[i]
		s.rows[i], r.held = row{}, r.held-rowBytes-expr.Bytes(out.values)
		if err = r.tick(1); err == nil {
			err = next(out)
		}
	}
	return err
}

// A collector is the last stage. It builds the result.
type collector struct {
	*layout
	whole int
}

func (*collector) kind() string { return "" }

func (s *collector) take(r *run, in row, _ emit) error {
	res := &r.result
	if res.rows++; res.rows > r.MaxRows {
		return protocol.Errorf("The aggregation has more than the maximum of %d rows", r.MaxRows)
	}
	start := len(res.values)
	for _, col := range s.columns {
		// A reply repeats the name in every row.
		res.values, r.held = append(res.values, in.values[col.slot]), r.held+len(col.name)
	}
	if s.whole >= 0 {
		res.values = append(res.values, in.values[s.whole])
	}
	r.held += expr.Bytes(res.values[start:])
	return r.check()
}

func (s *collector) end(r *run, _ emit) error {
	r.result.layout, r.result.whole = s.layout, s.whole >= 0
	return nil
}
