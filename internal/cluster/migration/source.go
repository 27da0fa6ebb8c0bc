package migration

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// batchKeys are about how many keys one snapshot covers. Changes wait while it is sent, and so does a save.
const batchKeys = 32 << 10

var (
	errNotOurs     = errors.New("this node is not the source of such a migration")
	errLagging     = errors.New("the target does not catch up with the changes")
	errPausedLong  = errors.New("the handoff has exceeded cluster-slot-migration-write-pause-timeout")
	errUnconfirmed = errors.New("the target has not taken over")
)

// export is the source's side of one move.
type export struct {
	*Mover
	task  *task
	move  layout.Move
	link  link
	feed  *engine.SlotFeed
	spare []byte
}

// serve answers a target's request.
func (m *Mover) serve(ctx context.Context, conn *bus.Conn) {
	greeting, stop := context.WithTimeout(ctx, m.silenceLimit())
	defer stop()
	asked, move, err := m.admit(greeting, conn)
	var t *task
	if err == nil {
		m.update(func() {
			t, ctx, err = m.enlist(Status{ID: asked.Task, Slots: move.Slots, Source: m.Node.ID(), Target: conn.Peer.ID, Retries: asked.Retries})
		})
	}
	if err != nil {
		giveUp(conn, err)
		return
	}
	m.end(t, (&export{Mover: m, task: t, move: move}).run(ctx, conn))
}

func (m *Mover) admit(ctx context.Context, conn *bus.Conn) (asked request, _ layout.Move, _ error) {
	frame, err := link{conn, ctx, m.silenceLimit()}.receive()
	if err == nil {
		err = json.Unmarshal(frame, &asked)
	}
	var l *layout.Layout
	if err == nil {
		l, err = m.await(ctx, func(l *layout.Layout) bool { return l.Version >= asked.Version })
	}
	if err != nil {
		return asked, layout.Move{}, err
	}
	move, shard := l.Move(asked.Move), m.leads(l)
	if move == nil || move.Frozen || shard == nil || move.Source != shard.ID || l.Shard(move.Target).Primary != conn.Peer.ID {
		return asked, layout.Move{}, errNotOurs
	}
	return asked, *move, nil
}

// run returns once the move has ended, and nil if it has succeeded.
func (x *export) run(ctx context.Context, conn *bus.Conn) error {
	ctx, drop, err := x.carry(ctx, x.move.ID)
	if err != nil {
		return err
	}
	defer drop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x.link = x.newLink(ctx, conn)
	x.openFeed()
	defer x.closeFeed()
	if err = x.copySlots(ctx); err == nil {
		x.step(x.task, "copied")
		err = x.catchUp()
	}
	if err == nil {
		frozenAt := time.Now()
		defer x.update(func() { x.task.Pause = time.Since(frozenAt) })
		defer time.AfterFunc(x.settings().WritePauseTimeout(), func() { cancel(errPausedLong) }).Stop()
		err = x.handOver(ctx)
	}
	l, _, _ := x.Node.Routed()
	if l.Move(x.move.ID) != nil {
		giveUp(conn, err)
		var closed error
		if l, closed = x.abort(x.move.ID); closed != nil {
			return err
		}
	}
	if succeeded(l, x.move) {
		return nil
	}
	return err
}

func (x *export) openFeed() {
	limit := x.Engine.Settings().Current().OutputLimits[config.ClassReplica].Hard
	if limit == 0 {
		limit = math.MaxInt
	}
	x.feed = x.Engine.NewSlotFeed(int(min(limit, math.MaxInt)))
	x.update(func() { x.task.feed, x.task.State, x.task.Started = x.feed, Copying, x.Engine.Clock() })
}

func (x *export) closeFeed() {
	x.update(func() { x.task.feed = nil })
	x.feed.Close()
}

// copySlots sends every slot as of some moment, and most of the changes since.
func (x *export) copySlots(ctx context.Context) error {
	var batches [][]slots.Slot
	x.Engine.Exclusively(func(c *engine.Call) {
		keys := int64(batchKeys)
		for slot := range x.move.Slots.All() {
			if keys >= batchKeys {
				batches, keys = append(batches, nil), 0
			}
			batches[len(batches)-1], keys = append(batches[len(batches)-1], slot), keys+c.SlotKeys(slot)
		}
	})
	for _, batch := range batches {
		if err := x.copyBatch(ctx, batch); err != nil {
			return err
		}
		if err := x.sendChanges(); err != nil {
			return err
		}
	}
	return nil
}

func (x *export) copyBatch(ctx context.Context, batch []slots.Slot) error {
	for {
		snapshot, err := x.Engine.BeginSlotSnapshot(batch, x.scratch, func() { x.feed.Include(batch) })
		if err == nil {
			slicer := x.Engine.Gate().Slicer()
			out := rewriter{send: func(commands []byte) error { slicer.Rest(); return x.link.stream(commands) }}
			if err = snapshot.Each(&slicer, func(_ int, r *record.Record, typ *record.Type) error { return out.key(r, typ) }); err != nil {
				return err
			}
			return out.flush()
		}
		if !errors.Is(err, engine.ErrSnapshotRunning) {
			return err
		}
		if err := errors.Join(x.sendChanges(), x.link.signal(data), pace.Sleep(ctx, retryPause/10)); err != nil {
			return x.link.explain(err)
		}
	}
}

func (x *export) sendChanges() error {
	commands, err := x.feed.Take(x.spare)
	if x.spare = commands; err != nil {
		return err
	}
	return x.link.stream(commands)
}

// catchUp sends changes until few gather in the time that the target takes for the earlier ones.
func (x *export) catchUp() error {
	for deadline := time.Now().Add(x.silenceLimit()); time.Now().Before(deadline); {
		err := x.sendChanges()
		if err == nil {
			err = x.link.signal(echo)
		}
		if err == nil {
			_, err = x.link.receive()
		}
		if err != nil || int64(x.feed.Pending()) <= x.settings().HandoffLagBytes {
			return err
		}
	}
	return errLagging
}

// handOver freezes the slots, sends the rest, and waits until the move ends or the target hangs up.
// It always returns an error, which counts unless the layout says that the move has succeeded.
func (x *export) handOver(ctx context.Context) error {
	x.update(func() { x.task.State = Handoff })
	if err := x.Node.Commit(ctx, layout.FreezeMove{ID: x.move.ID}); err != nil {
		return x.link.explain(err)
	}
	x.step(x.task, "frozen")
	if err := x.sendChanges(); err != nil {
		return err
	}
	if err := x.link.signal(last); err != nil {
		return err
	}
	x.step(x.task, "sent")
	if _, _ = x.link.receive(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errUnconfirmed
}
