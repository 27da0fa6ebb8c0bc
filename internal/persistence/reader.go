package persistence

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/journal"
)

// Reader reads an open stream: from the backlog, or from the files while it is further behind.
// What it has yet to read is kept, within the limits of both. One goroutine uses it.
type Reader struct {
	stream   *Stream
	place    *journal.Place
	tracker  *journal.Tracker
	position int64
}

// NewReader returns a reader at a position.
func (s *Stream) NewReader(position int64) *Reader {
	return &Reader{stream: s, place: s.Backlog().Join(position), position: position}
}

// Position returns that of the next byte.
func (r *Reader) Position() int64 { return r.position }

// SkipTo moves a reader that has read nothing.
func (r *Reader) SkipTo(position int64) { r.position = position }

// Read copies what is safe, which may be nothing. With no room to copy to, it only checks that the
// position can still be read.
func (r *Reader) Read(into []byte) (int, error) {
	into = into[:min(int64(len(into)), max(r.stream.Safe()-r.position, 0))]
	n, err := r.place.Read(into, r.position)
	if errors.Is(err, journal.ErrGone) {
		n, err = r.readFiles(into)
	} else {
		r.closeFiles()
	}
	r.position += int64(n)
	return n, err
}

func (r *Reader) readFiles(into []byte) (n int, err error) {
	if r.tracker == nil {
		t := r.stream.keeper.tail.Load()
		if t == nil {
			return 0, journal.ErrGone
		} else if r.position >= t.Safe() {
			return 0, nil
		}
		if r.tracker, err = t.Location().Track(r.position); err != nil {
			return 0, err
		}
	}
	for copied := 0; n < len(into) && err == nil; n += copied {
		copied, err = r.tracker.Read(into[n:], r.position+int64(n))
	}
	if n > 0 {
		err = nil // the backlog may have what follows
	}
	return n, err
}

func (r *Reader) closeFiles() {
	if r.tracker != nil {
		r.tracker.Close()
		r.tracker = nil
	}
}

// Close releases the reader.
func (r *Reader) Close() {
	r.closeFiles()
	r.place.Leave()
}
