package main

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/load"
	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
	"github.com/sorrel-db/sorrel/internal/pace"
)

// writeDepth is the pipeline of the writers behind a probe.
const writeDepth = 16

func latencyMetrics() []metric {
	return []metric{{name: "worst ms", set: "worst latency"}, {name: "p99.9 ms", set: "p99.9 latency"}}
}

func latencyTrials(o options) []trial {
	return []trial{growing(o.scaled(20_000_000)), expiring(o.scaled(1_000_000)), deleting(o.scaled(5_000_000))}
}

// probe returns the latencyMetrics of a client that reads random keys until done
// reports true. writers may be nil.
func probe(server *process.Server, writers *load.Driver, done func() bool) ([]float64, error) {
	reads := workload.EncodeSteps(func(s *workload.Step) { s.Do("GET", s.Key("probe:", 1_000_000)) }, 10_000)
	driver, err := load.Dial(reads, load.Options{Port: server.Port, Connections: 1})
	if err != nil {
		return nil, err
	}
	defer driver.Close()
	latency, err := driver.Probe(writers, writeDepth, done)
	return []float64{1000 * latency.Worst.Seconds(), 1000 * latency.P999.Seconds()}, err
}

// probeDuring probes from shortly before an event until it has ended.
func probeDuring(ctx context.Context, server *process.Server, writers *load.Driver, event func() error) ([]float64, error) {
	runtime.GC() // so that this process adds no pause of its own
	done, wait := inBackground(func() error {
		if err := pace.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
		return event()
	})
	values, err := probe(server, writers, done)
	return values, errors.Join(err, wait())
}

func dialWriters(server *process.Server, pool *workload.Pool) (*load.Driver, error) {
	return load.Dial(pool, load.Options{Port: server.Port, Connections: workload.Connections})
}

func growing(keys int) trial {
	return trial{id: "latency/grow-keyspace", metrics: latencyMetrics(),
		measure: func(_ context.Context, _ *bench, server *process.Server) ([]float64, error) {
			writers, err := dialWriters(server, workload.EncodeSteps(func(s *workload.Step) {
				s.Do("SET", "key:"+s.Serial(), s.Value(16))
			}, 100_000))
			if err != nil {
				return nil, err
			}
			defer writers.Close()
			runtime.GC()
			values, err := probe(server, writers, func() bool { return writers.Replies >= keys })
			if err != nil {
				return nil, err
			}
			return values, server.Expect(writers.Replies, "DBSIZE")
		}}
}

func expiring(keys int) trial {
	return trial{id: "latency/expire-at-once", metrics: latencyMetrics(),
		measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
			// A first pass shows how far off the common deadline has to be.
			start := time.Now()
			if err := server.Load(workload.StringsBySet(keys, "EX", "3600")); err != nil {
				return nil, err
			}
			deadline := time.Now().Add(2*time.Since(start) + time.Second)
			if err := server.Load(workload.StringsBySet(keys, "PXAT", strconv.FormatInt(deadline.UnixMilli(), 10))); err != nil {
				return nil, err
			}
			lead := time.Until(deadline) - 200*time.Millisecond
			if lead < 0 {
				return nil, errors.New("the deadline came before all keys had it; is the machine busy?")
			}
			if err := pace.Sleep(ctx, lead); err != nil {
				return nil, err
			}
			return probeDuring(ctx, server, nil, func() error {
				return await(ctx, "expiry", func() (bool, error) {
					size, err := server.Do("DBSIZE")
					return size == "0", err
				})
			})
		}}
}

func deleting(members int) trial {
	set := workload.Huge(members)
	return trial{id: "latency/delete-huge-set", metrics: latencyMetrics(),
		measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
			if err := server.Load(workload.Sets(set)); err != nil {
				return nil, err
			}
			return probeDuring(ctx, server, nil, func() error {
				if err := server.Expect(1, "DEL", set.Key(0)); err != nil {
					return err
				}
				return pace.Sleep(ctx, 3*time.Second) // A server may free the members after its reply.
			})
		}}
}
