package main

import (
	"context"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	megabyte   = 1e6
	settleTime = time.Second
	shrinkTime = 10 * time.Second
)

func memoryTrials(o options) []trial {
	const core, other = "seven data sets", "stream and list"
	keys, profiles, elements := o.scaled(1_500_000), o.scaled(200_000), o.scaled(1_000_000)
	huge := workload.Huge(elements)
	return []trial{
		footprint("counters", core, keys, workload.Counters(keys)),
		footprint("strings", core, keys, workload.StringsBySet(keys)),
		footprint("strings-with-ttl", core, keys, workload.StringsBySet(keys, "EX", "3600")),
		footprint("small-hashes", core, profiles, workload.Profiles(profiles)),
		footprint("huge-hash", core, elements, workload.Hashes(huge)),
		footprint("huge-set", core, elements, workload.Sets(huge)),
		footprint("huge-sorted-set", core, elements, workload.SortedSets(huge)),
		footprint("huge-stream", other, elements, workload.Streams(huge)),
		footprint("huge-list", other, elements, workload.Lists(huge)),
		emptyServer(),
		idleConnections(o.scaled(10_000)),
		shrinking(keys),
	}
}

func settledRSS(ctx context.Context, server *process.Server, settle time.Duration) (float64, error) {
	if err := pace.Sleep(ctx, settle); err != nil {
		return 0, err
	}
	return server.RSS()
}

// growth returns the resident size before a change, and after it has settled.
func growth(ctx context.Context, server *process.Server, settle time.Duration, change func() error) (before, after float64, err error) {
	if before, err = settledRSS(ctx, server, settleTime/4); err != nil {
		return 0, 0, err
	}
	if err := change(); err != nil {
		return 0, 0, err
	}
	after, err = settledRSS(ctx, server, settle)
	return before, after, err
}

func footprint(name, set string, items int, data workload.Dataset) trial {
	return trial{id: "memory/" + name, untimed: true, metrics: []metric{{name: "bytes per item", set: set}},
		measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
			before, after, err := growth(ctx, server, settleTime, func() error { return server.Load(data) })
			return []float64{(after - before) / float64(items)}, err
		}}
}

func emptyServer() trial {
	return trial{id: "memory/empty", untimed: true, metrics: []metric{{name: "MB"}},
		measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
			size, err := settledRSS(ctx, server, settleTime)
			return []float64{size / megabyte}, err
		}}
}

// idleConnections is not untimed, so that this process holds the connections of
// only one server at a time.
func idleConnections(n int) trial {
	return trial{id: "memory/idle-connections", metrics: []metric{{name: "MB added"}},
		flags: []string{"--maxclients", strconv.Itoa(n + 100)},
		measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
			var clients []wire.Client
			defer func() {
				for _, client := range clients {
					_ = client.SetLinger(0) // leaves no port waiting
					_ = client.Close()
				}
			}()
			// Redis trims a connection's buffers after two idle seconds.
			before, after, err := growth(ctx, server, 4*settleTime, func() error {
				for i := range n {
					client, err := wire.Dial(server.Port)
					if err != nil {
						return err
					}
					clients = append(clients, client)
					if _, err := client.Do("GET", workload.Name(workload.KeyPrefix, i)); err != nil {
						return err
					}
				}
				return nil
			})
			return []float64{(after - before) / megabyte}, err
		}}
}

func shrinking(keys int) trial {
	deletions := workload.Dataset{Steps: keys, Fill: func(s *workload.Step) {
		if s.Pick(10) > 0 {
			s.Do("DEL", workload.Name(workload.KeyPrefix, scattered(s.Index, keys)))
		}
	}}
	return trial{id: "memory/delete-90-percent", untimed: true,
		metrics: []metric{{name: "MB after 10 s"}, {name: "% fall", noRatio: true}},
		measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
			if err := server.Load(workload.StringsBySet(keys)); err != nil {
				return nil, err
			}
			if err := pace.Sleep(ctx, settleTime); err != nil {
				return nil, err
			}
			before, after, err := growth(ctx, server, shrinkTime, func() error { return server.Load(deletions) })
			return []float64{after / megabyte, 100 * (1 - after/before)}, err
		}}
}

// scattered visits every number below n once, far from in order, as i counts up to n.
func scattered(i, n int) int {
	const prime = 2_654_435_761
	return int(uint64(i) * prime % uint64(n))
}
