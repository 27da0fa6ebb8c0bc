package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/report"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/internal/pace"
)

// trial is a measurement that each server takes by itself, in a fresh process.
type trial struct {
	id      string
	metrics []metric
	flags   []string
	// module is one that Redis loads.
	module string
	// needs is a command that Valkey may lack, in which case it sits the trial out.
	needs string
	// untimed trials run on all servers at once, with every core.
	untimed bool
	// measure returns one value for each metric.
	measure func(ctx context.Context, b *bench, server *process.Server) ([]float64, error)
}

// metric is a figure of which less is better, unless it has no ratio.
type metric struct {
	name    string
	set     string
	noRatio bool
}

func planTrials(o options) []trial {
	all := slices.Concat(vectorTrials(o), searchTrials(o), memoryTrials(o), evictionTrials(o), latencyTrials(o), persistenceTrials(o), []trial{fullSync(o.scaled(5_000_000))})
	return slices.DeleteFunc(all, func(t trial) bool { return !o.selects(t.id) })
}

func (b *bench) runTrial(ctx context.Context, t trial) error {
	var values [servers][]float64
	var errs [servers]error
	var running sync.WaitGroup
	for i := range servers {
		running.Go(func() { values[i], errs[i] = b.measure(ctx, t, i) })
		if !t.untimed {
			running.Wait()
		}
	}
	running.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, peer := range []int{redis, valkey} {
		if errs[peer] != nil && !ranOutOfMemory(errs[peer]) {
			return fmt.Errorf("%s: %w", t.id, blame(peer, errs[peer]))
		}
	}
	for i, m := range t.metrics {
		row := report.Row{Name: t.id + ": " + m.name, Set: m.set, Failure: errs[sorrel], Cells: []string{"", absent, absent}}
		var peers []float64
		for _, peer := range []int{redis, valkey} {
			if errs[peer] != nil {
				row.Cells[peer] = "OOM"
			} else if values[peer] != nil {
				row.Cells[peer], peers = figure(values[peer][i]), append(peers, values[peer][i])
			}
		}
		if errs[sorrel] == nil {
			own := values[sorrel][i]
			row.Cells[sorrel] = figure(own)
			if !m.noRatio && own > 0 && peers != nil {
				row.Ratio = slices.Min(peers) / own
			}
		}
		b.record([]string{"Sorrel", "Redis", "Valkey"}, row)
	}
	return nil
}

// ranOutOfMemory reports whether a server has refused a write, as a peer may even though it evicts.
func ranOutOfMemory(err error) bool {
	reply, ok := errors.AsType[wire.ReplyError](err)
	return ok && strings.HasPrefix(string(reply), "OOM ")
}

func (b *bench) measure(ctx context.Context, t trial, which int) ([]float64, error) {
	cores := b.serverCore()
	if t.untimed {
		cores = b.cores
	}
	if t.module != "" && which == redis {
		t.flags = slices.Concat(t.flags, []string{"--loadmodule", t.module})
	}
	server, err := b.start(ctx, which, cores, t.flags)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	if out, err := sitsOut(which, server, t.needs); out || err != nil {
		return nil, err
	}
	values, err := t.measure(ctx, b, server)
	return values, server.Explain(err)
}

// absent fills the cells of a peer that sits out.
const absent = "n/a"

// sitsOut reports whether a server is excused for lack of a command. Redis never is, since its
// commands are the ones that Sorrel must have.
func sitsOut(which int, server *process.Server, needs string) (bool, error) {
	if which != valkey || needs == "" {
		return false, nil
	}
	listed, err := server.Do("COMMAND", "LIST", "FILTERBY", "PATTERN", needs)
	return listed == "*0", err
}

// inBackground starts a task. done reports whether it has ended, cheaply enough
// for the load generator's loop, and wait returns its error.
func inBackground(task func() error) (done func() bool, wait func() error) {
	result := make(chan error, 1)
	go func() { result <- task() }()
	return func() bool { return len(result) > 0 }, func() error { return <-result }
}

// await asks a condition every so often until it holds.
func await(ctx context.Context, what string, holds func() (bool, error)) error {
	const patience = 5 * time.Minute
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if ok, err := holds(); ok || err != nil {
			return err
		}
		if err := pace.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s did not end in %v", what, patience)
}
