package journal

import (
	"errors"
	"math"
	"sync"
)

const (
	chunkBytes  = 16 << 10
	spareChunks = 64
)

// ErrGone is the error for a position that is no longer kept.
var ErrGone = errors.New("that part of the journal is no longer kept")

// Backlog keeps the end of a journal in memory, once for any number of readers. It is safe for
// concurrent use.
type Backlog struct {
	mu sync.Mutex
	// chunks hold the bytes from start to end. All but the last are full.
	chunks, spare [][]byte
	start, end    int64
	size, slack   int64
	places        map[*Place]struct{}
}

// Place is a reader's position in a backlog, from which on the bytes are wanted.
type Place struct {
	backlog  *Backlog
	position int64 // guarded by the backlog's lock, as is void
	void     bool  // the journal has been replaced
}

// NewBacklog returns an empty backlog.
func NewBacklog() *Backlog { return &Backlog{places: map[*Place]struct{}{}} }

// SetLimits has the backlog keep size bytes, and for readers that are behind up to slack.
func (b *Backlog) SetLimits(size, slack int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.size, b.slack = size, max(size, slack)
	b.trim()
}

func (b *Backlog) goOnFrom(position int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if position != b.end {
		b.chunks, b.start, b.end = nil, position, position
	}
}

// Void ends all reading and drops what is kept, as it belongs to another history.
func (b *Backlog) Void() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for p := range b.places {
		p.void = true
	}
	clear(b.places)
	b.chunks, b.start = nil, b.end
}

func (b *Backlog) put(steps []byte) {
	if len(steps) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(steps) > 0 {
		if len(b.chunks) == 0 || len(b.chunks[len(b.chunks)-1]) == chunkBytes {
			b.trim()
			b.chunks = append(b.chunks, b.newChunk())
		}
		last := &b.chunks[len(b.chunks)-1]
		n := min(len(steps), chunkBytes-len(*last))
		*last, steps, b.end = append(*last, steps[:n]...), steps[n:], b.end+int64(n)
	}
}

func (b *Backlog) newChunk() (chunk []byte) {
	if n := len(b.spare); n > 0 {
		chunk, b.spare = b.spare[n-1], b.spare[:n-1]
		return chunk[:0]
	}
	return make([]byte, 0, chunkBytes)
}

func (b *Backlog) trim() {
	keep := b.end - b.size
	for p := range b.places {
		// One that has fallen out of the backlog has no use for the rest of it yet.
		if p.position >= max(b.start, b.end-b.slack) {
			keep = min(keep, p.position)
		}
	}
	for ; len(b.chunks) > 1 && b.start+chunkBytes <= keep; b.start += chunkBytes {
		if len(b.spare) < spareChunks {
			b.spare = append(b.spare, b.chunks[0])
		}
		b.chunks[0], b.chunks = nil, b.chunks[1:]
	}
}

// Span returns the first position that is kept, and the one after the last.
func (b *Backlog) Span() (start, end int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.start, b.end
}

// Bytes returns the memory in use.
func (b *Backlog) Bytes() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return int64(len(b.chunks)+len(b.spare)) * chunkBytes
}

// Wanted returns the earliest position of any reader.
func (b *Backlog) Wanted() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	wanted := int64(math.MaxInt64)
	for p := range b.places {
		wanted = min(wanted, p.position)
	}
	return wanted
}

// Join adds a reader at a position, which need not be kept.
func (b *Backlog) Join(position int64) *Place {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := &Place{backlog: b, position: position}
	b.places[p] = struct{}{}
	return p
}

// ErrReplaced is the error of a reader whose journal has been replaced by another history.
var ErrReplaced = errors.New("the data has been replaced")

// Read moves the place to a position and copies what follows. It returns ErrGone if that is
// before the backlog's start.
func (p *Place) Read(into []byte, position int64) (n int, err error) {
	b := p.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	switch p.position = position; {
	case p.void:
		return 0, ErrReplaced
	case position < b.start:
		return 0, ErrGone
	}
	for n < len(into) && p.position < b.end {
		offset := p.position - b.start
		copied := copy(into[n:], b.chunks[offset/chunkBytes][offset%chunkBytes:])
		n, p.position = n+copied, p.position+int64(copied)
	}
	return n, nil
}

// Leave removes the reader.
func (p *Place) Leave() {
	b := p.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.places, p)
	b.trim()
}
