package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/cases"
	"github.com/sorrel-db/sorrel/bench/internal/load"
	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/report"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

// There are hundreds of cases, so each gets a small pool and a few short rounds.
const (
	casePoolCommands = 50_000
	casePoolBytes    = 4 << 20
	caseConnections  = 4
	caseInFlight     = 1024
	caseRoundTime    = 15 * time.Millisecond
	// caseRoundShare is how many of -rounds make one round of a case.
	caseRoundShare = 5
)

// A sweep is the selected cases of a section at one size, which share their servers.
type sweep struct {
	group   string
	section *cases.Section
	shape   workload.Shape
	cases   []cases.Case
}

func (s sweep) id(c cases.Case) string { return s.group + "/" + c.Name + "/" + s.shape.Name }

func planSweeps(o options) (sweeps []sweep, err error) {
	catalog, err := cases.Load()
	if err != nil {
		return nil, err
	}
	for _, section := range catalog.Sections {
		small, large := section.Small(), section.Large(o.scale)
		for _, s := range []sweep{{"commands", section, small, nil}, {"commands", section, large, nil}, {"growth", section, large, nil}} {
			s.cases = slices.DeleteFunc(slices.Clone(section.Cases), func(c cases.Case) bool {
				return c.SmallOnly && s.shape != small || !o.selects(s.id(c))
			})
			if len(s.cases) > 0 {
				sweeps = append(sweeps, s)
			}
		}
	}
	return sweeps, nil
}

// An entrant is a server and the shape of its data. One that sits out has no server.
type entrant struct {
	kind        int
	shape       workload.Shape
	server      *process.Server
	profilePort int
}

// excused reports whether an error only shows that a peer lacks a command or, in Valkey's case, an option.
func (e entrant) excused(err error) bool {
	var reply wire.ReplyError
	return errors.As(err, &reply) && (e.kind == valkey || e.kind == redis && strings.HasPrefix(string(reply), "ERR unknown command"))
}

// enter starts and loads the server. Redis gets no module but the section's, since
// some of them watch every write.
func (b *bench) enter(ctx context.Context, e *entrant, section *cases.Section) (err error) {
	var flags []string
	if module := os.Getenv("SORREL_" + section.Module + "_MODULE"); module != "" && e.kind == redis {
		flags = []string{"--loadmodule", module}
	}
	if e.kind == sorrel {
		if flags, e.profilePort, err = b.profileFlags(); err != nil {
			return err
		}
	}
	if e.server, err = b.start(ctx, e.kind, b.serverCore(), flags); err != nil {
		return err
	}
	for _, data := range section.Data(e.shape) {
		if err := e.server.Load(data); e.excused(err) {
			e.server.Close()
			e.server = nil
			return nil
		} else if err != nil {
			return e.server.Explain(err)
		}
	}
	return nil
}

func (b *bench) runSweep(ctx context.Context, s sweep) error {
	entrants := []entrant{{kind: sorrel, shape: s.shape}, {kind: redis, shape: s.shape}, {kind: valkey, shape: s.shape}}
	columns, judge := commandColumns(), commandRow
	if s.group == "growth" {
		entrants = []entrant{entrants[sorrel], {kind: sorrel, shape: s.section.Large(growthFactor * b.scale)}}
		columns, judge = growthColumns(), growthRow
	}
	defer func() {
		for _, e := range entrants {
			if e.server != nil {
				e.server.Close()
			}
		}
	}()
	for i := range entrants {
		if err := b.enter(ctx, &entrants[i], s.section); err != nil {
			return fmt.Errorf("loading %s into %s: %w", s.section.Name, serverName(entrants[i].kind), err)
		}
	}
	for _, c := range s.cases {
		outcomes, err := b.runCase(ctx, c, entrants)
		row := report.Row{Failure: err}
		if err == nil {
			row = judge(c, outcomes)
		} else if !errors.As(err, new(wire.ReplyError)) {
			return fmt.Errorf("%s: %w", s.id(c), entrants[sorrel].server.Explain(err))
		}
		row.Name, row.Set = s.id(c), s.shape.Name
		b.record(columns, row)
	}
	b.tables[s.group].SortByRatio()
	return nil
}

// chooseDepth returns the deepest pipeline that every server works off in a fraction of a round.
// That leaves little to the system calls where commands are quick, and ends rounds on time where they are slow.
func chooseDepth(lanes []lane, deepest int) (depth int, err error) {
	for depth = 1; depth < deepest; depth *= 4 {
		for _, l := range lanes {
			before, err := l.child.CPU()
			if err == nil {
				_, err = l.driver.Run(depth, load.For(0))
			}
			after, cpuErr := l.child.CPU()
			if err = cmp.Or(err, cpuErr); err != nil || after-before > caseRoundTime/8 {
				return depth, blame(l.server, err)
			}
		}
	}
	return depth, nil
}

// runCase returns the outcomes in the order of the entrants.
func (b *bench) runCase(ctx context.Context, c cases.Case, entrants []entrant) (_ []outcome, err error) {
	var lanes []lane
	defer func() {
		for _, l := range lanes {
			l.driver.Close()
		}
	}()
	connections := caseConnections
	if c.Ordered || c.Linear && entrants[0].shape.Name == "large" {
		connections = 1
	}
	var pool *workload.Pool
	for i, e := range entrants {
		if e.server == nil {
			continue
		}
		if pool == nil || e.shape != entrants[0].shape || c.Question(e.shape) != nil {
			if pool, err = encodeCase(c, e); err != nil {
				return nil, blame(e.kind, err)
			}
		}
		driver, err := load.Dial(pool, load.Options{Port: e.server.Port, Connections: connections})
		if err != nil {
			return nil, blame(e.kind, err)
		}
		if _, _, err = driver.Sample(); e.excused(err) {
			driver.Close()
			continue
		}
		if lanes = append(lanes, lane{i, e.server.Child, driver}); err != nil {
			return nil, blame(e.kind, err)
		}
	}
	depth, err := chooseDepth(lanes, caseInFlight/connections)
	if err != nil {
		return nil, err
	}
	outcomes, err := race(lanes, depth, schedule{(b.rounds + caseRoundShare - 1) / caseRoundShare, caseRoundTime})
	if err == nil && b.profile != "" {
		err = saveProfile(ctx, b.profile, entrants[0].profilePort, lanes[0].driver, depth)
	}
	return outcomes, err
}

func encodeCase(c cases.Case, e entrant) (*workload.Pool, error) {
	var reply []string
	if question := c.Question(e.shape); question != nil {
		client, err := wire.Dial(e.server.Port)
		if err != nil {
			return nil, err
		}
		defer func() { _ = client.Close() }()
		if reply, err = client.Strings(question...); err != nil {
			return nil, err
		}
	}
	return workload.EncodeWithin(c.Step(e.shape, reply), casePoolCommands, casePoolBytes), nil
}

func commandColumns() []string {
	return []string{"Sorrel k/s", "Redis k/s", "Valkey k/s", "Sorrel ns", "Redis ns", "Valkey ns"}
}

// commandRow compares CPU time, which rounds this short measure better than they do a rate.
func commandRow(_ cases.Case, outcomes []outcome) report.Row {
	row := report.Row{Cells: speedCells(outcomes[:servers])}
	for _, peer := range outcomes[redis:servers] {
		if ratio := peer.nanosPerCommand / outcomes[sorrel].nanosPerCommand; ratio > 0 && (row.Ratio == 0 || ratio < row.Ratio) {
			row.Ratio = ratio
		}
	}
	if outcomes[redis].rates != nil {
		row.Note = suspicion(outcomes)
	}
	return row
}
