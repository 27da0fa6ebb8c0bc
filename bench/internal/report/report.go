// Package report turns measurements into ratios and Markdown tables. In every
// ratio, more than 1 means that Sorrel is ahead. Only the bench command may use it.
package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Median returns the median of at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Ratio compares rates that were measured in alternating rounds: the median of
// the rounds' ratios to the best rival. That rival is chosen once, since the
// best of each round would turn noise into a lead. A rival that did not run is nil.
func Ratio(rates []float64, rivals ...[]float64) float64 {
	least := math.Inf(1)
	for _, rival := range rivals {
		if rival == nil {
			continue
		}
		ratios := make([]float64, len(rates))
		for i := range rates {
			ratios[i] = rates[i] / rival[i]
		}
		least = min(least, Median(ratios))
	}
	return least
}

// Row is one line of a table.
type Row struct {
	Name  string
	Cells []string
	// Ratio is left out when it is 0.
	Ratio float64
	// Set names the rows that are summed up together, or is empty for none.
	Set string
	// AtLimit marks a rate that has met its target whatever its ratio.
	AtLimit bool
	// Failure is why Sorrel has no result.
	Failure error
	Note    string
}

// Table is the result of one group.
type Table struct {
	Title   string
	Columns []string // the headings of Row.Cells
	Rows    []Row
}

// SortByRatio puts the failures first, then the worst ratios, and last the rows without one.
func (t *Table) SortByRatio() {
	rank := func(r Row) float64 {
		if r.Ratio == 0 && r.Failure == nil {
			return math.Inf(1)
		}
		return r.Ratio
	}
	slices.SortStableFunc(t.Rows, func(a, b Row) int { return cmp.Compare(rank(a), rank(b)) })
}

// Line returns the row as a line of a Markdown table with that many Cells.
func (r Row) Line(columns int) string {
	cells := make([]string, columns)
	copy(cells, r.Cells)
	ratio, notes := "", []string{r.Note}
	if r.Ratio > 0 {
		ratio = fmt.Sprintf("%.2f", r.Ratio)
	}
	if r.AtLimit {
		notes = append(notes, "at the limit")
	}
	if r.Failure != nil {
		notes = append(notes, "refused: `"+strings.ReplaceAll(r.Failure.Error(), "`", "'")+"`")
	}
	notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
	return line(slices.Concat([]string{r.Name, ratio}, cells, []string{strings.Join(notes, "; ")}))
}

func line(cells []string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`) + " ")
	}
	return b.String() + "|\n"
}

// String returns the table and its summaries in Markdown.
func (t *Table) String() string {
	var b strings.Builder
	b.WriteString("\n## " + t.Title + "\n\n")
	b.WriteString(line(slices.Concat([]string{"Workload", "Ratio"}, t.Columns, []string{"Notes"})))
	b.WriteString("|---|" + strings.Repeat("--:|", 1+len(t.Columns)) + "---|\n")
	var sets []string
	for _, row := range t.Rows {
		b.WriteString(row.Line(len(t.Columns)))
		if row.Set != "" && !slices.Contains(sets, row.Set) {
			sets = append(sets, row.Set)
		}
	}
	if len(sets) > 0 {
		b.WriteString("\n")
	}
	for _, set := range sets {
		b.WriteString("- " + set + ": " + t.summary(set) + "\n")
	}
	return b.String()
}

func (t *Table) summary(set string) string {
	var least, leastShort *Row
	total, measured, logs := 0, 0, 0.0
	for i := range t.Rows {
		row := &t.Rows[i]
		if row.Set != set {
			continue
		}
		if total++; row.Ratio <= 0 {
			continue
		}
		measured++
		logs += math.Log(row.Ratio)
		if least == nil || row.Ratio < least.Ratio {
			least = row
		}
		if !row.AtLimit && (leastShort == nil || row.Ratio < leastShort.Ratio) {
			leastShort = row
		}
	}
	text := fmt.Sprintf("%d of %d measured", measured, total)
	if least != nil {
		text += fmt.Sprintf(", geometric mean **%.2f**, minimum **%.2f** (%s)", math.Exp(logs/float64(measured)), least.Ratio, least.Name)
	}
	if leastShort != nil && leastShort != least {
		text += fmt.Sprintf(", minimum short of the limit **%.2f** (%s)", leastShort.Ratio, leastShort.Name)
	}
	return text
}
