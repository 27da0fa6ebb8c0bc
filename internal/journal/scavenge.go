package journal

import (
	"bufio"
	"hash/crc32"
	"io"
	"os"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

// IDOf returns the ID that the header of a segment gives.
func IDOf(files vfs.FS, path string) (ID, error) {
	file, err := files.Open(path, os.O_RDONLY)
	if err != nil {
		return ID{}, err
	}
	defer file.Close()
	var b [segmentHeaderSize]byte
	if _, err := file.ReadAt(b[:], 0); err != nil {
		return ID{}, err
	}
	l := Location{ID: ID(b[12:])}
	if err := l.checkSegmentHeader(b[:], le.Uint64(b[28:])); err != nil {
		return ID{}, &Damage{Path: path, Cause: err}
	}
	return l.ID, nil
}

// Scavenge shows visit every frame that is intact, whatever lies between them. Unlike those of
// Read, they need not follow from one another.
func (l Location) Scavenge(visit func(Frame)) error {
	segments, err := l.Segments()
	r := &reader{Location: l, in: bufio.NewReaderSize(nil, 1<<20)}
	for _, number := range segments {
		if err == nil {
			err = r.scavenge(number, visit)
		}
	}
	return err
}

func (r *reader) scavenge(number uint64, visit func(Frame)) error {
	file, err := r.FS.Open(r.Path(number), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	var offset int64
	r.in.Reset(io.NewSectionReader(file, 0, size))
	for seal, h := r.seal(number), (frameHeader{}); offset+frameHeaderSize <= size; {
		header, err := r.in.Peek(frameHeaderSize)
		if err != nil {
			return err
		}
		if !h.get(header, seal, offset) || h.length > size-offset-frameHeaderSize {
			_, _ = r.in.Discard(1) // it is buffered
			offset++
			continue
		}
		if err := r.fill(frameHeaderSize + h.length); err != nil {
			return err
		}
		if steps := r.buf[frameHeaderSize:]; crc32.Checksum(steps, castagnoli) == h.checksum {
			visit(Frame{steps, h.position, h.time, number, offset})
		}
		offset += frameHeaderSize + h.length
	}
	return nil
}
