package stream

import (
	"bytes"
	"encoding/binary"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// block describes a run of entries. Its bytes are the field names of the first entry that it
// was given, and then the entries:
//
//	names  their number, then the length and bytes of each
//	entry  size, flags, ID, fields, size
//
// An entry's size stands at both of its ends, so a block can be read in either direction. The
// ID is a distance from base. The fields are only the values if the entry has the block's
// names, or else their number and then names and values. Numbers and lengths are varints.
//
// A deleted entry keeps its bytes until the block has no other. An entry that is long fills a
// block by itself, so nothing ever copies it.
type block struct {
	ref        arena.Ref
	used       uint32
	start      uint32 // offset of the first entry that is not deleted
	live       uint32 // entries that are not deleted
	total      uint32 // entries that it was given
	nominal    uint64 // see nominalSize
	base, last ID     // of the first and last entry that it was given
}

const (
	blockSize = 64

	// MaxEntryBytes bounds the names and values of one entry together.
	MaxEntryBytes = 1 << 30
	// maxBlockBytes bounds a block of several entries, whatever the Limits.
	maxBlockBytes = 32 << 10
	// maxReserve bounds the room that a new tail gets ahead of need.
	maxReserve = 4 << 10

	deletedFlag  = 1
	ownNamesFlag = 2
	// longSize in the outermost byte of an entry says that the size is in the next four.
	longSize = 0xff
)

// Limits say when a block is full; 0 is no limit.
type Limits struct{ Entries, Bytes int }

func (b *block) full(fields [][]byte, limits Limits) bool {
	size := int(b.nominal) + nominalInt(int64(b.live)) + nominalInt(int64(b.total-b.live))
	for _, f := range fields {
		size += len(f)
	}
	return size+len(fields) >= maxBlockBytes || limits.Bytes > 0 && size >= limits.Bytes ||
		limits.Entries > 0 && int(b.total) >= limits.Entries
}

// newBlock returns a block of at least room bytes, to which the entry is yet to be appended.
func newBlock(m *arena.Mem, id ID, fields [][]byte, room int) block {
	names := uvarintLen(uint64(len(fields)/2)) + stringsLen(fields, 0, 2)
	ref, data := m.Alloc(max(room, names+framed(2+stringsLen(fields, 1, 2))))
	putStrings(data, binary.PutUvarint(data, uint64(len(fields)/2)), fields, 0, 2)
	return block{ref: ref, used: uint32(names), start: uint32(names), nominal: nominalHeader(fields), base: id}
}

func (b *block) append(m *arena.Mem, id ID, fields [][]byte) {
	ms, seq := id.Ms-b.base.Ms, id.Seq
	if ms == 0 {
		seq -= b.base.Seq
	}
	flags, from, step, body := byte(0), 1, 2, uvarintLen(ms)+uvarintLen(seq)
	if !hasNames(m.Read(b.ref), fields) {
		flags, from, step = ownNamesFlag, 0, 1
		body += uvarintLen(uint64(len(fields) / 2))
	}
	size := framed(body + stringsLen(fields, from, step))
	if need := int(b.used) + size; need > b.ref.Size() {
		b.resize(m, need+need/4)
	}
	e := m.WritePart(b.ref, int(b.used), size)
	at := frame(e)
	e[at] = flags
	at += 1 + binary.PutUvarint(e[at+1:], ms)
	at += binary.PutUvarint(e[at:], seq)
	if flags != 0 {
		at += binary.PutUvarint(e[at:], uint64(len(fields)/2))
	}
	putStrings(e, at, fields, from, step)
	b.nominal += nominalSize(int64(ms), int64(id.Seq-b.base.Seq), fields, flags != 0)
	b.used += uint32(size)
	b.live++
	b.total++
	b.last = id
}

func (b *block) resize(m *arena.Mem, size int) {
	ref, data := m.Alloc(size)
	copy(data, m.Read(b.ref)[:b.used])
	m.Free(b.ref)
	b.ref = ref
}

// seal gives back the room that a full block does not need.
func (b *block) seal(m *arena.Mem) {
	if arena.RoundUp(int(b.used)) < b.ref.Size() {
		b.resize(m, int(b.used))
	}
}

// remove deletes the entry at an offset.
func (b *block) remove(m *arena.Mem, at int) {
	if b.live--; b.live == 0 {
		return
	}
	data := m.Read(b.ref)
	e := entryAt(data, at)
	if at != int(b.start) {
		m.WritePart(b.ref, at+e.flagsAt(), 1)[0] |= deletedFlag
		return
	}
	for at += e.size(); entryAt(data, at).deleted(); {
		at += entryAt(data, at).size()
	}
	b.start = uint32(at)
}

// cutDeleted drops the deleted entries at the end.
func (b *block) cutDeleted(m *arena.Mem) {
	for data := m.Read(b.ref); ; b.total-- {
		at := entryBefore(data, int(b.used))
		if e := entryAt(data, at); !e.deleted() {
			b.last = e.id(b.base)
			return
		}
		b.used = uint32(at)
	}
}

// hasNames reports whether the fields have the names with which a block begins.
func hasNames(data []byte, fields [][]byte) bool {
	n, data := cutUvarint(data)
	if int(n)*2 != len(fields) {
		return false
	}
	for i := 0; i < len(fields); i += 2 {
		var name []byte
		if name, data = cutString(data); !bytes.Equal(name, fields[i]) {
			return false
		}
	}
	return true
}
