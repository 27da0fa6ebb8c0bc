// Package record owns the packed form of one key: its name, type, deadline, access
// clock and value, in one block of the arena. The keyspace links records into its
// tables; a data type keeps its whole state in a record's value and in blocks that
// hang from it.
//
//	header    6 bytes, see below
//	deadline  8 bytes, if the header says so
//	length    4 bytes, if the key is too long for the header
//	key
//	value     the bytes, or for a long value the Ref and length of its own block
package record

import (
	"encoding/binary"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// The fields of the header, from the lowest bit.
const (
	keyLenMask   = 1<<8 - 1 // all ones: the length follows the deadline
	valueShift   = 8
	valueLenMask = 1<<11 - 1 // all ones: the value is in its own block
	phaseFlag    = 1 << 19
	deadlineFlag = 1 << 20
	kindShift    = 21
	kindMask     = 1<<5 - 1
	accessShift  = 26

	// AccessMask covers the bits of the access clock.
	AccessMask = 1<<22 - 1

	headerSize   = 6
	deadlineSize = 8
	externalSize = arena.RefSize + 6 // the Ref and the length
	maxInline    = valueLenMask - 1
)

// A Home is where a record is linked from. It hears when the record moves.
type Home interface {
	Moved(r *Record, from arena.Ref)
}

// Record is a handle on one record, good while the key's lock is held and nothing
// changes the record through another handle. The zero Record names none.
//
// Slices that its methods return die at the next change of the record.
type Record struct {
	// Mem reaches the record and the blocks of its value.
	Mem *arena.Mem
	// Home may be nil for a record that is in no table.
	Home Home

	ref    arena.Ref
	header uint64
	block  []byte // the used part
	keyOff int
	valOff int
}

// Open points the handle at the record at an address.
func (r *Record) Open(address uint64) { r.parse(r.Mem.From(address), address) }

// Image returns the record's own bytes.
func (r *Record) Image() []byte { return r.block }

// OpenImage points the handle, for reading only, at a copy of a record's Image.
func (r *Record) OpenImage(image []byte) { r.parse(image, 0) }

func (r *Record) parse(b []byte, address uint64) {
	header := get48(b)
	keyOff, keyLen := headerSize+int(header&deadlineFlag/(deadlineFlag/deadlineSize)), int(header&keyLenMask)
	if keyLen == keyLenMask {
		keyOff, keyLen = keyOff+4, int(binary.LittleEndian.Uint32(b[keyOff:]))
	}
	r.header, r.keyOff, r.valOff = header, keyOff, keyOff+keyLen
	size := keyOff + keyLen + storedLen(r.inlineLen())
	r.ref, r.block = arena.RefAt(address, size), b[:size:size]
}

// Clear makes the handle name no record.
func (r *Record) Clear() { r.ref = 0 }

// Exists reports whether the handle names a record.
func (r *Record) Exists() bool { return r.ref != 0 }

// Ref returns the record's block.
func (r *Record) Ref() arena.Ref { return r.ref }

// Key returns the key's name.
func (r *Record) Key() []byte { return r.block[r.keyOff:r.valOff] }

// Kind returns the number of the value's type.
func (r *Record) Kind() Kind { return Kind(r.header >> kindShift & kindMask) }

// Deadline returns when the key expires, in Unix milliseconds, or 0 for never.
func (r *Record) Deadline() int64 {
	if r.header&deadlineFlag == 0 {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(r.block[headerSize:]))
}

// Access returns the access clock, whose meaning is the eviction policy's.
func (r *Record) Access() uint32 { return uint32(r.header>>accessShift) & AccessMask }

// Glance returns the access clock and deadline of the record at an address, which is
// quicker than opening it.
func (r *Record) Glance(address uint64) (access uint32, deadline int64) {
	b := r.Mem.From(address)
	glanced := Record{header: get48(b), block: b}
	return glanced.Access(), glanced.Deadline()
}

// SetAccess sets the access clock. That is not data, so it is not announced.
func (r *Record) SetAccess(clock uint32) {
	if clock != r.Access() {
		r.header = r.header&(1<<accessShift-1) | uint64(clock)<<accessShift
		r.putHeader()
	}
}

// Phase returns the bit by which a snapshot tells the records that it has yet to save.
func (r *Record) Phase() bool { return r.header&phaseFlag != 0 }

// SetPhase sets that bit. It is not data, so it is not announced.
func (r *Record) SetPhase(phase bool) {
	if phase != r.Phase() {
		r.header ^= phaseFlag
		r.putHeader()
	}
}

// External reports whether the value has a block of its own.
func (r *Record) External() bool { return r.inlineLen() > maxInline }

// Value returns the value for reading.
func (r *Record) Value() []byte {
	if !r.External() {
		return r.block[r.valOff:]
	}
	return r.externalValue()
}

func (r *Record) externalValue() []byte {
	ref, n := r.external()
	return r.Mem.Read(ref)[:n]
}

// Edit announces the value and returns it for writing in place.
func (r *Record) Edit() []byte {
	if r.inlineLen() <= maxInline {
		r.Mem.Write(r.ref)
		return r.block[r.valOff:]
	}
	return r.Splice(0, len(r.Value()), len(r.Value()))
}

// Create points the handle at a new record with a value of n arbitrary bytes, which
// it returns for writing.
func (r *Record) Create(key []byte, kind Kind, deadline int64, n int) []byte {
	r.header = uint64(kind) << kindShift
	r.build(key, deadline, n)
	return r.newValue(n)
}

// Reset replaces the type, deadline and value, keeping the block if it can. It
// returns the n bytes of the value for writing. Blocks that hang from the old value
// are the caller's to free.
func (r *Record) Reset(kind Kind, deadline int64, n int) []byte {
	r.header = r.header&^(kindMask<<kindShift) | uint64(kind)<<kindShift
	if r.External() {
		ref, _ := r.external()
		r.Mem.Free(ref)
	}
	r.reshape(deadline, n, 0)
	return r.newValue(n)
}

// SetDeadline changes the deadline; 0 removes it. The keyspace calls it, as it has
// to know too.
func (r *Record) SetDeadline(deadline int64) {
	r.reshape(deadline, r.inlineLen(), len(r.block)-r.valOff)
}

// Splice replaces del bytes of the value at off with a gap of ins bytes for the
// caller to fill, and returns the whole value. Of a long value only the gap and
// what moved are announced, so the caller writes nothing else, or calls Edit first.
func (r *Record) Splice(off, del, ins int) []byte {
	n := r.inlineLen()
	size := n - del + ins
	if n > maxInline || size > maxInline {
		return r.spliceExternal(off, del, ins)
	}
	ref, old := r.ref, r.block
	off += r.valOff
	if size += r.valOff; arena.RoundUp(size) == ref.Size() {
		r.block = r.Mem.Write(ref)[:size]
		if ins == del {
			return r.block[r.valOff:]
		}
	} else {
		r.ref, r.block = r.Mem.Alloc(size)
		r.block = r.block[:size]
		copy(r.block, old[:off])
	}
	copy(r.block[off+ins:], old[off+del:])
	r.setInlineLen(size - r.valOff)
	r.leave(ref)
	return r.block[r.valOff:]
}

// spliceExternal is Splice where the value has its own block before or after.
func (r *Record) spliceExternal(off, del, ins int) []byte {
	old := r.Value()
	size := len(old) - del + ins
	if !r.External() {
		ref, b := r.Mem.Alloc(size)
		copy(b, old[:off])
		copy(b[off+ins:], old[off+del:])
		r.reshape(r.Deadline(), size, 0)
		r.setExternal(ref, size)
		return b[:size]
	}
	ref, _ := r.external()
	if size <= maxInline {
		r.reshape(r.Deadline(), size, 0)
		b := r.Value()
		copy(b, old[:off])
		copy(b[off+ins:], old[off+del:])
		r.Mem.Free(ref)
		return b
	}
	if lent := ref; r.Mem.Lent(lent) {
		ref = r.Mem.Clone(lent)
		r.Mem.Free(lent)
	}
	ref, b := r.Mem.Splice(ref, len(old), off, del, ins)
	r.Mem.Write(r.ref)
	r.setExternal(ref, size)
	return b[:size]
}

// Lend keeps a value of at least arena.MinLoan bytes readable and unchanged, whatever happens
// to the record, until the block is given to Mem.Return.
func (r *Record) Lend() arena.Ref {
	ref, _ := r.external()
	r.Mem.Lend(ref)
	return ref
}

// Rename points the handle at a new record that has another key and takes over this
// one's value and all else. The old record must be in no table; it is freed.
func (r *Record) Rename(key []byte) {
	ref, value := r.ref, r.block[r.valOff:]
	r.build(key, r.Deadline(), r.inlineLen())
	copy(r.block[r.valOff:], value)
	r.Mem.Free(ref)
}

// Walk takes v over the record's own blocks, not those that hang from its value.
func (r *Record) Walk(v *arena.Visitor) {
	from := r.ref
	if ref := v.Enter(from); ref != from {
		r.Open(ref.Address())
		if r.Home != nil {
			r.Home.Moved(r, from)
		}
	}
	if r.External() {
		ref, n := r.external()
		if moved := v.Leaf(ref); moved != ref {
			r.setExternal(moved, n)
		}
	}
	v.Leave(r.ref)
}

// Free frees the record's own blocks. It must be in no table.
func (r *Record) Free() {
	if r.External() {
		ref, _ := r.external()
		r.Mem.Free(ref)
	}
	r.Mem.Free(r.ref)
	r.Clear()
}

// build allocates a block and writes all but the value, whose length will be n.
func (r *Record) build(key []byte, deadline int64, n int) {
	r.header = r.header&^(keyLenMask|deadlineFlag) | uint64(min(len(key), keyLenMask))
	r.keyOff = headerSize
	if deadline != 0 {
		r.header |= deadlineFlag
		r.keyOff += deadlineSize
	}
	if len(key) >= keyLenMask {
		r.keyOff += 4
	}
	r.valOff = r.keyOff + len(key)
	size := r.valOff + storedLen(n)
	ref, b := r.Mem.Alloc(size)
	r.ref, r.block = ref, b[:size]
	r.setInlineLen(n)
	if deadline != 0 {
		binary.LittleEndian.PutUint64(b[headerSize:], uint64(deadline))
	}
	if len(key) >= keyLenMask {
		binary.LittleEndian.PutUint32(b[r.keyOff-4:], uint32(len(key)))
	}
	copy(b[r.keyOff:], key)
}

// reshape gives the record a deadline and room for a value of length n, keeping
// the first keep stored bytes of the old one. It leaves the block announced.
func (r *Record) reshape(deadline int64, n, keep int) {
	ref, size := r.ref, r.valOff+storedLen(n)
	if (deadline != 0) == (r.header&deadlineFlag != 0) && arena.RoundUp(size) == ref.Size() {
		r.block = r.Mem.Write(ref)[:size]
		r.setInlineLen(n)
		if deadline != 0 {
			binary.LittleEndian.PutUint64(r.block[headerSize:], uint64(deadline))
		}
		return
	}
	kept := r.block[r.valOff:][:keep]
	r.build(r.Key(), deadline, n)
	copy(r.block[r.valOff:], kept)
	r.leave(ref)
}

// leave finishes a move from the block old, if there was one.
func (r *Record) leave(old arena.Ref) {
	if old == r.ref {
		return
	}
	if r.Home != nil {
		r.Home.Moved(r, old)
	}
	r.Mem.Free(old)
}

func (r *Record) newValue(n int) []byte {
	if n <= maxInline {
		return r.block[r.valOff:]
	}
	ref, b := r.Mem.Alloc(n)
	r.setExternal(ref, n)
	return b[:n]
}

// storedLen returns how many bytes of the record a value of length n takes.
func storedLen(n int) int {
	if n > maxInline {
		return externalSize
	}
	return n
}

// inlineLen returns the value's length, or more than maxInline if it has its own block.
func (r *Record) inlineLen() int { return int(r.header >> valueShift & valueLenMask) }

func (r *Record) setInlineLen(n int) {
	r.header = r.header&^(valueLenMask<<valueShift) | uint64(min(n, valueLenMask))<<valueShift
	r.putHeader()
}

func (r *Record) putHeader() { put48(r.block, r.header) }

func (r *Record) external() (arena.Ref, int) {
	b := r.block[r.valOff:]
	return arena.GetRef(b), int(binary.LittleEndian.Uint64(b[arena.RefSize-2:]) >> 16)
}

func (r *Record) setExternal(ref arena.Ref, n int) {
	b := r.block[r.valOff:]
	arena.PutRef(b, ref)
	put48(b[arena.RefSize:], uint64(n))
}

func get48(b []byte) uint64 {
	return uint64(binary.LittleEndian.Uint16(b[4:6]))<<32 | uint64(binary.LittleEndian.Uint32(b[:4]))
}

func put48(b []byte, v uint64) {
	binary.LittleEndian.PutUint16(b[4:], uint16(v>>32))
	binary.LittleEndian.PutUint32(b, uint32(v))
}
