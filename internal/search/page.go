package search

import (
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/index"
)

// A page is the answer to FT.SEARCH. It needs no index or key any more, so pages can be merged.
type page struct {
	total    int
	rows     []row
	warnings []string
}

type row struct {
	key, payload []byte
	score        float64
	explanation  *index.Explanation
	// sortValues, one for each key of SORTBY, are there if the layout is withSortKeys.
	sortValues []index.SortValue
	fields     []rowField
}

type rowField struct{ name, value []byte }

// layout says which parts of its rows a reply has.
type layout struct{ noContent, withScores, withPayloads, withSortKeys bool }

// parts counts those after the key.
func (l *layout) parts() (n int) {
	for _, present := range [...]bool{!l.noContent, l.withScores, l.withPayloads, l.withSortKeys} {
		if present {
			n++
		}
	}
	return n
}

func (p *page) write(w *resp.Writer, l *layout) {
	if !w.RESP3 {
		w.Array(1 + len(p.rows)*(1+l.parts()))
		w.Count(p.total)
		for i := range p.rows {
			p.rows[i].write(w, l)
		}
		return
	}
	w.Map(5)
	w.Status("attributes")
	w.Array(0)
	w.Status("format")
	w.Status("STRING")
	w.Status("results")
	w.Array(len(p.rows))
	for i := range p.rows {
		w.Map(2 + l.parts())
		p.rows[i].write(w, l)
		w.Status("values")
		w.Array(0)
	}
	w.Status("total_results")
	w.Count(p.total)
	w.Status("warning")
	w.Array(len(p.warnings))
	for _, warning := range p.warnings {
		w.Status(warning)
	}
}

func (r *row) write(w *resp.Writer, l *layout) {
	label := func(name string) {
		if w.RESP3 {
			w.Status(name)
		}
	}
	label("id")
	w.Bulk(r.key)
	if l.withScores {
		label("score")
		r.writeScore(w)
	}
	if l.withPayloads {
		if label("payload"); len(r.payload) > 0 {
			w.Bulk(r.payload)
		} else {
			w.Null()
		}
	}
	if l.withSortKeys {
		if label("sortkey"); len(r.sortValues) > 0 && r.sortValues[0].Present {
			w.Bulk(appendSortKey(nil, r.sortValues[0]))
		} else {
			w.Null()
		}
	}
	if !l.noContent {
		label("extra_attributes")
		w.Map(len(r.fields))
		for _, f := range r.fields {
			w.Bulk(f.name)
			w.Bulk(f.value)
		}
	}
}

func (r *row) writeScore(w *resp.Writer) {
	if r.explanation == nil {
		w.Double(r.score)
		return
	}
	w.Array(2)
	w.Double(r.score)
	writeExplanation(w, r.explanation)
}

func writeExplanation(w *resp.Writer, e *index.Explanation) {
	if len(e.Children) == 0 {
		w.Status(e.Text)
		return
	}
	w.Array(2)
	w.Status(e.Text)
	w.Array(len(e.Children))
	for i := range e.Children {
		writeExplanation(w, &e.Children[i])
	}
}
