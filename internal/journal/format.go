// Package journal keeps the ordered record of all changes in files and, for replicas, its end in
// memory. Persistence and replication call it.
//
// The journal is a stream of RESP commands, the same that a Redis primary sends to its
// replicas, and a position is an offset in that stream. The files only frame it. They are
// numbered segments, each a header and then frames, followed by zeros where room has been
// reserved. All numbers are little-endian and all checksums CRC-32C.
//
//	segment header, 40 bytes
//	  0  "SORRELJ\n"
//	  8  format version, 4 bytes
//	 12  ID of the journal, 16 bytes
//	 28  number of the segment, 8 bytes
//	 36  checksum of the above
//
//	frame: a header of 40 bytes, then whole atomic steps
//	  0  length of the steps, 8 bytes
//	  8  position of their start, 8 bytes
//	 16  position up to which the journal had been synced, 8 bytes
//	 24  Unix time in milliseconds, 8 bytes
//	 32  checksum of the steps
//	 36  checksum of the segment's header, the frame's offset and the above
//
// As that last checksum covers the random ID and the offset, nothing that a client stores
// can pass for a frame.
package journal

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

// Version is the format that this package writes, and the newest that it reads.
const Version = 1

const (
	magic             = "SORRELJ\n"
	segmentHeaderSize = 40
	frameHeaderSize   = 40
	segmentSuffix     = ".log"
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// ID tells one journal from another. It is random.
type ID [16]byte

// Location says where a journal is.
type Location struct {
	FS  vfs.FS
	Dir string
	ID  ID
}

// Prefix begins the name of each of the journal's files, so that its successor can be built
// in the same directory.
func (id ID) Prefix() string { return fmt.Sprintf("%x-", id[:8]) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return errors.New("a journal's ID has 32 digits")
	}
	_, err := hex.Decode(id[:], text)
	return err
}

// Path returns the file of a segment.
func (l Location) Path(segment uint64) string {
	return filepath.Join(l.Dir, fmt.Sprintf("%s%012d%s", l.ID.Prefix(), segment, segmentSuffix))
}

// Segments returns the numbers of the journal's segments, in order.
func (l Location) Segments() (numbers []uint64, err error) {
	names, err := l.FS.List(l.Dir)
	for _, name := range names {
		digits := strings.TrimSuffix(strings.TrimPrefix(name, l.ID.Prefix()), segmentSuffix)
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil && filepath.Base(l.Path(n)) == name {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func (l Location) segmentHeader(segment uint64) []byte {
	b := le.AppendUint64(append(le.AppendUint32([]byte(magic), Version), l.ID[:]...), segment)
	return le.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

func (l Location) checkSegmentHeader(b []byte, segment uint64) error {
	switch {
	case slices.Equal(b, l.segmentHeader(segment)):
		return nil
	case len(b) < segmentHeaderSize || string(b[:len(magic)]) != magic:
		return errors.New("the file does not begin as a journal segment")
	case le.Uint32(b[8:]) > Version:
		return fmt.Errorf("%w: it has format %d, and this version reads up to %d", ErrNewerFormat, le.Uint32(b[8:]), Version)
	case crc32.Checksum(b[:36], castagnoli) != le.Uint32(b[36:]):
		return errors.New("the segment's header fails its checksum")
	}
	return errors.New("the segment belongs to another journal, or has been renamed")
}

// seal is what a segment's frame headers are checksummed with.
type seal uint32

func (l Location) seal(segment uint64) seal { return seal(le.Uint32(l.segmentHeader(segment)[36:])) }

func (s seal) sum(header []byte, offset int64) uint32 {
	return crc32.Update(uint32(s)^uint32(offset), castagnoli, header[:36])
}

type frameHeader struct {
	length, position, synced, time int64
	checksum                       uint32
}

func (h *frameHeader) put(b []byte, s seal, offset int64) {
	for i, n := range [...]int64{h.length, h.position, h.synced, h.time} {
		le.PutUint64(b[8*i:], uint64(n))
	}
	le.PutUint32(b[32:], h.checksum)
	le.PutUint32(b[36:], s.sum(b, offset))
}

func (h *frameHeader) get(b []byte, s seal, offset int64) (valid bool) {
	*h = frameHeader{int64(le.Uint64(b)), int64(le.Uint64(b[8:])), int64(le.Uint64(b[16:])), int64(le.Uint64(b[24:])), le.Uint32(b[32:])}
	return h.time > 0 && h.length >= 0 && 0 <= h.synced && h.synced <= h.position && le.Uint32(b[36:]) == s.sum(b, offset)
}
