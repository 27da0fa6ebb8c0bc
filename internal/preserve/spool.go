// Package preserve keeps what writers change while a snapshot is being taken, on disk
// rather than in memory. The engine calls it.
package preserve

import (
	"io"
	"sync"
)

const (
	// spillBytes are gathered before they are written. A snapshot that meets fewer never
	// opens a file.
	spillBytes = 256 << 10
	// backlogBytes in memory make Throttle wait.
	backlogBytes = 4 * spillBytes
)

// File is a temporary file, which closing removes.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// Spool is a sequence of bytes that only grows. Appending never waits for the disk, so
// it can be done under locks. It is safe for concurrent use.
type Spool struct {
	create func() (File, error)

	mu       sync.Mutex
	changed  sync.Cond
	file     File
	onDisk   int64
	spilling []byte // follows what is on disk; empty unless a goroutine is writing it
	tail     []byte // follows that
	err      error
}

// NewSpool returns an empty spool, which calls create when it first needs a file.
func NewSpool(create func() (File, error)) *Spool {
	s := &Spool{create: create}
	s.changed.L = &s.mu
	return s
}

// Append adds bytes and returns the offset of the first. After a failure it drops them.
func (s *Spool) Append(parts ...[]byte) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	offset := s.size()
	if s.err != nil {
		return offset
	}
	for _, part := range parts {
		s.tail = append(s.tail, part...)
	}
	if len(s.spilling) == 0 && len(s.tail) >= spillBytes {
		s.spilling, s.tail = s.tail, s.spilling
		go s.spill(s.file)
	}
	return offset
}

func (s *Spool) size() int64 { return s.onDisk + int64(len(s.spilling)+len(s.tail)) }

// Size returns the number of bytes appended, or the failure that has lost some.
func (s *Spool) Size() (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size(), s.err
}

// spill writes for as long as there is enough. Only it changes spilling and onDisk meanwhile.
func (s *Spool) spill(file File) {
	var err error
	if file == nil {
		file, err = s.create()
	}
	for more := true; more; {
		if err == nil {
			_, err = file.WriteAt(s.spilling, s.onDisk)
		}
		s.mu.Lock()
		s.file, s.err = file, err
		s.onDisk += int64(len(s.spilling))
		if s.spilling = s.spilling[:0]; cap(s.spilling) > 2*backlogBytes {
			s.spilling = nil
		}
		if more = err == nil && len(s.tail) >= spillBytes; more {
			s.spilling, s.tail = s.tail, s.spilling
		}
		s.changed.Broadcast()
		s.mu.Unlock()
	}
}

// Throttle waits while the disk lags behind. The caller holds no locks.
func (s *Spool) Throttle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.tail) >= backlogBytes && s.err == nil {
		s.changed.Wait()
	}
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.Lock()
	file, err := s.file, s.err
	fromDisk := int(min(max(s.onDisk-offset, 0), int64(len(p))))
	n, skip := fromDisk, max(offset-s.onDisk, 0)
	for _, part := range [...][]byte{s.spilling, s.tail} {
		n += copy(p[n:], part[min(skip, int64(len(part))):])
		skip = max(skip-int64(len(part)), 0)
	}
	s.mu.Unlock()
	if err == nil && fromDisk > 0 {
		_, err = file.ReadAt(p[:fromDisk], offset)
	}
	if err != nil {
		return 0, err
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Close removes the file. Nothing may be appended any more.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.spilling) > 0 {
		s.changed.Wait()
	}
	if s.file != nil {
		_ = s.file.Close() // its contents are of no further use
	}
	s.file, s.tail = nil, nil
}
