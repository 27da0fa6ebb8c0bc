package main

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/sorrel-db/sorrel/bench/internal/load"
	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
	"github.com/sorrel-db/sorrel/internal/pace"
)

func persistenceTrials(o options) []trial {
	n := o.scaled(5_000_000)
	hash, rest := workload.Huge(n), n/10
	setKey := func(s *workload.Step) {
		s.Do("SET", workload.Name(workload.KeyPrefix, scattered(s.Index, n)), s.Value(32))
	}
	setField := func(s *workload.Step) {
		s.Do("HSET", hash.Key(0), workload.Member(scattered(s.Index, n)), s.Value(16))
	}
	return []trial{
		snapshot("keys", setKey, n, workload.Strings(n)),
		snapshot("huge-hash", setField, n, workload.Hashes(hash), workload.Strings(rest)),
		restart("snapshot", n, workload.Strings(n), nil, func(ctx context.Context, server *process.Server) error {
			return backgroundSave(ctx, server, func() error { return nil })
		}),
		restart("append-only-file", n, workload.StringsBySet(n), appendOnlyFlags("everysec"),
			func(context.Context, *process.Server) error { return nil }),
	}
}

// backgroundSave runs BGSAVE to its end, calling sample every so often.
func backgroundSave(ctx context.Context, server *process.Server, sample func() error) error {
	if _, err := server.Do("BGSAVE"); err != nil {
		return err
	}
	return await(ctx, "BGSAVE", func() (bool, error) {
		if err := sample(); err != nil {
			return false, err
		}
		info, err := server.Do("INFO", "persistence")
		if err != nil || strings.Contains(info, "rdb_bgsave_in_progress:1") {
			return false, err
		}
		if !strings.Contains(info, "rdb_last_bgsave_status:ok") {
			return false, errors.New("BGSAVE did not succeed")
		}
		return true, nil
	})
}

// snapshot saves twice under writes that cover all of the data: once for memory
// and once for latency, because reading a process's PSS can stall it.
func snapshot(name string, write func(*workload.Step), writes int, data ...workload.Dataset) trial {
	pool := sync.OnceValue(func() *workload.Pool { return workload.EncodeSteps(write, writes) })
	return trial{id: "persistence/bgsave-" + name,
		metrics: append(latencyMetrics(), metric{name: "MB added"}, metric{name: "% added"}),
		measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
			for _, d := range data {
				if err := server.Load(d); err != nil {
					return nil, err
				}
			}
			writers, err := dialWriters(server, pool())
			if err != nil {
				return nil, err
			}
			defer writers.Close()
			before, peak, err := snapshotMemory(ctx, server, writers)
			if err != nil {
				return nil, err
			}
			values, err := probeDuring(ctx, server, writers, func() error {
				return backgroundSave(ctx, server, func() error { return nil })
			})
			return append(values, (peak-before)/megabyte, 100*(peak/before-1)), err
		}}
}

func snapshotMemory(ctx context.Context, server *process.Server, writers *load.Driver) (before, peak float64, err error) {
	// What the writers alone add is not the snapshot's doing.
	if _, err := writers.Run(writeDepth, load.For(settleTime)); err != nil {
		return 0, 0, err
	}
	if before, err = server.PSS(); err != nil {
		return 0, 0, err
	}
	peak = before
	done, wait := inBackground(func() error {
		return backgroundSave(ctx, server, func() error {
			size, err := server.PSS()
			peak = max(peak, size)
			return errors.Join(err, pace.Sleep(ctx, settleTime/10)) // leaves the core to the writers
		})
	})
	_, err = writers.Run(writeDepth, done)
	err = errors.Join(err, wait())
	return before, peak, err
}

// restart gives the restarted server every core, since no load needs one.
func restart(source string, keys int, data workload.Dataset, flags []string, save func(context.Context, *process.Server) error) trial {
	return trial{id: "persistence/restart-from-" + source, flags: flags, metrics: []metric{{name: "seconds"}},
		measure: func(ctx context.Context, b *bench, server *process.Server) ([]float64, error) {
			if err := server.Load(data); err != nil {
				return nil, err
			}
			if err := save(ctx, server); err != nil {
				return nil, err
			}
			took, err := server.Restart(ctx, b.cores)
			if err != nil {
				return nil, err
			}
			return []float64{took.Seconds()}, server.Expect(keys, "DBSIZE")
		}}
}
