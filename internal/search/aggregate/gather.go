package aggregate

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

// These reducers keep values of their rows.

func toList(slot int) reducer {
	seen := distinctSet{}
	return &fold[[]expr.Value]{
		step: func(r *run, list *[]expr.Value, in row) {
			for _, v := range elements(in, slot) {
				if v.Kind() != expr.KindMissing && seen.add(r, in.document, v) {
					*list, r.held = append(*list, v), r.held+v.Bytes()
				}
			}
		},
		finish: func(_ *run, list *[]expr.Value) expr.Value { return expr.List(*list) },
	}
}

// sample keeps a reservoir, in which every row has the same chance to be.
func sample(slot, size int) reducer {
	type reservoir struct {
		kept []expr.Value
		seen int
	}
	return &fold[reservoir]{
		step: func(r *run, s *reservoir, in row) {
			v := in.values[slot]
			if v.Kind() == expr.KindMissing {
				return
			}
			if s.seen++; len(s.kept) < size {
				s.kept, r.held = append(s.kept, v), r.held+v.Bytes()
			} else if i := r.Rand.IntN(s.seen); i < size {
				s.kept[i], r.held = v, r.held+v.Bytes()-s.kept[i].Bytes()
			}
		},
		finish: func(_ *run, s *reservoir) expr.Value { return expr.List(s.kept) },
	}
}

func (p *reducerParser) firstValue() reducer {
	slot, by := p.slot(), 0
	var keys []sortKey
	if p.Word("BY") {
		by = p.slot()
		keys = []sortKey{{descending: !p.Word("ASC") && p.Word("DESC")}}
	}
	type first struct {
		rank  [1]expr.Value
		value expr.Value
	}
	return &fold[first]{
		step: func(r *run, f *first, in row) {
			if f.value.Kind() == expr.KindMissing || compareKeys(keys, in.values[by:], f.rank[:]) < 0 {
				r.held -= f.value.Bytes() + f.rank[0].Bytes()
				if f.value, f.rank[0] = in.values[slot], in.values[by]; f.value.Absent() {
					f.value = expr.Null()
				}
				r.held += f.value.Bytes() + f.rank[0].Bytes()
			}
		},
		finish: func(_ *run, f *first) expr.Value { return f.value },
	}
}

// A collection makes a list of maps of some properties of a group's rows.
type collection struct {
	fields        []column
	keys          []sortKey
	distinct      bool
	offset, count int
	rows          int // seen in all groups
}

func (p *reducerParser) collect() reducer {
	c := &collection{count: maxCount}
	for p.More() {
		switch {
		case p.Word("FIELDS"):
			c.fields = p.fields()
		case p.Word("DISTINCT"):
			c.distinct = true
		case p.Word("SORTBY"):
			var err error
			if c.keys, err = p.c.sortKeys(parseSortKeys(&p.Parser)); err != nil {
				p.Fail(err)
			}
		case p.Word("LIMIT"):
			c.offset, c.count = parseLimit(&p.Parser)
		default:
			p.Fail(protocol.BadArguments("COLLECT", "Unknown argument"))
		}
	}
	p.Require(len(c.fields) > 0, protocol.BadArguments("COLLECT", "FIELDS must name a property"))
	return &fold[best]{step: c.step, finish: c.finish}
}

func (p *reducerParser) fields() (fields []column) {
	if !p.Word("*") {
		list := reducerParser{counted(&p.Parser, "FIELDS"), p.c, p.function}
		if list.Left() != 1 || !list.Word("*") {
			for list.More() {
				ahead := list.Parser
				fields = append(fields, column{property(string(ahead.Bytes())), list.slot()})
			}
			finish(&p.Parser, &list.Parser)
			return fields
		}
	}
	for _, col := range p.c.columns {
		p.c.need(col.slot)
	}
	return slices.Clone(p.c.columns)
}

func (c *collection) step(r *run, b *best, in row) {
	// Which rows are repeats shows only once they are in order, so DISTINCT keeps them all.
	if b.keys, b.most = c.keys, c.offset+c.count; c.distinct {
		b.most = math.MaxInt
	}
	c.rows++
	kept := len(b.rows)
	b.add(r, row{c.rows, in.values})
	r.held += (len(b.rows) - kept) * len(c.fields) * 2 * entryBytes // for the maps that are to come
}

func (c *collection) finish(r *run, b *best) expr.Value {
	b.settle(r)
	var entries []expr.Value
	seen := distinctSet{}
	for _, kept := range b.rows {
		var pairs []expr.Value
		for _, f := range c.fields {
			if v := kept.values[f.slot]; v.Kind() != expr.KindMissing {
				pairs = append(pairs, expr.String(f.name), v)
			}
		}
		if !c.distinct || seen.add(r, 0, pairs...) {
			entries = append(entries, expr.Map(pairs))
		}
	}
	return expr.List(entries[min(c.offset, len(entries)):min(c.offset+c.count, len(entries))])
}
