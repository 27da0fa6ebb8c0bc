package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/report"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

// stage is the workloads that share one set of freshly started and loaded servers.
type stage []workload.Workload

func planStages(o options) []stage {
	var stages []stage
	for _, w := range workload.All() {
		w.Depths = slices.DeleteFunc(slices.Clone(w.Depths), func(depth int) bool { return !o.selects(w.ID(depth)) })
		if len(w.Depths) == 0 {
			continue
		}
		i := slices.IndexFunc(stages, func(s stage) bool {
			return s[0].Data.Name == w.Data.Name && s[0].Fsync == w.Fsync && s[0].Cluster == w.Cluster && s[0].Replicated == w.Replicated &&
				s[0].InSync == w.InSync && s[0].Grouped == w.Grouped
		})
		if i < 0 {
			i, stages = len(stages), append(stages, nil)
		}
		stages[i] = append(stages[i], w)
	}
	return stages
}

// field is the servers of a stage. One that sits out is nil.
type field struct {
	servers     []*process.Server
	replicas    []*process.Server // of the servers, if they have any
	profilePort int
	// groupInfo is INFO group from when the replica of Sorrel came into sync, or empty.
	groupInfo string
}

func (f *field) close() {
	for _, server := range slices.Concat(f.servers, f.replicas) {
		if server != nil {
			server.Close()
		}
	}
	f.servers, f.replicas, f.groupInfo = nil, nil, ""
}

// setUp starts and loads the servers, Sorrel first so that a refusal costs no time.
func (b *bench) setUp(ctx context.Context, f *field, w workload.Workload) (err error) {
	for i := range servers {
		var flags []string
		if w.Fsync != "" {
			flags = appendOnlyFlags(w.Fsync)
		}
		if i == sorrel {
			var profiling []string
			if profiling, f.profilePort, err = b.profileFlags(); err != nil {
				return err
			}
			flags = append(flags, profiling...)
		}
		start, inSync := b.start, w.InSync && i == sorrel
		if w.Cluster || inSync {
			start = b.startNode
		}
		grouped := w.Grouped && i == sorrel
		if grouped {
			start = func(ctx context.Context, _ int, cores []int, flags []string) (*process.Server, error) {
				return b.startGroup(ctx, f, cores, flags)
			}
		}
		server, err := start(ctx, i, b.serverCore(), flags)
		out := false
		if err == nil {
			f.servers = append(f.servers, server)
			out, err = sitsOut(i, server, w.Needs)
		}
		if out {
			server.Close()
			f.servers[i] = nil
		} else if err == nil {
			err = server.Explain(server.Load(w.Data))
			w = w.ForPeers()
		}
		if err == nil && inSync {
			err = b.addInSyncReplica(ctx, f, server)
		} else if err == nil && w.Replicated && !grouped {
			err = b.addReplica(ctx, f, i)
		}
		if err != nil {
			f.close()
			return blame(i, err)
		}
	}
	return nil
}

func (b *bench) runStage(ctx context.Context, s stage) error {
	var f field
	defer f.close()
	for _, w := range s {
		var err error
		if f.servers == nil {
			err = b.setUp(ctx, &f, w)
		}
		finished := 0
		if err == nil {
			finished, err = b.runWorkload(ctx, &f, w)
		}
		if err == nil {
			continue
		}
		if ctx.Err() != nil || !errors.As(err, new(refusal)) {
			return fmt.Errorf("%s: %w", w.ID(w.Depths[0]), err)
		}
		if f.servers != nil && !errors.As(err, new(wire.ReplyError)) {
			err = f.servers[sorrel].Explain(err)
			f.close() // Sorrel is dead or hung, so the next workload starts afresh.
		}
		for _, depth := range w.Depths[finished:] {
			b.record(speedColumns(), report.Row{Name: w.ID(depth), Set: summarySet(w, depth), Failure: err})
		}
	}
	return nil
}

// summarySet separates the durable workloads, whose targets differ.
func summarySet(w workload.Workload, depth int) string {
	switch {
	case w.Fsync == "":
		return w.Group
	case depth == 1:
		return w.Fsync + ", unpipelined"
	}
	return w.Fsync + ", pipelined"
}
