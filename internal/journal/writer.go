package journal

import (
	"cmp"
	"errors"
	"hash/crc32"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

// SyncPolicy says when the journal is synced, and so what Await waits for.
type SyncPolicy int32

// The policies of the appendfsync setting.
const (
	SyncEverySecond SyncPolicy = iota
	SyncAlways
	SyncNever
)

// ErrStopped is Await's error when the wait was cancelled, or the writer closed without
// making the position safe.
var ErrStopped = errors.New("the journal has not taken the write")

// Options configure a Writer.
type Options struct {
	Location
	Policy SyncPolicy
	Clock  func() time.Time
	// SegmentBytes is the size at which a new segment is begun; 0 is 64 MB.
	SegmentBytes int64
	// MarginBytes is the reserved room below which the writer reports trouble; 0 is 4 MB.
	MarginBytes int64
	// MakeRoom is called when the disk is full, and reports whether it has removed files, so
	// that trying again is worth it. It may be nil.
	MakeRoom func() bool
	// Report is told when the writer gets into trouble, and with nil when that is over.
	// Meanwhile the caller refuses new writes; those already made wait in memory if they
	// do not fit. A *SyncFailure is never over. Neither hook may call the Writer.
	Report func(trouble error)
	// Begun, if not nil, is told of each segment once its file is safe, and before it holds anything.
	Begun func(segment uint64)
	// Advanced, if not nil, is called whenever Safe has grown. It must not wait.
	Advanced func()
}

// Writer appends to a journal. It is safe for concurrent use.
//
// Steps gather in memory. The first goroutine that needs them in the file becomes the
// flusher: it yields once, so that other ready clients can add theirs, and writes them as
// one frame while the rest wait.
type Writer struct {
	Tail
	opts   Options
	policy atomic.Int32
	// safe is how far Await need not wait; synced is how far a power loss loses nothing.
	safe, synced atomic.Int64

	mu       sync.Mutex
	changed  sync.Cond
	flushing bool
	stuck    bool // the last flush failed, so only the background tries again
	stopped  bool
	current  atomic.Uint64 // the segment's number

	// The flusher owns these.
	segment *segment
	retired []*segment // full, and not yet synced
	frame   []byte     // taken from the tail, and not yet written
	written int64
	trouble error

	syncMu     sync.Mutex // one sync at a time, so that none can miss another's failure
	syncFailed atomic.Pointer[SyncFailure]
	chores     chan func()
	stop, done chan struct{}
}

// NewWriter begins a new segment at a cursor: for a new journal any, otherwise Cut's.
func NewWriter(opts Options, at Cursor) (*Writer, error) {
	opts.SegmentBytes, opts.MarginBytes = cmp.Or(opts.SegmentBytes, 64<<20), cmp.Or(opts.MarginBytes, 4<<20)
	var first *segment
	err := vfs.WithRoom(opts.MakeRoom, func() (err error) {
		first, err = opts.begin(at.Segment, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	w := &Writer{
		opts: opts, segment: first, written: at.Position, frame: make([]byte, frameHeaderSize),
		chores: make(chan func()), stop: make(chan struct{}), done: make(chan struct{}),
	}
	w.changed.L = &w.mu
	w.reset(at)
	w.policy.Store(int32(opts.Policy))
	w.current.Store(at.Segment)
	w.safe.Store(at.Position)
	w.synced.Store(at.Position)
	w.exclusively(w.flush)
	go w.run()
	return w, nil
}

func (o Options) begin(number uint64, room int64) (*segment, error) {
	s, err := o.createSegment(number, room)
	if err == nil && o.Begun != nil {
		o.Begun(number)
	}
	return s, err
}

// StartAt moves a writer to which nothing has been appended to another position, so that it
// can take over from one that was in use while it was being made.
func (w *Writer) StartAt(at Cursor) {
	w.exclusively(func() error {
		w.reset(at)
		w.written = at.Position
		w.safe.Store(at.Position)
		w.synced.Store(at.Position)
		return nil
	})
}

// SetPolicy changes when the journal is synced.
func (w *Writer) SetPolicy(p SyncPolicy) { w.policy.Store(int32(p)) }

// Safe returns the position up to which Await does not wait.
func (w *Writer) Safe() int64 { return w.safe.Load() }

// Synced returns the position up to which a power loss loses nothing.
func (w *Writer) Synced() int64 { return w.synced.Load() }

// Mark returns a cursor at the end, from which a reader needs to know nothing earlier.
func (w *Writer) Mark() Cursor {
	segment := w.current.Load()
	at := w.Tail.Mark()
	at.Segment = segment
	return at
}

// Location returns where the journal is.
func (w *Writer) Location() Location { return w.opts.Location }

// Await returns once all up to a position, or to the end if that is earlier, is in the
// file and, under SyncAlways, synced. In trouble it waits until that is over.
func (w *Writer) Await(position int64, cancel <-chan struct{}) error {
	if w.safe.Load() >= position {
		return nil
	}
	position = min(position, w.Position())
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.safe.Load() < position {
		switch {
		case w.stopped || w.stuck && isClosed(cancel):
			return ErrStopped
		case w.flushing || w.stuck:
			w.changed.Wait()
		default:
			w.asFlusher(w.yieldAndFlush)
		}
	}
	return nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// asFlusher runs f as the flusher, of which there is none. The caller holds mu.
func (w *Writer) asFlusher(f func() error) {
	w.flushing = true
	w.mu.Unlock()
	err := f()
	w.mu.Lock()
	w.flushing, w.stuck = false, err != nil
	w.changed.Broadcast()
}

// exclusively waits to become the flusher and runs f.
func (w *Writer) exclusively(f func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.flushing {
		w.changed.Wait()
	}
	w.asFlusher(f)
}

func (w *Writer) yieldAndFlush() error {
	runtime.Gosched()
	return w.flush()
}

// flush writes what has gathered, and keeps the margin.
func (w *Writer) flush() error {
	if failure := w.syncFailed.Load(); failure != nil {
		return w.report(failure)
	}
	if len(w.frame) == frameHeaderSize {
		w.frame = w.take(w.frame)
	}
	if len(w.frame) > frameHeaderSize {
		if err := vfs.WithRoom(w.opts.MakeRoom, w.writeFrame); err != nil {
			return w.report(err)
		}
	}
	if SyncPolicy(w.policy.Load()) == SyncAlways {
		if err := w.sync(w.unsynced()); err != nil {
			return w.report(err)
		}
	}
	if w.safe.Swap(w.written) != w.written && w.opts.Advanced != nil {
		w.opts.Advanced()
	}
	var low error
	if s, margin := w.segment, w.opts.MarginBytes; s.reserved-s.used < margin {
		low = vfs.WithRoom(w.opts.MakeRoom, func() error { return s.reserve(2 * margin) })
	}
	_ = w.report(low) // what is in the margin can still be written
	return nil
}

func (w *Writer) writeFrame() error {
	s, steps := w.segment, w.frame[frameHeaderSize:]
	if err := s.reserve(int64(len(w.frame))); err != nil {
		return err
	}
	h := frameHeader{int64(len(steps)), w.written, w.synced.Load(), max(w.opts.Clock().UnixMilli(), 1), crc32.Checksum(steps, castagnoli)}
	h.put(w.frame, s.seal, s.used)
	if _, err := s.file.WriteAt(w.frame, s.used); err != nil {
		return err
	}
	if s.used += int64(len(w.frame)); len(w.frame) < smallFrameBytes && SyncPolicy(w.policy.Load()) == SyncAlways {
		s.clearAhead()
	}
	w.written += h.length
	w.frame = emptied(w.frame)
	return nil
}

// report passes on a change between being in trouble and not, or to a failed sync.
func (w *Writer) report(err error) error {
	if err == nil && w.trouble == nil {
		return nil
	}
	var failure *SyncFailure
	if (err == nil) != (w.trouble == nil) || errors.As(err, &failure) && !errors.Is(w.trouble, failure) {
		w.opts.Report(err)
	}
	w.trouble = err
	return err
}
