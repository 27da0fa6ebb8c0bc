package rdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const magicSize = len("REDIS0014")

// Magic reads the start of a file, and sets the reader's version.
func (r *Reader) Magic() {
	magic := string(r.Bytes(magicSize))
	digits, ok := strings.CutPrefix(magic, "REDIS")
	if !ok {
		digits, ok = strings.CutPrefix(magic, "VALKEY")
	}
	version, err := strconv.ParseUint(digits, 10, 16)
	switch r.Version = Version(version); {
	case !ok || err != nil:
		r.Fail(ErrNotRDB)
	case !r.Version.Readable():
		r.Fail(fmt.Errorf("%w %d: the newest known are Redis's %d and Valkey's %d", ErrVersion, version, Latest, Valkey))
	}
}

// Entry is a key up to its name, or something else that a file holds.
type Entry struct {
	// Op is an opcode, or for a key the type of its value.
	Op byte
	// IsKey is set if the name and the value of a key follow.
	IsKey bool
	// Deadline is a key's, in Unix milliseconds, or 0 for none.
	Deadline int64
	// IdleSeconds and Frequency are what an eviction policy knew of a key, or -1.
	IdleSeconds, Frequency int64
	// HasMeta is set if modules had attached data to a key. It has been passed over.
	HasMeta bool
	// DB is the database that OpSelect names.
	DB uint64
	// Name is that of an auxiliary field or a module. Value is the field's, or the source
	// of a function library.
	Name, Value []byte
	// Items are the data of a module. The first says whether it was saved before or after the keys.
	Items []ModuleItem
}

// Entry reads the next entry.
func (r *Reader) Entry(e *Entry) {
	*e = Entry{IdleSeconds: -1, Frequency: -1}
	for e.Op = r.Byte(); e.Op >= OpKeyMeta && r.keyPrefix(e); {
		e.Op = r.Byte()
	}
	if e.Op < OpKeyMeta {
		e.IsKey = true
		return
	}
	switch e.Op {
	case OpSelect:
		e.DB = r.Length()
	case OpResize:
		r.SkipLengths(2)
	case OpSlotInfo:
		r.SkipLengths(3)
	case OpAux:
		e.Name = bytes.Clone(r.Text()) // reading on may overwrite a source's piece
		e.Value = r.Text()
	case OpFunction:
		e.Value = r.Text()
	case OpModuleAux:
		e.Name = []byte(r.Module())
		e.Items = r.moduleItems()
	case OpKeyMeta: // Valkey's slot import: a job's name and its ranges of slots
		r.SkipText()
		r.Repeat(func() { r.SkipLengths(2) })
	case OpDraftFunction:
		r.Fail(errors.New("functions in the format of Redis 7.0's release candidates cannot be read"))
	}
}

// keyPrefix reads what an opcode says of the key that follows, if it is one of those.
func (r *Reader) keyPrefix(e *Entry) bool {
	switch e.Op {
	case OpDeadline:
		e.Deadline = Deadline(r.Int64())
	case OpDeadlineSecs:
		e.Deadline = Deadline(int64(binary.LittleEndian.Uint32(r.fixed(4))) * 1000)
	case OpIdle:
		e.IdleSeconds = int64(min(r.Length(), math.MaxInt32))
	case OpFrequency:
		e.Frequency = int64(r.Byte())
	case OpKeyMeta:
		if r.Version == Valkey {
			return false
		}
		e.HasMeta = true
		r.Repeat(func() {
			r.Skip(4) // the class
			r.SkipModuleData()
		})
	default:
		return false
	}
	return true
}

// Deadline converts a stored time, where -1 is never, to one where 0 is.
func Deadline(stored int64) int64 {
	if stored == -1 {
		return 0
	}
	return max(stored, 1)
}

// Magic writes the start of a file.
func (w *Writer) Magic() { w.Bytes(fmt.Appendf(nil, "REDIS%04d", w.Version)) }

// Aux writes an auxiliary field.
func (w *Writer) Aux(name, value string) {
	w.Byte(OpAux)
	w.Text([]byte(name))
	w.TextOrInt([]byte(value))
}

// Function writes the source of a function library.
func (w *Writer) Function(source []byte) {
	w.Byte(OpFunction)
	w.Text(source)
}

// Select writes the number of the database that the next keys belong to.
func (w *Writer) Select(db int) {
	w.Byte(OpSelect)
	w.Count(db)
}

// Resize writes how many keys the selected database has, and how many of them expire.
func (w *Writer) Resize(keys, expiring int) {
	w.Byte(OpResize)
	w.Count(keys)
	w.Count(expiring)
}

// Key writes a key up to its value. A deadline of 0 is none.
func (w *Writer) Key(name []byte, typ byte, deadline int64) {
	if deadline != 0 {
		w.Byte(OpDeadline)
		w.Int64(deadline)
	}
	w.buf = append(w.buf, typ)
	w.Text(name)
}

// End writes the end of a file and all that is buffered. It returns the file's checksum,
// and the first error.
func (w *Writer) End() (checksum uint64, err error) {
	w.Byte(OpEnd)
	checksum = Checksum(w.crc, w.buf)
	w.Int64(int64(checksum))
	w.flush()
	return checksum, w.err
}
