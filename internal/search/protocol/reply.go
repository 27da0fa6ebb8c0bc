package protocol

import "github.com/sorrel-db/sorrel/internal/resp"

// WriteResults writes the reply of FT.SEARCH or FT.AGGREGATE. writeRow writes the parts of a row,
// each after its name in RESP3.
func WriteResults(w *resp.Writer, total, rows, parts int, warnings []string, writeRow func(i int)) {
	if !w.RESP3 {
		w.Array(1 + rows*parts)
		w.Count(total)
		for i := range rows {
			writeRow(i)
		}
		return
	}
	w.Map(5)
	w.Status("attributes")
	w.Array(0)
	w.Status("format")
	w.Status("STRING")
	w.Status("results")
	w.Array(rows)
	for i := range rows {
		w.Map(1 + parts)
		writeRow(i)
		w.Status("values")
		w.Array(0)
	}
	w.Status("total_results")
	w.Count(total)
	w.Status("warning")
	WriteWarnings(w, warnings)
}

// WriteWarnings writes a list of warnings.
func WriteWarnings(w *resp.Writer, warnings []string) {
	w.Array(len(warnings))
	for _, warning := range warnings {
		w.Status(warning)
	}
}
