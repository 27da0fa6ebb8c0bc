package main

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/load"
	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/report"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

const (
	roundTime = 100 * time.Millisecond
	// limitShare of the limit server's rate meets any target.
	limitShare = 0.9
	// limitLane follows the lanes of the real servers.
	limitLane = servers
)

// lane is a server in a race and the driver that loads it.
type lane struct {
	server int // its number
	child  *process.Child
	driver *load.Driver
}

// outcome is how one lane did.
type outcome struct {
	rates           []float64 // commands per second, by round
	nanosPerCommand float64
	bytesPerCommand float64
}

// runWorkload races the servers at each depth, and returns how many depths it recorded.
func (b *bench) runWorkload(ctx context.Context, f *field, w workload.Workload) (int, error) {
	var lanes []lane
	defer func() {
		for _, l := range lanes {
			l.driver.Close()
		}
	}()
	pool := workload.Encode(w.Step)
	for i, server := range f.servers {
		if i == sorrel+1 && w.Peers != nil {
			pool = workload.Encode(w.Peers.Step)
		}
		if server == nil {
			continue
		}
		driver, err := b.dial(server, pool, w)
		if err != nil {
			return 0, blame(i, err)
		}
		lanes = append(lanes, lane{i, server.Child, driver})
	}
	limit, err := b.startLimit(ctx, pool, w, lanes[redis].driver)
	if err != nil {
		return 0, blame(limitLane, err)
	}
	defer limit.child.Kill()
	lanes = append(lanes, limit)
	runtime.GC() // so that no collection starts during a round
	for i, depth := range w.Depths {
		outcomes, err := race(lanes, depth, schedule{b.rounds, roundTime})
		if err != nil {
			return i, err
		}
		row := speedRow(w, depth, outcomes)
		if w.Replicated {
			if row.Note, err = f.checkReplicas(ctx); err != nil {
				return i, err
			}
		}
		b.record(speedColumns(), row)
	}
	if b.profile != "" {
		err = saveProfile(ctx, b.profile, f.profilePort, lanes[sorrel].driver, w.Depths[0])
	}
	return len(w.Depths), err
}

func (b *bench) dial(server *process.Server, pool *workload.Pool, w workload.Workload) (_ *load.Driver, err error) {
	o := load.Options{Port: server.Port, Connections: workload.Connections,
		Subscribers: w.Subscribers, Greeting: w.Greeting, Subscription: w.Subscription, SharesCore: w.Replicated}
	if w.TLS {
		if o.Port, o.TLS, err = b.serveTLS(server); err != nil {
			return nil, err
		}
	}
	return load.Dial(pool, o)
}

// schedule is the turns of each lane in a race, which half a turn of warming up precedes.
type schedule struct {
	rounds int
	turn   time.Duration
}

// race gives each lane a turn in every round, in an order that rotates. CPU time
// is taken over the whole race, so work that a server puts off until after its
// turn still counts.
func race(lanes []lane, depth int, s schedule) ([]outcome, error) {
	for _, l := range lanes {
		if _, err := l.driver.Run(depth, load.For(s.turn/2)); err != nil {
			return nil, blame(l.server, err)
		}
	}
	totals, cpu := make([]load.Totals, len(lanes)), make([]time.Duration, len(lanes))
	for i, l := range lanes {
		var err error
		if cpu[i], err = l.child.CPU(); err != nil {
			return nil, blame(l.server, err)
		}
		totals[i] = l.driver.Totals
	}
	outcomes := make([]outcome, limitLane+1)
	for round := range s.rounds {
		for turn := range lanes {
			l := lanes[(round+turn)%len(lanes)]
			rate, err := l.driver.Run(depth, load.For(s.turn))
			if err != nil {
				return nil, blame(l.server, err)
			}
			outcomes[l.server].rates = append(outcomes[l.server].rates, rate)
		}
	}
	for i, l := range lanes {
		now, err := l.child.CPU()
		if err != nil {
			return nil, blame(l.server, err)
		}
		commands := float64(l.driver.Replies - totals[i].Replies)
		outcomes[l.server].nanosPerCommand = float64(now-cpu[i]) / commands
		outcomes[l.server].bytesPerCommand = float64(l.driver.Bytes-totals[i].Bytes) / commands
	}
	return outcomes, nil
}

func speedColumns() []string {
	return []string{"Of limit", "Sorrel k/s", "Redis k/s", "Valkey k/s", "Limit k/s",
		"Sorrel ns", "Redis ns", "Valkey ns", "Limit ns"}
}

func speedRow(w workload.Workload, depth int, outcomes []outcome) report.Row {
	own := outcomes[sorrel]
	share := report.Ratio(own.rates, outcomes[limitLane].rates)
	row := report.Row{
		Name: w.ID(depth), Set: summarySet(w, depth),
		Ratio:   report.Ratio(own.rates, outcomes[redis].rates, outcomes[valkey].rates),
		AtLimit: share >= limitShare,
		Cells:   []string{fmt.Sprintf("%.0f%%", 100*share)},
	}
	row.Cells = append(row.Cells, speedCells(outcomes)...)
	if row.Note = suspicion(outcomes); row.Note == "" && w.Subscribers > 0 {
		row.Note = figure(report.Median(own.rates)*float64(w.Subscribers)/1000) + " k deliveries/s"
	}
	return row
}

// speedCells returns the rates and then the CPU times.
func speedCells(outcomes []outcome) []string {
	cells := slices.Repeat([]string{absent}, 2*len(outcomes))
	for i, o := range outcomes {
		if o.rates != nil {
			cells[i], cells[len(outcomes)+i] = figure(report.Median(o.rates)/1000), figure(o.nanosPerCommand)
		}
	}
	return cells
}

// suspicion compares the size of the replies. They are only counted, so that is the
// one sign of a server that is fast because it has lost the data.
func suspicion(outcomes []outcome) string {
	if size := outcomes[sorrel].bytesPerCommand / outcomes[redis].bytesPerCommand; math.Abs(size-1) > 0.25 {
		return fmt.Sprintf("**suspect**: replies are %.2f times the size of Redis's", size)
	}
	return ""
}

// figure formats a measurement with about three significant digits or more.
func figure(x float64) string {
	switch size := math.Abs(x); {
	case size >= 100:
		return fmt.Sprintf("%.0f", x)
	case size >= 10:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.2f", x)
}
