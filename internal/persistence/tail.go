package persistence

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
)

// tail is a journal that is being written, as the engine sees it.
//
// A new journal is founded when the manifest names its first base; until then a start would not
// read it. One that is switched on promises nothing meanwhile. One that replaces a spoilt
// journal has promises to keep, so it holds back all that its predecessor had not made safe.
type tail struct {
	*journal.Writer
	id      journal.ID
	dir     *datadir.Dir
	founded atomic.Bool
	// reported is the writer's present trouble, and spoilt the reason why it must be replaced.
	reported, spoilt atomic.Pointer[error]

	replaces  *tail // set until it is founded; the keeper's goroutine owns it
	inherited error // why that was spoilt
	heldAfter atomic.Int64
	released  chan struct{} // closed when nothing is held back any more
}

// Append implements engine.Journal.
func (t *tail) Append(step engine.Step) int64 {
	return t.Writer.Append(step.Commands, step.Count, step.FirstDB, step.LastDB)
}

// Await implements engine.Journal.
func (t *tail) Await(position int64, cancel <-chan struct{}) error {
	if position > t.heldAfter.Load() {
		select {
		case <-t.released:
		case <-cancel:
			return journal.ErrStopped
		}
	}
	return t.Writer.Await(position, cancel)
}

// Safe implements engine.Journal.
func (t *tail) Safe() int64 { return min(t.heldAfter.Load(), t.Writer.Safe()) }

// trouble returns why writes have to be refused. t may be nil.
func (t *tail) trouble() error {
	if t == nil {
		return nil
	}
	for _, err := range [...]*error{t.spoilt.Load(), t.reported.Load()} {
		if err != nil {
			return *err
		}
	}
	if t.founded.Load() {
		return nil
	}
	return t.inherited
}

// sound reports whether a start would find all that the journal takes. t may be nil.
func (t *tail) sound() bool { return t != nil && t.founded.Load() && t.spoilt.Load() == nil }

// release lets go of those who wait for the journals that t replaces.
func (t *tail) release() {
	if t.replaces == nil {
		return
	}
	t.replaces.release()
	t.replaces.Supersede()
	t.replaces = nil
	t.heldAfter.Store(math.MaxInt64)
	close(t.released)
}

// close ends the journal when there are no clients to release.
func (t *tail) close() error {
	t.release()
	return t.Close()
}

// switchOff ends a journal that is no longer wanted. It promises nothing now, so those who wait
// for it go on even if its end cannot be synced.
func (t *tail) switchOff() error {
	t.release()
	if err := t.Sync(); err != nil {
		t.Supersede()
		return err
	}
	return t.Close()
}

// openTail starts a writer at a cursor.
func (k *Keeper) openTail(location journal.Location, at journal.Cursor) (*tail, error) {
	t, dir := &tail{id: location.ID, dir: k.dir, released: make(chan struct{})}, k.dir
	t.heldAfter.Store(math.MaxInt64)
	var err error
	t.Writer, err = journal.NewWriter(journal.Options{
		Location: location, Clock: k.engine.Clock, SegmentBytes: k.opts.Sizes.SegmentBytes, MarginBytes: k.opts.Sizes.MarginBytes,
		// A snapshot that begins when writes are refused already may go on: a compaction can end that.
		MakeRoom: func() bool { return dir.DropOldest() || t.reported.Load() == nil && dir.AbortScratch() },
		Report:   func(trouble error) { k.report(t, trouble) },
		Advanced: k.stream.advanced,
		Begun:    func(segment uint64) { dir.NoteSegment(location.ID, segment) },
	}, at)
	k.own[t.id] = true
	return t, err
}

func (k *Keeper) report(t *tail, trouble error) {
	_, syncFailed := errors.AsType[*journal.SyncFailure](trouble)
	switch {
	case trouble == nil:
		k.log.Warn("The journal can be written again")
		k.change(func() { t.reported.Store(nil) })
	case syncFailed:
		k.log.Error("The journal could not be synced; writes are refused until a new one has been made", "error", trouble)
		k.change(func() {
			t.spoilt.Store(&trouble)
			k.abandon(func(j *job) bool { return j == k.running && j.kind == saving && j.background })
		})
		k.wake()
	default:
		k.log.Error("The journal cannot be written; writes are refused until it can", "error", trouble)
		k.change(func() { t.reported.Store(&trouble) })
	}
}

// attach has the engine write to a journal, which goes on from where the last one is.
func (k *Keeper) attach(t *tail) {
	k.engine.Exclusively(func(*engine.Call) {
		if old := k.tail.Load(); old != nil {
			t.replaces, t.inherited = old, old.trouble()
			t.heldAfter.Store(old.Safe())
		}
		k.stream.redirect(t)
		k.change(func() { k.tail.Store(t) })
	})
	_ = k.stream.store() // serve tries again
}

// beginJournal attaches a new journal, which is yet to be founded.
func (k *Keeper) beginJournal() (*tail, error) {
	location, err := k.dir.BeginJournal()
	if err != nil {
		return nil, err
	}
	t, err := k.openTail(location, journal.Cursor{Segment: datadir.FirstSegment})
	if err != nil {
		return nil, err
	}
	k.attach(t)
	return t, nil
}

// found notes that the manifest names a base of the journal.
func (k *Keeper) found(t *tail) {
	t.release()
	m := k.dir.Manifest()
	k.change(func() {
		t.founded.Store(true)
		k.manifest = m
	})
}

// detach stops the engine writing to the journal, which it returns, if there is one.
func (k *Keeper) detach() *tail {
	t := k.tail.Load()
	if t != nil {
		k.engine.Exclusively(func(*engine.Call) {
			k.stream.redirect(nil)
			k.change(func() { k.tail.Store(nil) })
		})
	}
	return t
}

// followSettings ends the journal, and leaves the directory, if the settings want that.
func (k *Keeper) followSettings() {
	cfg := k.config()
	if k.lineageFault() != nil {
		_ = k.stream.store()
	}
	moved := k.dir != nil && k.dir.Layout != k.layout(cfg)
	if !cfg.AppendOnly || moved {
		if t := k.detach(); t != nil {
			k.log.Warn("The journal is off: until a snapshot is taken, a crash loses what is written from now on")
			if err := t.switchOff(); err != nil {
				k.log.Error("The end of the journal could not be synced", "error", err)
			}
		}
	}
	if moved {
		k.dir.Close()
		k.dir = nil
	}
}
