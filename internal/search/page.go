package search

import (
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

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

// write writes the rows as the reply to FT.SEARCH.
func (p *ranking) write(w *resp.Writer, l *layout) {
	protocol.WriteResults(w, p.Total, len(p.Rows), 1+l.parts(), p.Warnings, func(i int) { p.Rows[i].write(w, l) })
}

func (r *row) write(w *resp.Writer, l *layout) {
	label := func(name string) {
		if w.RESP3 {
			w.Status(name)
		}
	}
	label("id")
	w.Bulk(r.Key)
	if l.withScores {
		label("score")
		r.writeScore(w)
	}
	if l.withPayloads {
		if label("payload"); len(r.Payload) > 0 {
			w.Bulk(r.Payload)
		} else {
			w.Null()
		}
	}
	if l.withSortKeys {
		if label("sortkey"); len(r.SortValues) > 0 && r.SortValues[0].Present {
			w.Bulk(appendSortKey(nil, r.SortValues[0]))
		} else {
			w.Null()
		}
	}
	if !l.noContent {
		label("extra_attributes")
		w.Map(len(r.Fields))
		for _, f := range r.Fields {
			w.Bulk(f.Name)
			w.Bulk(f.Value)
		}
	}
}

func (r *row) writeScore(w *resp.Writer) {
	if r.Explanation == nil {
		w.Double(r.Score)
		return
	}
	w.Array(2)
	w.Double(r.Score)
	writeExplanation(w, r.Explanation)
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
