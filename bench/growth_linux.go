package main

import (
	"github.com/sorrel-db/sorrel/bench/internal/cases"
	"github.com/sorrel-db/sorrel/bench/internal/report"
)

// The allowances leave room for a logarithm, and for data that no longer fits the caches.
const (
	growthFactor      = 10
	constantAllowance = 3
	linearAllowance   = constantAllowance * growthFactor
)

func growthColumns() []string { return []string{"Growth", "Allowed", "ns", "ns at 10x"} }

// growthRow has the allowed growth over the measured one as its ratio.
func growthRow(c cases.Case, outcomes []outcome) report.Row {
	usual, tenfold := outcomes[0].nanosPerCommand, outcomes[1].nanosPerCommand
	growth, allowed := tenfold/usual, float64(constantAllowance)
	if c.Linear {
		allowed = linearAllowance
	}
	row := report.Row{Ratio: allowed / growth, Cells: []string{figure(growth), figure(allowed), figure(usual), figure(tenfold)}}
	if growth > allowed {
		row.Note = "**grows too fast**"
	}
	return row
}
