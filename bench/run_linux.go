package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/report"
)

// The servers, in the order of every array of them.
const (
	sorrel = iota
	redis
	valkey
	servers
)

func serverName(server int) string { return [...]string{"Sorrel", "Redis", "Valkey", "limit"}[server] }

// refusal is a failure of Sorrel, which is a result. Any other ends the run.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// blame attributes an error, if there is one, to a server.
func blame(server int, err error) error {
	switch {
	case err == nil:
		return nil
	case server == sorrel:
		return refusal{err}
	}
	return fmt.Errorf("%s: %w", serverName(server), err)
}

// bench is one run.
type bench struct {
	options
	dir      string
	binaries [servers]string
	cores    []int // all that may be used: the load runs on the first and a pinned server on the last
	tables   map[string]*report.Table
}

func run(args []string) (err error) {
	if slices.Equal(args, []string{limitArgument}) {
		return serveLimit()
	}
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	stages, trials := planStages(o), planTrials(o)
	sweeps, err := planSweeps(o)
	if err != nil {
		return err
	}
	if proceed, err := checkPlan(o, stages, sweeps, trials); !proceed {
		return err
	}
	// Ending the context kills the servers, which makes whatever waits for one
	// fail and return through its clean-up. A closed output must not skip that.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	b := &bench{options: o, tables: map[string]*report.Table{}}
	if b.dir, err = os.MkdirTemp("", "sorrel-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	err = b.prepare(ctx)
	for i := 0; err == nil && i < len(stages); i++ {
		err = b.runStage(ctx, stages[i])
	}
	for i := 0; err == nil && i < len(sweeps); i++ {
		err = b.runSweep(ctx, sweeps[i])
	}
	for i := 0; err == nil && i < len(trials); i++ {
		err = b.runTrial(ctx, trials[i])
	}
	for _, group := range allGroups() {
		if table := b.tables[group]; table != nil {
			fmt.Print(table)
		}
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// checkPlan rejects a selection that cannot run, and serves -list.
func checkPlan(o options, stages []stage, sweeps []sweep, trials []trial) (proceed bool, err error) {
	var ids []string
	for _, w := range slices.Concat(stages...) {
		for _, depth := range w.Depths {
			ids = append(ids, w.ID(depth))
		}
	}
	for _, s := range sweeps {
		for _, c := range s.cases {
			ids = append(ids, s.id(c))
		}
	}
	for _, t := range trials {
		ids = append(ids, t.id)
	}
	switch {
	case len(ids) == 0:
		return false, errors.New("no workload is selected; -list shows their names")
	case o.list:
		fmt.Println(strings.Join(ids, "\n"))
		return false, nil
	case o.profile != "" && (len(ids) > 1 || len(trials) > 0):
		return false, fmt.Errorf("-profile needs -run to select one speed workload, not:\n%s", strings.Join(ids, "\n"))
	}
	return true, nil
}

// prepare finds the programs and takes the load's core.
func (b *bench) prepare(ctx context.Context) (err error) {
	if b.cores, err = process.Cores(); err != nil {
		return err
	}
	if len(b.cores) < 2 {
		return errors.New("two cores are needed: one for the server and one for the load")
	}
	if _, err := exec.LookPath("taskset"); err != nil {
		return fmt.Errorf("install util-linux: %w", err)
	}
	if b.binaries[redis], err = process.Peer(ctx, b.peers, "redis", "8.8.0"); err != nil {
		return err
	}
	if b.binaries[valkey], err = process.Peer(ctx, b.peers, "valkey", "9.1.0"); err != nil {
		return err
	}
	if b.sorrel == "" {
		b.sorrel, err = process.Build(ctx, b.dir)
	} else {
		b.sorrel, err = exec.LookPath(b.sorrel)
	}
	if err != nil {
		return err
	}
	if b.binaries[sorrel], err = filepath.Abs(b.sorrel); err != nil {
		return err
	}
	// Other goroutines need a processor while the load generator spins.
	runtime.GOMAXPROCS(4)
	return process.PinSelf(b.cores[0])
}

func (b *bench) serverCore() []int { return b.cores[len(b.cores)-1:] }

func (b *bench) start(ctx context.Context, server int, cores []int, flags []string) (*process.Server, error) {
	return process.Start(ctx, b.dir, process.Spec{Binary: b.binaries[server], Cores: cores, Flags: flags})
}

// record adds a row to its group's table and shows it as progress.
func (b *bench) record(columns []string, row report.Row) {
	group := groupOf(row.Name)
	if b.tables[group] == nil {
		b.tables[group] = &report.Table{Title: group, Columns: columns}
	}
	b.tables[group].Rows = append(b.tables[group].Rows, row)
	fmt.Fprint(os.Stderr, row.Line(len(columns)))
}

// appendOnlyFlags turn the append-only file on. It is never rewritten, because
// one server's rewrite would take the shared core during another's round.
func appendOnlyFlags(fsync string) []string {
	return []string{"--appendonly", "yes", "--appendfsync", fsync, "--auto-aof-rewrite-percentage", "0"}
}
