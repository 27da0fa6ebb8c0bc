package journal

import (
	"bufio"
	"hash/crc32"
	"io"
	"os"
)

// Scavenge shows visit every frame that is intact, from an offset of a segment on, whatever
// lies between them. Unlike those of Read, they need not follow from one another.
func (l Location) Scavenge(segment uint64, offset int64, visit func(Frame)) error {
	segments, err := l.Segments()
	r := &reader{Location: l, in: bufio.NewReaderSize(nil, 1<<20)}
	for _, number := range segments {
		if err == nil && number == segment {
			err = r.scavenge(number, offset, visit)
		} else if err == nil && number > segment {
			err = r.scavenge(number, 0, visit)
		}
	}
	return err
}

func (r *reader) scavenge(number uint64, offset int64, visit func(Frame)) error {
	file, err := r.FS.Open(r.Path(number), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	r.in.Reset(io.NewSectionReader(file, offset, size-offset))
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
