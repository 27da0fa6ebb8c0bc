package journal

import (
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	tickInterval = 100 * time.Millisecond
	ticksPerSync = 10
)

// SyncFailure is the trouble of a failed sync. The system may have dropped the data and
// will not say so again, so the writer takes nothing more: only a new snapshot and a new
// journal make the data safe.
type SyncFailure struct{ Err error }

func (f *SyncFailure) Error() string { return f.Err.Error() }
func (f *SyncFailure) Unwrap() error { return f.Err }

// owed is what a sync has to cover.
type owed struct {
	segments []*segment
	position int64
}

// unsynced is called by the flusher.
func (w *Writer) unsynced() owed {
	return owed{append(slices.Clip(w.retired), w.segment), w.written}
}

func (w *Writer) sync(b owed) error {
	w.syncMu.Lock()
	defer w.syncMu.Unlock()
	for _, s := range b.segments {
		if w.syncFailed.Load() == nil && w.synced.Load() < b.position {
			if err := s.file.Sync(); err != nil {
				w.syncFailed.Store(&SyncFailure{err})
			}
		}
	}
	if failure := w.syncFailed.Load(); failure != nil {
		return failure
	}
	if b.position > w.synced.Load() {
		w.synced.Store(b.position)
	}
	return nil
}

// run does the work that no client waits for.
func (w *Writer) run() {
	defer close(w.done)
	ticker := pace.NewTicker(tickInterval)
	defer ticker.Stop()
	for tick := 1; ; tick++ {
		select {
		case <-w.stop:
			return
		case chore := <-w.chores:
			chore()
			tick--
		case <-ticker.C:
			var full bool
			w.exclusively(func() error {
				full = w.segment.used >= w.opts.SegmentBytes
				return w.flush()
			})
			// Their failures are reported by the next flush, or tried again at the next tick.
			if full {
				_ = w.rotate()
			}
			if tick%ticksPerSync == 0 && SyncPolicy(w.policy.Load()) != SyncNever {
				_ = w.syncAll()
			}
		}
	}
}

// inBackground has run do a chore, and waits for it.
func (w *Writer) inBackground(chore func() error) error {
	result := make(chan error, 1)
	select {
	case w.chores <- func() { result <- chore() }:
		return <-result
	case <-w.done:
		return ErrStopped
	}
}

// Sync returns once all that has been appended is synced, whatever the policy.
func (w *Writer) Sync() error { return w.inBackground(w.syncAll) }

// Rotate begins a new segment, so that a Mark from now on needs none of the earlier ones.
func (w *Writer) Rotate() error { return w.inBackground(w.rotate) }

// syncAll syncs without holding up the flusher.
func (w *Writer) syncAll() (err error) {
	var b owed
	w.exclusively(func() error {
		for end := w.Position(); err == nil && w.written < end; {
			err = w.flush()
		}
		b = w.unsynced()
		return err
	})
	if err := w.sync(b); err != nil {
		w.exclusively(w.flush)
		return err
	}
	if retired := b.segments[:len(b.segments)-1]; len(retired) > 0 {
		w.exclusively(func() error {
			w.retired = nil
			return w.flush()
		})
		for _, s := range retired {
			s.close()
		}
	}
	return err
}

func (w *Writer) rotate() error {
	if failure := w.syncFailed.Load(); failure != nil {
		return failure
	}
	next, err := w.opts.begin(w.current.Load()+1, 2*w.opts.MarginBytes)
	if err != nil {
		return err
	}
	w.exclusively(func() error {
		// A failed write may have left part of its frame, which would pass for damage once frames follow it.
		if len(w.frame) > frameHeaderSize {
			if err = w.segment.trim(); err != nil {
				return err
			}
		}
		w.retired, w.segment = append(w.retired, w.segment), next
		w.current.Store(next.number)
		return w.flush()
	})
	if err != nil {
		next.close()
		return err
	}
	return w.syncAll()
}

// Close syncs the journal and ends it with an empty frame, which proves that to a reader.
// Nothing may be appended any more.
func (w *Writer) Close() error {
	err := w.Sync()
	w.shutDown(func() {
		if err == nil {
			_ = w.writeFrame() // without it, damage to the last frames could pass for a torn tail
		}
	})
	return err
}

// Supersede closes a writer whose steps have all been made safe in another way, such as a
// snapshot, or no longer have to be, and so lets those who await them go on.
func (w *Writer) Supersede() { w.shutDown(func() { w.safe.Store(w.Position()) }) }

func (w *Writer) shutDown(last func()) {
	close(w.stop)
	<-w.done
	w.exclusively(func() error {
		last()
		for _, s := range w.unsynced().segments {
			s.close()
		}
		return ErrStopped
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.changed.Broadcast()
}
