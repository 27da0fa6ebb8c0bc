package clusteradmin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/remote"
)

const (
	// stepSlots change their owner together: a step is what an interruption can undo, and what the bar counts.
	stepSlots = 512
	// movesAtOnce bounds the load that moving puts on a cluster.
	movesAtOnce = 4
	// mostRetries is how often a node may start a step again before the tool gives up.
	mostRetries = 5
)

// Resharding names the slots that a primary is to get: exactly Slots, or else Count of them from
// the primaries in From, which stands for all others if it is empty.
type Resharding struct {
	To    string
	Slots layout.Ranges
	Count int
	From  []string
}

// Reshard moves slots to a primary.
func (t *Tool) Reshard(ctx context.Context, seed string, r Resharding) error {
	m, err := t.Nodes.Map(ctx, seed)
	if err != nil {
		return err
	}
	to, err := t.findPrimary(ctx, m, r.To)
	if err != nil {
		return err
	} else if unowned := m.Unowned().Intersect(r.Slots); len(unowned) > 0 {
		return fmt.Errorf("slots %s have no owner; CLUSTER ADDSLOTSRANGE gives them one", topology.Brief(unowned))
	}
	var named topology.Map
	for _, name := range r.From {
		n, err := t.findPrimary(ctx, m, name)
		if err != nil {
			return err
		}
		named = append(named, n)
	}
	donors := m.Owners().Where(func(n *topology.Node) bool { return n != to && (named == nil || slices.Contains(named, n)) })
	var moves []move
	available := 0
	for _, n := range donors {
		if available += n.Slots.Count(); len(n.Slots.Intersect(r.Slots)) > 0 {
			moves = append(moves, move{n, to, n.Slots.Intersect(r.Slots)})
		}
	}
	if r.Count > available {
		return fmt.Errorf("%d slots cannot move, as their sources have %d", r.Count, available)
	} else if r.Count > 0 {
		moves = gather(donors, to, r.Count)
	}
	return t.moveSlots(ctx, seed, moves)
}

// Rebalance shares the slots among all primaries, by the weights of those that are named and 1 for others.
func (t *Tool) Rebalance(ctx context.Context, seed string, named map[string]float64) error {
	m, err := t.Nodes.Map(ctx, seed)
	if err != nil {
		return err
	}
	primaries := m.Where(func(n *topology.Node) bool { return n.IsPrimary() && (!n.Down || len(n.Slots) > 0) })
	weights := slices.Repeat([]float64{1}, len(primaries))
	for name, weight := range named {
		n, err := t.findPrimary(ctx, m, name)
		if err != nil {
			return err
		} else if n.Down {
			return fmt.Errorf("%s is down", n.Addr)
		}
		weights[slices.Index(primaries, n)] = weight
	}
	if !slices.ContainsFunc(weights, func(weight float64) bool { return weight > 0 }) {
		return errors.New("some primary needs a weight above 0")
	}
	return t.moveSlots(ctx, seed, balance(primaries, weights))
}

func (t *Tool) moveSlots(ctx context.Context, seed string, moves []move) error {
	if len(moves) == 0 {
		t.Say("No slot has to move.")
		return nil
	}
	t.Say("Plan:")
	if err := t.propose(ctx, moves); err != nil {
		return err
	}
	return t.carryOut(ctx, seed, moves)
}

// propose shows the moves that end a plan, and asks.
func (t *Tool) propose(ctx context.Context, moves []move) error {
	for _, mv := range moves {
		if mv.from.Down || mv.to.Down {
			return fmt.Errorf("slots cannot move from %s to %s while one of them is down", mv.from.Addr, mv.to.Addr)
		}
		t.Say("  move %d slots from %s to %s: %s", mv.slots.Count(), mv.from.Addr, mv.to.Addr, topology.Brief(mv.slots))
	}
	return t.confirm(ctx)
}

// carryOut makes the moves, and stops them all at the first failure.
func (t *Tool) carryOut(parent context.Context, seed string, moves []move) error {
	if len(moves) == 0 {
		return nil
	}
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	total, start := 0, time.Now()
	for _, mv := range moves {
		total += mv.slots.Count()
	}
	var running sync.WaitGroup
	turns, steps := make(chan struct{}, movesAtOnce), make(chan int)
	for _, mv := range moves {
		running.Go(func() {
			turns <- struct{}{}
			defer func() { <-turns }()
			for step, rest := split(mv.slots, stepSlots); len(step) > 0 && ctx.Err() == nil; step, rest = split(rest, stepSlots) {
				if err := t.step(ctx, mv.to, step); err != nil {
					stop(err)
					return
				}
				steps <- step.Count()
			}
		})
	}
	go func() { running.Wait(); close(steps) }()
	done := 0
	t.Bar(done, total, "slots")
	for count := range steps {
		done += count
		t.Bar(done, total, "slots")
	}
	if done < total {
		t.Say("Stopped after %d of %d slots. Every slot has one owner, and 'sorrel cluster status' shows which.", done, total)
		return context.Cause(ctx)
	}
	t.Say("Moved %d slots in %v.", total, time.Since(start).Round(time.Millisecond))
	return t.settle(ctx, seed, func(m topology.Map) bool {
		return !slices.ContainsFunc(moves, func(mv move) bool { return len(mv.slots.Intersect(slotsOf(m, mv.from))) > 0 })
	})
}

func slotsOf(m topology.Map, n *topology.Node) layout.Ranges {
	if now := m.ByID(n.ID); now != nil {
		return now.Slots
	}
	return nil
}

func appendRanges(command []string, set layout.Ranges) []string {
	for _, r := range set {
		command = append(command, strconv.Itoa(int(r.First)), strconv.Itoa(int(r.Last)))
	}
	return command
}

// step has a node import slots, and leaves no task running.
func (t *Tool) step(ctx context.Context, to *topology.Node, set layout.Ranges) error {
	steady := context.WithoutCancel(ctx)
	id, err := t.Nodes.Call(steady, to.Addr, appendRanges([]string{"CLUSTER", "MIGRATION", "IMPORT"}, set)...)
	if err != nil {
		return err
	}
	err = topology.Poll(ctx, func() (bool, error) {
		tasks, err := t.Nodes.Call(steady, to.Addr, "CLUSTER", "MIGRATION", "STATUS", "ID", id.Text)
		if err != nil {
			return false, err
		} else if len(tasks.Elems) > 0 {
			return outcome(tasks.Elems[0])
		}
		return true, errors.New("the node has forgotten the task")
	})
	if err == nil {
		return nil
	}
	_, _ = t.Nodes.Call(steady, to.Addr, "CLUSTER", "MIGRATION", "CANCEL", "ID", id.Text) // a node that is gone has no task
	if m, _ := t.Nodes.Map(steady, to.Addr); len(set.Minus(slotsOf(m, to))) == 0 {
		return nil
	}
	return fmt.Errorf("moving slots %s to %s: %w", topology.Brief(set), to.Addr, err)
}

func outcome(task remote.Reply) (done bool, _ error) {
	field := func(name string) string {
		value, _ := task.Field(name)
		return value.Text
	}
	if retries, _ := strconv.Atoi(field("retries")); field("state") == "completed" {
		return true, nil
	} else if field("state") == "canceled" || field("state") == "failed" && field("end_time") != "-1" || retries > mostRetries {
		return true, errors.New(strings.TrimSuffix(field("state")+": "+field("last_error"), ": "))
	}
	return false, nil
}
