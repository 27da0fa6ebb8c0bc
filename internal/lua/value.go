package lua

import (
	"hash/maphash"
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/lua/number"
)

// Type is the type of a Value.
type Type uint8

// The types.
const (
	TypeNil Type = iota
	TypeBoolean
	TypeNumber
	TypeString
	TypeTable
	TypeFunction
	TypeUserdata
	TypeThread
)

var typeNames = [...]string{"nil", "boolean", "number", "string", "table", "function", "userdata", "thread"}

// String returns the name that Lua's type function gives.
func (t Type) String() string { return typeNames[t] }

// Nil returns nil.
func Nil() Value { return Value{} }

// Null returns the userdata that stands for JSON's null.
func Null() Value { return marked(markNull, tagUserdata) }

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return marked(markTrue, tagBoolean)
	}
	return marked(markFalse, tagBoolean)
}

// Number returns f as a value.
func Number(f float64) Value { return marked(markNumber, math.Float64bits(f)) }

// Int returns i as a number.
func Int(i int) Value { return Number(float64(i)) }

// Key is String with the hash worked out, for a table key that is used often.
func Key(s string) Value { return String(s).hashed() }

// The seeds keep a script from choosing keys that collide. Chunks carry hashes
// between states, so they are the same for the whole process.
var (
	stringSeed = maphash.MakeSeed()
	wordSeed   = maphash.String(stringSeed, "word")
)

// hashed returns the string v with its hash filled in.
func (v Value) hashed() Value {
	if v.stringHash() == 0 {
		v.n |= max(maphash.String(stringSeed, v.str())&hashMask, 1) << hashShift
	}
	return v
}

func (v Value) stringHash() uint32 { return uint32(v.n>>hashShift) & hashMask }
func (v Value) num() float64       { return math.Float64frombits(v.n) }
func (v Value) is(tag uint64) bool { return v.n == tag && !v.IsNumber() }

// Type returns the type of v.
func (v Value) Type() Type {
	if v.IsNumber() {
		return TypeNumber
	}
	return Type(v.n >> typeShift)
}

// IsNil reports whether v is nil.
func (v Value) IsNil() bool { return v.p == nil }

// IsNull reports whether v is Null.
func (v Value) IsNull() bool { return v.has(markNull) }

// IsNumber reports whether the type of v is number.
func (v Value) IsNumber() bool { return v.has(markNumber) }

// IsString reports whether the type of v is string.
func (v Value) IsString() bool { return Type(v.n>>typeShift) == TypeString && !v.IsNumber() }

// Truth reports whether v is neither nil nor false.
func (v Value) Truth() bool { return v.p != nil && !v.has(markFalse) }

// Float returns a number, or 0 for a value of another type.
func (v Value) Float() float64 {
	if !v.IsNumber() {
		return 0
	}
	return v.num()
}

// Str returns a string, or "" for a value of another type. It stays valid after the run.
func (v Value) Str() string {
	if !v.IsString() {
		return ""
	}
	return v.str()
}

// Table returns a table, or nil for a value of another type.
func (v Value) Table() *Table {
	if !v.is(tagTable) {
		return nil
	}
	return v.table()
}

// Function returns a function, or nil for a value of another type.
func (v Value) Function() *Function {
	if !v.is(tagFunction) {
		return nil
	}
	return v.function()
}

// Coroutine returns a coroutine, or nil for a value of another type.
func (v Value) Coroutine() *Coroutine {
	if !v.is(tagThread) {
		return nil
	}
	return v.coroutine()
}

// ToNumber converts a number, or a string that spells one.
func (v Value) ToNumber() (float64, bool) {
	if v.IsNumber() {
		return v.num(), true
	}
	return number.Parse(v.Str())
}

// IsText reports whether v is a string or a number, which Lua converts to one.
func (v Value) IsText() bool { return v.IsNumber() || v.IsString() }

// String returns v as tostring does in the absence of a metatable.
func (v Value) String() string {
	switch t := v.Type(); {
	case t == TypeString:
		return v.str()
	case t == TypeNumber:
		return string(number.Append(nil, v.num()))
	case t == TypeBoolean:
		return strconv.FormatBool(v.Truth())
	case t == TypeNil:
		return "nil"
	case v.IsNull():
		return "userdata: (nil)"
	default:
		// The seed hides where the process keeps its heap.
		return t.String() + ": 0x" + strconv.FormatUint((uint64(v.address())^wordSeed)&(1<<47-1)|1<<47, 16)
	}
}

// RawEqual compares two values without metamethods.
func RawEqual(a, b Value) bool {
	switch {
	case a.IsNumber():
		return b.IsNumber() && a.num() == b.num()
	case a.IsString():
		return b.IsString() && a.str() == b.str()
	}
	return a == b
}
