package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

// ErrNewerFormat is the cause of a Damage that is only a format from the future.
var ErrNewerFormat = errors.New("the file was written by a newer version")

var errSegmentMissing = errors.New("the segment is missing")

// Damage is a fault in a journal that no crash can explain.
type Damage struct {
	Path   string
	Offset int64
	Cause  error
}

func (d *Damage) Error() string { return fmt.Sprintf("%s, offset %d: %v", d.Path, d.Offset, d.Cause) }
func (d *Damage) Unwrap() error { return d.Cause }

// Cursor is a place between two atomic steps, from which a journal can be read.
type Cursor struct {
	// Segment is the first that can hold anything from Position on.
	Segment  uint64
	Position int64
	// DB is the database that is selected there.
	DB int `json:",omitempty"`
}

// Frame is a run of whole atomic steps.
type Frame struct {
	// Commands is good until the next frame is read.
	Commands []byte
	Position int64
	// Time is when the frame was written, in Unix milliseconds: just after its last step.
	Time int64
	// Segment and Offset say where it is.
	Segment uint64
	Offset  int64
}

// End is where the valid part of a journal ends.
type End struct {
	Segment  uint64
	Offset   int64
	Position int64
	// TornBytes counts what follows it, apart from zeros: writes that a crash cut short.
	TornBytes int64
}

// sector is the least unit in which a power loss drops unsynced data, leaving zeros.
const sector = 512

// Read shows visit every frame from a cursor on, and changes nothing. With a *Damage, End
// says how far the journal was whole.
//
// The journal ends at the first frame that is not valid. That is a torn tail if no valid
// frame follows. Should one follow, it is still a torn tail if the bad frame has a sector
// of zeros and had not been synced when the later ones were written, since a disk may
// keep unsynced writes out of order. Anything else is damage.
func (l Location) Read(from Cursor, visit func(Frame) error) (End, error) {
	r := &reader{Location: l, from: from.Position, visit: visit, in: bufio.NewReaderSize(nil, 1<<20)}
	r.end = End{Segment: from.Segment, Position: from.Position}
	segments, err := l.Segments()
	if err != nil {
		return r.end, err
	}
	last := max(from.Segment, slices.Max(append(segments, 0)))
	for segment := from.Segment; segment <= last && err == nil; segment++ {
		err = r.segment(segment)
	}
	return r.end, err
}

type reader struct {
	Location
	from  int64
	visit func(Frame) error
	in    *bufio.Reader
	buf   []byte
	end   End
	begun bool    // a frame has been read
	bad   *Damage // the first frame that is not valid, once it is met
	hole  bool    // that frame looks like a write that never reached the disk
}

func (r *reader) segment(number uint64) error {
	file, err := r.FS.Open(r.Path(number), os.O_RDONLY)
	if errors.Is(err, os.ErrNotExist) {
		return &Damage{Path: r.Path(number), Cause: errSegmentMissing}
	} else if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	r.in.Reset(io.NewSectionReader(file, 0, size))
	if err := r.fill(min(size, segmentHeaderSize)); err != nil {
		return err
	}
	if err := r.checkSegmentHeader(r.buf, number); err != nil {
		return &Damage{Path: r.Path(number), Cause: err}
	}
	offset := int64(segmentHeaderSize)
	if r.bad == nil {
		if offset, err = r.frames(number, size); err != nil {
			return err
		}
	}
	r.in.Reset(io.NewSectionReader(file, offset, size-offset))
	return r.rest(number, offset)
}

func (r *reader) fill(n int64) error {
	r.buf = slices.Grow(r.buf[:0], int(n))[:n]
	_, err := io.ReadFull(r.in, r.buf)
	return err
}

// frames reads a segment's frames for as long as they are valid, and returns where they end.
func (r *reader) frames(number uint64, size int64) (offset int64, err error) {
	seal, h := r.seal(number), frameHeader{}
	for offset = segmentHeaderSize; ; offset += frameHeaderSize + h.length {
		if !r.begun || offset > segmentHeaderSize {
			r.end.Segment, r.end.Offset = number, offset
		}
		if err := r.fill(min(frameHeaderSize, size-offset)); err != nil || isZero(r.buf) {
			return offset, err
		}
		if len(r.buf) < frameHeaderSize || !h.get(r.buf, seal, offset) {
			r.reject(number, offset, "a frame's header is not valid", hasHole(r.buf, offset))
			return offset, nil
		}
		if h.position > r.end.Position || r.end.Position > r.from && h.position != r.end.Position {
			r.reject(number, offset, "changes are missing before this frame", true)
			return offset, nil
		}
		if err := r.fill(min(h.length, size-offset-frameHeaderSize)); err != nil {
			return offset, err
		}
		if int64(len(r.buf)) < h.length || crc32.Checksum(r.buf, castagnoli) != h.checksum {
			r.reject(number, offset, "a frame fails its checksum", int64(len(r.buf)) < h.length || hasHole(r.buf, offset+frameHeaderSize))
			return offset, nil
		}
		r.begun = true
		if skip := r.end.Position - h.position; skip < h.length {
			if err := r.visit(Frame{r.buf[skip:], r.end.Position, h.time, number, offset}); err != nil {
				return offset, err
			}
			r.end.Position = h.position + h.length
		}
	}
}

func (r *reader) reject(number uint64, offset int64, why string, hole bool) {
	r.bad, r.hole = &Damage{r.Path(number), offset, errors.New(why)}, hole
}

// rest looks through what follows the valid frames for proof that they were not the last.
func (r *reader) rest(number uint64, start int64) error {
	seal, h := r.seal(number), frameHeader{}
	for offset := start; ; {
		window, err := r.in.Peek(r.in.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if data := len(window) - bytes.Count(window, []byte{0}); data > 0 {
			if r.end.TornBytes += int64(data); r.bad == nil {
				r.reject(number, start, "a frame has been overwritten with zeros", true)
			}
			for i := 0; i+frameHeaderSize <= len(window); i++ {
				if !h.get(window[i:], seal, offset+int64(i)) {
					continue
				}
				if later := r.Path(number) != r.bad.Path || offset+int64(i) > r.bad.Offset; later && !r.hole || h.synced > r.end.Position {
					return r.bad
				}
			}
		}
		if err != nil {
			return nil
		}
		n, _ := r.in.Discard(len(window) - frameHeaderSize + 1)
		offset += int64(n)
	}
}

func isZero(b []byte) bool { return bytes.Count(b, []byte{0}) == len(b) }

// hasHole reports whether b, which is at an offset of its file, is zero throughout its part
// of some sector.
func hasHole(b []byte, offset int64) bool {
	for n := int(sector - offset%sector); len(b) > 0; n = sector {
		if n = min(n, len(b)); isZero(b[:n]) {
			return true
		}
		b = b[n:]
	}
	return false
}

// Cut drops all that follows the end and syncs what is before it from a segment on, which
// a killed process may have left unsynced. It returns where a new Writer starts.
//
// Later segments are emptied rather than removed, so the newest number never goes back. The
// new Writer replaces the last of them.
func (l Location) Cut(first uint64, end End) (Cursor, error) {
	segments, err := l.Segments()
	for _, number := range slices.Backward(segments) {
		if err == nil && number >= first {
			err = l.settle(number, end)
		}
	}
	return Cursor{Segment: slices.Max(append(segments, end.Segment+1)), Position: end.Position}, err
}

func (l Location) settle(number uint64, end End) error {
	file, err := l.FS.Open(l.Path(number), os.O_RDWR)
	if err != nil {
		return err
	}
	if number == end.Segment {
		err = file.Truncate(end.Offset)
	} else if number > end.Segment {
		err = file.Truncate(segmentHeaderSize)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// CheckReaches returns a *Damage if a segment that has been begun is gone, and all after it.
// Read cannot tell that from the files that are left.
func (l Location) CheckReaches(segment uint64) error {
	segments, err := l.Segments()
	if last := slices.Max(append(segments, 0)); err == nil && last < segment {
		return &Damage{Path: l.Path(last + 1), Cause: errSegmentMissing}
	}
	return err
}
