package lua

// This file holds every use of package unsafe: the layout of a Value, and the
// unchecked access to registers and instructions in the dispatch loop.

import (
	"math"
	"unsafe"
)

// Value is any Lua value. The zero Value is nil. Compare values with RawEqual.
//
// A number has a mark in p and its bits in n. Otherwise the top four bits of n
// are the Type, and p is the object or a mark. A string has its bytes at p, its
// length in the low 32 bits of n and, once known, its hash in the 28 between.
type Value struct {
	p unsafe.Pointer
	n uint64
}

// marks lends distinct addresses to values that have no object. It is never written.
var marks [8]byte

const (
	markNumber = iota
	markFalse
	markTrue
	markEmpty
	markNull
	markPairs  // in a loop's hidden register, with the position in n
	markIpairs // likewise
)

const (
	typeShift   = 60
	hashShift   = 32
	hashMask    = 1<<28 - 1
	tagBoolean  = uint64(TypeBoolean) << typeShift
	tagString   = uint64(TypeString) << typeShift
	tagTable    = uint64(TypeTable) << typeShift
	tagFunction = uint64(TypeFunction) << typeShift
	tagUserdata = uint64(TypeUserdata) << typeShift
	tagThread   = uint64(TypeThread) << typeShift

	maxStringBytes = min(math.MaxUint32, math.MaxInt)
)

func marked(mark int, n uint64) Value { return Value{unsafe.Pointer(&marks[mark]), n} }
func (v Value) has(mark int) bool     { return v.p == unsafe.Pointer(&marks[mark]) }
func (v Value) address() uintptr      { return uintptr(v.p) }

// set copies word by word, as one wide load of two fresh stores would stall the processor.
func (v *Value) set(from *Value) { v.p, v.n = from.p, from.n }

// setNumber spares the write barrier when the slot holds a number already.
func (v *Value) setNumber(f float64) {
	v.n = math.Float64bits(f)
	if v.p != unsafe.Pointer(&marks[markNumber]) {
		v.p = unsafe.Pointer(&marks[markNumber])
	}
}

// String returns s, which must be shorter than 4 GiB, as a value. It neither
// copies s nor charges for it; see State.NewString.
func String(s string) Value {
	if s == "" {
		return marked(markEmpty, tagString)
	}
	return Value{unsafe.Pointer(unsafe.StringData(s)), tagString | uint64(uint32(len(s)))}
}

// stringOf views b as a string. The bytes must not change while it is in use.
func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes views a string as bytes, which must not be written. Other values give nil.
func (v Value) Bytes() []byte {
	if !v.IsString() {
		return nil
	}
	return unsafe.Slice((*byte)(v.p), uint32(v.n))
}

// These four trust the caller to have checked the type.
func (v Value) str() string           { return unsafe.String((*byte)(v.p), uint32(v.n)) }
func (v Value) table() *Table         { return (*Table)(v.p) }
func (v Value) function() *Function   { return (*Function)(v.p) }
func (v Value) coroutine() *Coroutine { return (*Coroutine)(v.p) }

// Value returns t as a value.
func (t *Table) Value() Value { return Value{unsafe.Pointer(t), tagTable} }

// Value returns f as a value.
func (f *Function) Value() Value { return Value{unsafe.Pointer(f), tagFunction} }

// Value returns co as a value.
func (co *Coroutine) Value() Value { return Value{unsafe.Pointer(co), tagThread} }

// Sizes in bytes, for addressing and for the memory count.
const (
	valueBytes     = int(unsafe.Sizeof(Value{}))
	entryBytes     = int(unsafe.Sizeof(entry{}))
	tableBytes     = int(unsafe.Sizeof(Table{}))
	functionBytes  = int(unsafe.Sizeof(Function{}))
	upvalueBytes   = int(unsafe.Sizeof(upvalue{}))
	coroutineBytes = int(unsafe.Sizeof(Coroutine{}))
	frameBytes     = int(unsafe.Sizeof(frame{}))
	instrBytes     = int(unsafe.Sizeof(instr{}))
)

// window is the registers of a frame. Entering a function makes the stack
// long enough for them all. It is stale once the stack may have grown.
type window struct{ p unsafe.Pointer }

// register is a register's offset in bytes.
type register uint16

func (l *State) window() window {
	return window{unsafe.Add(unsafe.Pointer(unsafe.SliceData(l.stack)), l.frame.base*valueBytes)}
}

func (w window) at(r register) *Value { return (*Value)(unsafe.Add(w.p, r)) }

// after returns the register n places after v.
func (v *Value) after(n int) *Value { return (*Value)(unsafe.Add(unsafe.Pointer(v), n*valueBytes)) }

// next is safe because code ends with a spare instruction that never runs.
func (i *instr) next() *instr { return (*instr)(unsafe.Add(unsafe.Pointer(i), instrBytes)) }

func (p *proto) indexOf(i *instr) int {
	return int(uintptr(unsafe.Pointer(i))-uintptr(unsafe.Pointer(&p.code[0]))) / instrBytes
}
