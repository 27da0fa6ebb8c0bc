package migration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const longestRetryPause = 5 * time.Second

// Import starts a task that moves slots of one other shard here, and returns its ID. The error is
// fit for a client.
func (m *Mover) Import(set layout.Ranges) (id string, err error) {
	l, _, _ := m.Node.Routed()
	id = layout.NewID[string]()
	move, err := m.plan(l, id, set)
	if err == nil {
		_, err = l.Apply(layout.BeginMove{Move: move})
	}
	if err != nil {
		return "", err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.tasks {
		if t.active && t.Imports && len(t.Slots.Intersect(set)) > 0 {
			return "", fmt.Errorf("overlapping import exists for slot range: %s", t.Slots.Intersect(set))
		}
	}
	t, ctx, err := m.enlist(Status{ID: id, Slots: set, Source: l.Shard(move.Source).Primary, Target: m.Node.ID(), Imports: true})
	if err == nil {
		go func() { m.end(t, m.persevere(ctx, t)) }()
	}
	return id, err
}

// plan returns the move that would bring slots here, or why there is none.
func (m *Mover) plan(l *layout.Layout, id string, set layout.Ranges) (layout.Move, error) {
	target, source := m.leads(l), l.Owner(set[0].First)
	if target == nil {
		return layout.Move{}, errors.New("slot migration not allowed on replica.") //nolint:staticcheck // Clients see it.
	}
	for slot := range set.All() {
		switch owner := l.Owner(slot); {
		case owner == nil:
			return layout.Move{}, fmt.Errorf("slot has no owner: %d", slot)
		case owner != source:
			return layout.Move{}, errors.New("slots belong to different source nodes")
		}
	}
	if source == target {
		return layout.Move{}, errors.New("this node is already the owner of the slot range")
	}
	return layout.Move{ID: id, Slots: set, Source: source.ID, Target: target.ID, SourceEpoch: source.Epoch, TargetEpoch: target.Epoch}, nil
}

// persevere spends moves on a task until one succeeds, or none can.
func (m *Mover) persevere(ctx context.Context, t *task) error {
	for attempt, rest := 0, retryPause; ; attempt, rest = attempt+1, min(2*rest, longestRetryPause) {
		l, err := m.awaitLoaded(ctx)
		if err != nil {
			return err
		}
		move, err := m.plan(l, t.ID+"."+strconv.Itoa(attempt), t.Slots)
		if err != nil {
			return err
		}
		m.update(func() {
			t.State, t.Retries, t.Started, t.Source = Copying, attempt, m.Engine.Clock(), l.Shard(move.Source).Primary
		})
		if err = m.attempt(ctx, t, move); err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		m.log.Warn("An import of slots has failed, and is going to be tried again", "task", t.ID, "error", err)
		m.update(func() { t.State, t.LastError = Failed, err.Error() })
		if err := pace.Sleep(ctx, rest); err != nil {
			return err
		}
	}
}

// awaitLoaded returns a current layout once no data is being loaded. Nothing signals the end of a load.
func (m *Mover) awaitLoaded(ctx context.Context) (*layout.Layout, error) {
	for {
		l, err := m.await(ctx, func(*layout.Layout) bool { return true })
		if err != nil || !m.Engine.Loading() {
			return l, err
		}
		if err := pace.Sleep(ctx, retryPause); err != nil {
			return nil, err
		}
	}
}

// attempt returns once the move has ended, and nil if it has made this shard the owner.
func (m *Mover) attempt(ctx context.Context, t *task, move layout.Move) error {
	ctx, drop, err := m.carry(ctx, move.ID)
	if err != nil {
		return err
	}
	defer drop()
	if err = m.Node.Commit(ctx, layout.BeginMove{Move: move}); err == nil {
		m.step(t, "begun")
		err = m.fetch(ctx, t, move)
	}
	if err == nil {
		m.step(t, "safe")
		if err = m.Node.Commit(ctx, layout.CommitMove{ID: move.ID}); err == nil {
			m.step(t, "committed")
			return nil
		}
	}
	if l, closed := m.abort(move.ID); closed == nil && succeeded(l, move) {
		return nil
	}
	return err
}

// succeeded reports whether a move that has ended has given its slots to its target.
func succeeded(l *layout.Layout, move layout.Move) bool {
	target := l.Shard(move.Target)
	return target != nil && len(move.Slots.Minus(target.Slots)) == 0
}

// fetch returns nil once the slots are frozen, and whole and safe here.
func (m *Mover) fetch(ctx context.Context, t *task, move layout.Move) error {
	importer := m.Engine.NewImporter()
	defer importer.Close()
	defer context.AfterFunc(ctx, importer.Stop)()
	if err := m.clear(ctx, move.Slots, func(r *engine.Route) bool { return r.Arriving }); err != nil {
		return err
	}
	if err := m.Prepare(ctx, t.Source); err != nil {
		return err
	}
	conn, err := m.Bus.Open(ctx, t.Source, service)
	if err != nil {
		return err
	}
	link := m.newLink(ctx, conn)
	l, _, _ := m.Node.Routed()
	asked, err := json.Marshal(request{t.ID, move.ID, t.Retries, l.Version})
	if err == nil {
		err = link.send(asked)
	}
	if err == nil {
		err = m.absorb(link, t, importer)
	}
	if err != nil {
		return err
	}
	m.step(t, "received")
	m.update(func() { t.State = Handoff })
	// Once this node too holds the slots frozen, nothing can flush them.
	if _, err := m.await(ctx, func(l *layout.Layout) bool { return l.Move(move.ID) == nil || l.Move(move.ID).Frozen }); err != nil {
		return err
	}
	return importer.Settle()
}

// absorb runs what the source sends, to its end.
func (m *Mover) absorb(link link, t *task, importer *engine.Importer) error {
	var unrun []byte
	for {
		frame, err := link.receive()
		switch {
		case err != nil:
		case frame[0] == data:
			unrun, err = m.run(link.ctx, t, importer, append(unrun, frame[1:]...))
		case frame[0] == echo:
			err = link.signal(echo)
		case frame[0] == fault:
			err = fmt.Errorf("the source has given up: %.200s", frame[1:])
		case frame[0] == last && len(unrun) == 0:
			return nil
		default:
			err = errProtocol
		}
		if err != nil {
			return link.explain(err)
		}
	}
}

// run returns the incomplete command at the end of its input.
func (m *Mover) run(ctx context.Context, t *task, importer *engine.Importer, input []byte) ([]byte, error) {
	for m.Engine.Paused() != engine.NoPause {
		if err := pace.Sleep(ctx, retryPause); err != nil {
			return nil, err
		}
	}
	used, err := importer.Run(input)
	m.update(func() {
		t.inputBytes, m.stats.InputPeakBytes = int64(len(input)-used), max(m.stats.InputPeakBytes, int64(len(input)))
	})
	if used == 0 {
		return input, err
	}
	return input[:copy(input, input[used:])], err
}
