package report

import (
	"errors"
	"strings"
	"testing"
)

func TestRatioIsToTheBetterRivalRoundByRound(t *testing.T) {
	// The machine is ten times slower in the second round, and the third has an outlier.
	rates := []float64{200, 20, 200}
	if got := Ratio(rates, []float64{50, 5, 900}, []float64{100, 10, 100}); got != 2 {
		t.Errorf("Ratio = %v, want 2", got)
	}
}

func TestTableSumsUpWhatWasMeasured(t *testing.T) {
	table := Table{Title: "t", Columns: []string{"x"}, Rows: []Row{
		{Name: "a", Set: "all", Ratio: 1, AtLimit: true},
		{Name: "b", Set: "all", Ratio: 4},
		{Name: "c", Set: "all", Failure: errors.New("ERR `a|b`\nc")},
	}}
	for _, want := range []string{
		"| a | 1.00 |  | at the limit |\n",
		"| c |  |  | refused: `ERR 'a\\|b' c` |\n",
		"- all: 2 of 3 measured, geometric mean **2.00**, minimum **1.00** (a), minimum short of the limit **4.00** (b)\n",
	} {
		if got := table.String(); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
