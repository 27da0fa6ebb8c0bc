package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

const (
	wantedRecall              = 0.95
	judgedQueries, timedCount = 200, 5000
	leastEffort, mostEffort   = 10, 1000
)

func vectorTrials(o options) (all []trial) {
	for _, quantisation := range []string{"Q8", "NOQUANT"} {
		for _, dim := range []int{128, 768} {
			all = append(all, trial{
				id: fmt.Sprintf("vectors/%s-%d", strings.ToLower(quantisation), dim), needs: "VSIM",
				metrics: []metric{{name: "µs per VADD", set: "VADD"}, {name: "µs per VSIM", set: "VSIM"},
					{name: "EF", noRatio: true}, {name: "recall, %", noRatio: true}},
				measure: func(_ context.Context, _ *bench, server *process.Server) ([]float64, error) {
					return measureVectors(server, workload.NewCloud(o.scaled(100_000), dim), quantisation)
				},
			})
		}
	}
	return all
}

func measureVectors(server *process.Server, cloud workload.Cloud, quantisation string) ([]float64, error) {
	adding, err := microsPerStep(server, cloud.Set(quantisation))
	if err != nil {
		return nil, err
	}
	effort, recall, err := leastSufficientEffort(server, cloud)
	if err != nil {
		return nil, err
	}
	searching, err := microsPerStep(server, workload.Dataset{Steps: timedCount, Fill: func(s *workload.Step) {
		s.Do(cloud.Search(s.Index, "EF", strconv.Itoa(effort))...)
	}})
	return []float64{adding, searching, float64(effort), 100 * recall}, err
}

// microsPerStep returns the server's CPU time for each step of a data set.
func microsPerStep(server *process.Server, data workload.Dataset) (float64, error) {
	before, err := server.CPU()
	if err == nil {
		err = server.Load(data)
	}
	after, cpuErr := server.CPU()
	return float64((after - before).Microseconds()) / float64(data.Steps), errors.Join(err, cpuErr)
}

// leastSufficientEffort finds the EF at which a server has the wanted share of what its own exact
// scan finds.
func leastSufficientEffort(server *process.Server, cloud workload.Cloud) (effort int, recall float64, err error) {
	answers := func(options ...string) (all [judgedQueries][]string) {
		for i := 0; i < len(all) && err == nil; i++ {
			var reply string
			reply, err = server.Do(cloud.Search(i, options...)...)
			all[i] = slices.DeleteFunc(strings.Fields(reply), func(line string) bool { return line[0] == '*' || line[0] == '$' })
		}
		return all
	}
	truth := answers("TRUTH")
	recallAt := func(effort int) float64 {
		found, wanted := 0, 0
		for i, names := range answers("EF", strconv.Itoa(effort)) {
			found += len(slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(truth[i], name) }))
			wanted += len(truth[i])
		}
		return float64(found) / float64(wanted)
	}
	effort = leastEffort + sort.Search(mostEffort-leastEffort, func(i int) bool { return recallAt(leastEffort+i) >= wantedRecall })
	if recall = recallAt(effort); err == nil && recall < wantedRecall {
		err = fmt.Errorf("recall is only %.3f at EF %d", recall, effort)
	}
	return effort, recall, err
}
