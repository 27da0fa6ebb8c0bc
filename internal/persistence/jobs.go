package persistence

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	tickInterval = 100 * time.Millisecond
	// A job that has failed is tried again after a second, and then ever more rarely, up to
	// the first of these while clients suffer from it and otherwise the second.
	urgentRetry, patientRetry = 5 * time.Second, time.Minute
)

var errAbandoned = errors.New("the work was abandoned")

type kind int

const (
	saving kind = iota
	compacting
	reloading
	stopping
	exporting
	resyncing
	kinds
)

// job is a piece of work for the keeper's goroutine.
type job struct {
	kind kind
	work func(*job) error
	// background is set if nobody waits for the result, and asked if a command began it.
	background, asked bool // guarded by the keeper's lock

	ctx     context.Context
	cancel  context.CancelCauseFunc
	started time.Time
	keys    atomic.Int64 // of its snapshot
	// marked is closed once later writes are not part of the job, and done once err is set.
	marked, done chan struct{}
	mark         func()
	err          error
}

// tally sums up the jobs of one kind.
type tally struct {
	begun    int64
	failures int // in a row
	endedAt  time.Time
	took     time.Duration
}

// mayRetry reports whether enough time has passed since the last failure, if there was one.
func (t *tally) mayRetry(now time.Time, longest time.Duration) bool {
	return t.failures == 0 || now.Sub(t.endedAt).Abs() >= min(time.Second<<min(t.failures-1, 8), longest)
}

// enqueue asks for a job. The caller holds mu.
func (k *Keeper) enqueue(of kind, work func(*job) error) *job {
	j := &job{kind: of, work: work, marked: make(chan struct{}), done: make(chan struct{})}
	j.ctx, j.cancel = context.WithCancelCause(k.ctx)
	j.mark = sync.OnceFunc(func() { close(j.marked) })
	k.queue = append(k.queue, j)
	k.wake()
	return j
}

// queued returns a job of a kind that has not begun, or nil. The caller holds mu.
func (k *Keeper) queued(of kind) *job {
	if i := slices.IndexFunc(k.queue, func(j *job) bool { return j.kind == of && j.ctx.Err() == nil }); i >= 0 {
		return k.queue[i]
	}
	return nil
}

// runs reports whether a job of a kind is running. The caller holds mu.
func (k *Keeper) runs(of kind) bool { return k.running != nil && k.running.kind == of }

// abandon cancels some jobs. The caller holds mu.
func (k *Keeper) abandon(which func(*job) bool) {
	for _, j := range append(slices.Clip(k.queue), k.running) {
		if j != nil && which(j) {
			j.cancel(errAbandoned)
		}
	}
}

// withdraw cancels a job, and reports whether that has come before its beginning.
func (k *Keeper) withdraw(j *job) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	j.cancel(errAbandoned)
	return slices.Contains(k.queue, j)
}

func (k *Keeper) wake() { k.nudge.Ring() }

// await waits for an event of a job's, and reports whether it came before the end of the client
// or of the keeper.
func (k *Keeper) await(event, clientGone <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-clientGone:
	case <-k.ctx.Done():
	}
	return false
}

func (k *Keeper) serve() {
	ticker := pace.NewTicker(tickInterval)
	defer ticker.Stop()
	for k.ctx.Err() == nil {
		k.followSettings()
		k.trimHistory()
		if j := k.next(); j != nil {
			k.perform(j)
			continue
		}
		select {
		case <-ticker.C:
		case <-k.nudge:
		case <-k.ctx.Done():
		}
	}
}

// next makes the most urgent job the running one, if there is any.
func (k *Keeper) next() (j *job) {
	k.change(func() {
		now := k.engine.Clock()
		first := 0
		switch {
		case k.needsFounding() && k.tallies[compacting].mayRetry(now, urgentRetry) && k.queued(stopping) == nil:
			if k.queued(compacting) == nil {
				k.enqueue(compacting, k.compact).background = true
			}
			first = slices.Index(k.queue, k.queued(compacting))
		case len(k.queue) > 0:
		case k.saveDue(now):
			k.enqueue(saving, k.save).background = true
		case k.compactionDue(now):
			k.enqueue(compacting, k.compact).background = true
		default:
			return
		}
		if first >= 0 {
			j = k.queue[first]
			k.queue, k.running, j.started = slices.Delete(k.queue, first, first+1), j, now
			k.tallies[j.kind].begun++
		}
	})
	return j
}

func (k *Keeper) needsFounding() bool { return k.cfg.AppendOnly && !k.tail.Load().sound() }

func (k *Keeper) unsavedChanges() int64 { return k.engine.Totals().Changes - k.savedChanges }

func (k *Keeper) saveDue(now time.Time) bool {
	met := func(rule config.SaveRule) bool {
		return now.Unix()-k.savedAt.Unix() > rule.Seconds && k.unsavedChanges() >= rule.Changes
	}
	return k.tallies[saving].mayRetry(now, urgentRetry) && (k.refusesForSave() || slices.ContainsFunc(k.cfg.Save, met))
}

// journalBytes returns the size of the journal's last base, and that with all commands since.
func (k *Keeper) journalBytes() (base, total int64) {
	t := k.tail.Load()
	if !t.sound() {
		return 0, 0
	}
	last := k.manifest.Last()
	return last.Bytes, last.Bytes + t.Position() - last.Cursor.Position
}

func (k *Keeper) compactionDue(now time.Time) bool {
	base, total := k.journalBytes()
	percent := k.cfg.CompactionPercent
	return percent > 0 && total > k.cfg.CompactionMinBytes && float64(total-base) >= float64(base)*float64(percent)/100 &&
		k.tallies[compacting].mayRetry(now, patientRetry)
}

func (k *Keeper) perform(j *job) {
	if j.err = context.Cause(j.ctx); j.err == nil {
		j.err = j.work(j)
	}
	abandoned := j.ctx.Err() != nil
	if j.err != nil && !abandoned && j.kind != resyncing {
		k.log.Error([kinds]string{"The snapshot failed", "The journal could not be given a new base", "The reload failed", "The shutdown failed", "The snapshot for replicas failed"}[j.kind], "error", j.err)
	}
	k.trimHistory()
	k.change(func() {
		t, now := &k.tallies[j.kind], k.engine.Clock()
		if k.running = nil; j.err == nil {
			t.failures = 0
		} else if j.background && !abandoned {
			t.failures++
		}
		t.endedAt, t.took = now, now.Sub(j.started)
	})
	j.cancel(nil)
	j.mark()
	close(j.done)
}

func (k *Keeper) trimHistory() {
	if k.dir == nil || !k.dir.Writable() {
		return
	}
	cfg := k.config()
	k.dir.TrimHistory(k.engine.Clock().Add(-time.Duration(cfg.HistorySeconds)*time.Second), cfg.HistoryBytes*min(cfg.HistorySeconds, 1), k.stream.wanted())
	if m := k.dir.Manifest(); m.HasJournal() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.manifest = m
	}
}
