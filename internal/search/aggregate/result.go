package aggregate

import (
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

// A Result is the rows that a run has produced. Writing rows consumes them.
type Result struct {
	// Total counts the documents or groups that no filter has dropped, before any limit.
	Total int
	// Warnings are for clients that speak RESP3.
	Warnings []string
	// Stages is there if Options.Profile was set.
	Stages []StageProfile

	*layout
	whole  bool // each row ends with the map of LOAD *
	rows   int
	values []expr.Value
}

// Len returns the number of rows that are left.
func (res *Result) Len() int { return res.rows }

// Write writes up to count rows as FT.AGGREGATE replies.
func (res *Result) Write(w *resp.Writer, count int) {
	protocol.WriteResults(w, res.Total, min(count, res.rows), 1, res.Warnings, func(int) {
		if w.RESP3 {
			w.Status("extra_attributes")
		}
		res.WriteRow(w)
	})
}

func (res *Result) rowWidth() int {
	if res.whole {
		return len(res.columns) + 1
	}
	return len(res.columns)
}

// WriteRow writes the next row as a map of the properties that it has.
func (res *Result) WriteRow(w *resp.Writer) {
	values := res.values[:res.rowWidth()]
	mark, pairs := w.Begin(), 0
	for i, col := range res.columns {
		if values[i].Kind() != expr.KindMissing {
			w.BulkString(col.name)
			writeValue(w, values[i])
			pairs++
		}
	}
	if res.whole {
		for rest := values[len(res.columns)].Items(); len(rest) > 0; rest = rest[2:] {
			if _, shown := res.places[rest[0].Text()]; !shown {
				writeValue(w, rest[0])
				writeValue(w, rest[1])
				pairs++
			}
		}
	}
	w.EndMap(mark, pairs)
	clear(values)
	res.values, res.rows = res.values[len(values):], res.rows-1
}

func writeValue(w *resp.Writer, v expr.Value) {
	switch v = v.Shown(); v.Kind() {
	case expr.KindNumber:
		var buffer [32]byte
		f, _ := v.Float()
		w.Bulk(expr.AppendNumber(buffer[:0], f))
	case expr.KindString:
		w.BulkString(v.Text())
	case expr.KindList:
		w.Array(len(v.Items()))
	case expr.KindMap:
		w.Map(len(v.Items()) / 2)
	default:
		w.Null()
	}
	for _, item := range v.Items() {
		writeValue(w, item)
	}
}

// cut moves up to count rows into a result of their own.
func (res *Result) cut(count int) *Result {
	page := *res
	page.rows = min(count, res.rows)
	res.values, res.rows = res.values[page.rows*res.rowWidth():], res.rows-page.rows
	return &page
}
