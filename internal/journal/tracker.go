package journal

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

// Tracker reads a journal's files while they are being written, for a reader that is too far
// behind for the backlog. It is never asked for more than the writer has made safe.
type Tracker struct {
	location Location
	segment  uint64
	file     vfs.File
	in       *bufio.Reader
	offset   int64 // of the next frame

	frame []byte
	start int64 // the frame's position
}

// Track returns a tracker for a position and all that follows, or ErrGone.
func (l Location) Track(position int64) (*Tracker, error) {
	segments, err := l.Segments()
	if err != nil {
		return nil, err
	}
	t := &Tracker{location: l, in: bufio.NewReaderSize(nil, 256<<10)}
	for _, segment := range slices.Backward(segments) {
		if err := t.open(segment); err != nil {
			t.Close()
			return nil, err
		}
		if h, found, err := t.header(); err != nil {
			t.Close()
			return nil, err
		} else if found && h.position <= position {
			t.start = h.position
			t.seek(segmentHeaderSize)
			return t, nil
		}
	}
	t.Close()
	return nil, ErrGone
}

// open moves to the start of a segment. After an error the tracker is where it was.
func (t *Tracker) open(segment uint64) error {
	file, err := t.location.FS.Open(t.location.Path(segment), os.O_RDONLY)
	if errors.Is(err, os.ErrNotExist) {
		return ErrGone
	} else if err != nil {
		return err
	}
	t.Close()
	t.file, t.segment = file, segment
	t.seek(segmentHeaderSize)
	return nil
}

func (t *Tracker) seek(offset int64) {
	t.offset = offset
	t.in.Reset(io.NewSectionReader(t.file, offset, math.MaxInt64-offset))
}

func (t *Tracker) header() (h frameHeader, found bool, err error) {
	var b [frameHeaderSize]byte
	if _, err = io.ReadFull(t.in, b[:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return h, false, nil
	}
	return h, err == nil && h.get(b[:], t.location.seal(t.segment), t.offset), err
}

// Read copies from a position, which is not before that of the last call, up to the end of a frame.
// It may be called again after an error.
func (t *Tracker) Read(into []byte, position int64) (int, error) {
	for position >= t.start+int64(len(t.frame)) {
		if err := t.next(); err != nil {
			return 0, err
		}
	}
	return copy(into, t.frame[position-t.start:]), nil
}

// next reads the next frame. What was read ahead may be from before that was written, so it looks
// twice before it concludes that a segment has ended.
func (t *Tracker) next() error {
	t.start, t.frame = t.start+int64(len(t.frame)), t.frame[:0]
	for fresh := false; ; fresh = true {
		h, found, err := t.header()
		if found && h.position == t.start {
			frame := slices.Grow(t.frame, int(h.length))[:h.length]
			if _, err = io.ReadFull(t.in, frame); err == nil && crc32.Checksum(frame, castagnoli) == h.checksum {
				t.frame, t.offset = frame, t.offset+frameHeaderSize+h.length
				return nil
			}
		}
		switch {
		case !fresh:
			t.seek(t.offset)
		case found && err == nil:
			return &Damage{t.location.Path(t.segment), t.offset, errors.New("a frame fails its checksum, or is out of place")}
		case err != nil:
			return err
		default:
			if err := t.open(t.segment + 1); err != nil {
				return err
			}
		}
	}
}

// Close releases the file.
func (t *Tracker) Close() {
	if t.file != nil {
		_ = t.file.Close() // it was only read
		t.file = nil
	}
}
