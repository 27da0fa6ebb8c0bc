// Package dict is the off-heap hash table of byte-string keys and values behind
// hashes, sets and the member index of sorted sets. Only data types call it.
//
// Entries are packed in a [Page]. A small collection is one page, held in its
// record's value in the order of insertion ([Small]); a large one is a [Table] of
// pages of at most a kilobyte. Both are used in the same way: Find gives a [Slot],
// and Put, SetDeadline and Remove act on it without a second lookup.
//
// Slices that the package returns, and slots, die at the next change. Slices that
// are passed to a change must not point into the collection that it changes.
package dict

import "github.com/sorrel-db/sorrel/internal/arena"

// Entry is a key with what is stored under it.
type Entry struct {
	Key, Value []byte
	// Deadline is a number below 2^48 that the package only stores. Zero takes no room.
	Deadline int64
}

// A cell is a packed entry. Its size is in the page's index, with a flag that tells
// a bare key, which is all that a set needs, from the long layout:
//
//	descriptor  the key's length or farKey, and deadlineFlag
//	deadline    6 bytes, if the flag is set
//	body        key and value; or, if they are far, that is in a block of their own,
//	            its Ref, both lengths and the top of the hash, 6 bytes each
const (
	sizeMask = 0x7f
	longFlag = 0x80

	farKey       = 0x7f
	deadlineFlag = 0x80

	numberSize = 6
	farSize    = 4 * numberSize
	// maxNear bounds a key and value kept in the cell. It leaves room for a deadline.
	maxNear = sizeMask - 1 - numberSize
)

type cell struct {
	bytes []byte
	long  bool
}

type cellBuffer [sizeMask]byte

func putNumber(b []byte, n uint64) { arena.PutRef(b, arena.Ref(n)) }
func getNumber(b []byte) uint64    { return uint64(arena.GetRef(b)) }

// cellSize returns the size of the cell that pack returns.
func (e *Entry) cellSize() int {
	size := len(e.Key) + len(e.Value)
	if size > maxNear {
		size = farSize
	} else if size == len(e.Key) && e.Deadline == 0 {
		return size
	}
	if e.Deadline != 0 {
		size += numberSize
	}
	return 1 + size
}

// pack returns the cell of e, allocating its block if it is far.
func (buf *cellBuffer) pack(m *arena.Mem, hash uint64, e *Entry) cell {
	size := len(e.Key) + len(e.Value)
	if size <= maxNear {
		return buf.join(len(e.Key), e.Deadline, e.Key, e.Value)
	}
	ref, b := m.Alloc(size)
	copy(b[copy(b, e.Key):], e.Value)
	var body [farSize]byte
	arena.PutRef(body[:], ref)
	putNumber(body[numberSize:], uint64(len(e.Key)))
	putNumber(body[2*numberSize:], uint64(len(e.Value)))
	putNumber(body[3*numberSize:], hash>>16)
	return buf.join(farKey, e.Deadline, body[:], nil)
}

// join returns the cell whose body is head and then tail.
func (buf *cellBuffer) join(keyLen int, deadline int64, head, tail []byte) cell {
	if keyLen == len(head)+len(tail) && deadline == 0 {
		return cell{bytes: buf[:copy(buf[:], head)]}
	}
	n := 1
	buf[0] = byte(keyLen)
	if deadline != 0 {
		buf[0] |= deadlineFlag
		putNumber(buf[n:], uint64(deadline))
		n += numberSize
	}
	n += copy(buf[n:], head)
	n += copy(buf[n:], tail)
	return cell{buf[:n], true}
}

// redate returns a copy of c with another deadline.
func (buf *cellBuffer) redate(c cell, deadline int64) cell {
	keyLen, _, body := c.parts()
	return buf.join(keyLen, deadline, body, nil)
}

func (c cell) parts() (keyLen int, deadline int64, body []byte) {
	b := c.bytes
	switch {
	case !c.long:
		return len(b), 0, b
	case b[0]&deadlineFlag == 0:
		return int(b[0]), 0, b[1:]
	}
	return int(b[0] &^ deadlineFlag), int64(getNumber(b[1:])), b[1+numberSize:]
}

// far returns the body of a far cell, which starts with its Ref, or else nil.
func (c cell) far() []byte {
	if !c.long || c.bytes[0]&^deadlineFlag != farKey {
		return nil
	}
	return c.bytes[len(c.bytes)-farSize:]
}

func (c cell) unpack(m *arena.Mem, e *Entry) {
	keyLen, deadline, body := c.parts()
	if keyLen == farKey {
		keyLen = int(getNumber(body[numberSize:]))
		body = m.Read(arena.GetRef(body))[:keyLen+int(getNumber(body[2*numberSize:]))]
	}
	e.Key, e.Value, e.Deadline = body[:keyLen], body[keyLen:], deadline
}

// release frees the block of a far cell.
func (c cell) release(m *arena.Mem) {
	if body := c.far(); body != nil {
		m.Free(arena.GetRef(body))
	}
}

// blocks returns the number of blocks that the cell owns.
func (c cell) blocks() int {
	if c.far() != nil {
		return 1
	}
	return 0
}

func (c cell) sizeByte() byte {
	if c.long {
		return byte(len(c.bytes)) | longFlag
	}
	return byte(len(c.bytes))
}
