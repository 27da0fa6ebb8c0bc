package journal

import (
	"errors"
	"os"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

const (
	clearedBytes = 256 << 10
	// Frames of smallFrameBytes and more would gain too little for being written twice.
	smallFrameBytes = clearedBytes / 8
)

// segment is a file that is being written.
type segment struct {
	file     vfs.File
	number   uint64
	seal     seal
	used     int64
	reserved int64
	cleared  int64 // zeros have been written up to here
}

// createSegment makes a segment with room reserved. It gets its name only once its header
// is synced, so a segment without one is always damage.
func (l Location) createSegment(number uint64, room int64) (*segment, error) {
	path := l.Path(number)
	temp := path + ".tmp"
	file, err := l.FS.Open(temp, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	s := &segment{file: file, number: number, seal: l.seal(number), used: segmentHeaderSize, reserved: segmentHeaderSize}
	if _, err = file.WriteAt(l.segmentHeader(number), 0); err == nil {
		err = s.reserve(room)
	}
	if err == nil {
		err = file.Sync()
	}
	// Windows does not rename an open file.
	if err = errors.Join(err, file.Close()); err == nil {
		err = l.FS.Rename(temp, path)
	}
	if err != nil {
		_ = l.FS.Remove(temp) // the next try overwrites it otherwise
		return nil, err
	}
	if err = l.FS.SyncDir(l.Dir); err == nil {
		s.file, err = l.FS.Open(path, os.O_RDWR)
	}
	return s, err
}

// reserve makes sure of room for n more bytes.
func (s *segment) reserve(n int64) error {
	if s.used+n <= s.reserved {
		return nil
	}
	if err := s.file.Reserve(s.reserved, s.used+n); err != nil {
		// A failed reservation can leave the disk's last blocks in the file.
		_ = s.file.Truncate(s.reserved)
		return err
	}
	s.reserved = s.used + n
	return nil
}

// clearAhead writes zeros over the next stretch of reserved room. The first sync of a block that
// was only reserved also has to commit the file system's own log, which takes most of its time.
// This way one sync pays that for many small frames. A failure only loses the gain.
func (s *segment) clearAhead() {
	if s.used < s.cleared {
		return
	}
	s.cleared = min(s.used+clearedBytes, s.reserved)
	_, _ = s.file.WriteAt(make([]byte, s.cleared-s.used), s.used)
}

// trim drops what follows the frames, and gives back its room.
func (s *segment) trim() error {
	s.reserved = s.used
	return s.file.Truncate(s.used)
}

// close is called once the frames have been synced, so a failure loses nothing.
func (s *segment) close() {
	_ = s.trim()
	_ = s.file.Close()
}
