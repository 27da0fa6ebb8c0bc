package journal

import (
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
)

// keptBufferBytes bounds the buffer that is kept after a huge frame.
const keptBufferBytes = 4 << 20

// Tail is the end of a journal, where steps gather. It is safe for concurrent use.
type Tail struct {
	mu    sync.Mutex
	buf   []byte // room for a frame's header, then steps
	end   int64
	db    int // selected by the last Append
	rawDB int // selected by the last AppendRaw, which is what a replica's snapshot has to note
	// reselects has the next step select its database, for a reader that begins there.
	reselects bool

	backlog *Backlog // nil without one
	fed     int64    // it has been given all up to here
}

func (t *Tail) reset(at Cursor) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf, t.end, t.fed, t.rawDB, t.reselects = make([]byte, frameHeaderSize), at.Position, at.Position, at.DB, true
}

// Append adds an atomic step of count commands, which needs one database selected and
// leaves another, and returns the position after it.
func (t *Tail) Append(commands []byte, count, firstDB, lastDB int) int64 {
	t.mu.Lock()
	b := t.buf
	if count > 1 {
		b = append(b, "*1\r\n$5\r\nMULTI\r\n"...)
	}
	if firstDB != t.db || t.reselects {
		db := strconv.Itoa(firstDB)
		b = append(b, "*2\r\n$6\r\nSELECT\r\n$"+strconv.Itoa(len(db))+"\r\n"+db+"\r\n"...)
		t.reselects = false
	}
	if b = append(b, commands...); count > 1 {
		b = append(b, "*1\r\n$4\r\nEXEC\r\n"...)
	}
	end := t.end + int64(len(b)-len(t.buf))
	t.buf, t.end, t.db = b, end, lastDB
	t.mu.Unlock()
	return end
}

// SameDB tells AppendRaw that the steps select no database.
const SameDB = -1

// AppendRaw adds whole steps as they are, which leave a database selected, and returns the
// position after them.
func (t *Tail) AppendRaw(steps []byte, db int) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.buf, t.end = append(t.buf, steps...), t.end+int64(len(steps)); db != SameDB {
		t.rawDB, t.reselects = db, true
	}
	return t.end
}

// Position returns the position after the last step.
func (t *Tail) Position() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.end
}

// Mark returns a cursor at the end, without its segment. The next Append selects its database.
func (t *Tail) Mark() Cursor {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reselects = true
	return Cursor{Position: t.end, DB: t.rawDB}
}

// Feed has all further steps go to a backlog too, or for nil to none. An earlier one gets all
// that came before. The backlog starts afresh unless it ends where the tail does.
func (t *Tail) Feed(b *Backlog) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.feed()
	if t.backlog = b; b != nil {
		b.goOnFrom(t.end)
	}
}

func (t *Tail) feed() {
	if t.backlog != nil {
		t.backlog.put(t.buf[len(t.buf)-int(t.end-t.fed):])
	}
	t.fed = t.end
}

// take exchanges what has gathered for an empty buffer.
func (t *Tail) take(empty []byte) (frame []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.feed()
	frame, t.buf = t.buf, empty
	return frame
}

func emptied(frame []byte) []byte {
	if cap(frame) > keptBufferBytes {
		return make([]byte, frameHeaderSize)
	}
	return frame[:frameHeaderSize]
}

// Volatile is a journal without a file, which only feeds a backlog. Somebody has to call Await now
// and then, since steps for which no client waits gather until that.
type Volatile struct {
	Tail
	safe     atomic.Int64
	advanced func()
}

// NewVolatile returns a journal that goes on from a cursor. advanced is as in Options.
func NewVolatile(at Cursor, advanced func()) *Volatile {
	v := &Volatile{advanced: advanced}
	v.reset(at)
	v.safe.Store(at.Position)
	return v
}

// Safe returns the position up to which the backlog has been fed.
func (v *Volatile) Safe() int64 { return v.safe.Load() }

// Await feeds the backlog up to a position. It never fails.
func (v *Volatile) Await(position int64, _ <-chan struct{}) error {
	if v.safe.Load() >= position {
		return nil
	}
	runtime.Gosched() // other ready clients add their steps to the same write to the replicas
	v.mu.Lock()
	v.feed()
	v.buf = emptied(v.buf)
	moved := v.safe.Swap(v.end) != v.end
	v.mu.Unlock()
	if moved {
		v.advanced()
	}
	return nil
}
