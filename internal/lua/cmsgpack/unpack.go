package cmsgpack

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/lua"
)

// maxUnpackDepth is about where Lua's own stack limit stops nested input.
const maxUnpackDepth = lua.MaxValues / 2

// unpacker pushes what it reads, so that the memory count sees unfinished tables.
type unpacker struct {
	l     *lua.State
	rest  string
	depth int
}

// unpack returns up to limit values from an offset, after the offset of the
// next or -1. With both at zero it returns all the values alone.
func unpack(l *lua.State, data string, limit, offset int) int {
	if offset < 0 || limit < 0 {
		l.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	}
	if offset > len(data) {
		l.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	u, all, n := unpacker{l: l, rest: data[offset:]}, limit == 0 && offset == 0, 0
	for ; u.rest != "" && (all || n < limit); n++ {
		l.NeedRoom(1, "too many return values at once; use unpack_one or unpack_limit instead.")
		l.Push(u.value())
	}
	if all {
		return n
	}
	next := len(data) - len(u.rest)
	if u.rest == "" {
		next = -1
	}
	l.Insert(l.Top()-n+1, lua.Int(next))
	return n + 1
}

func (u *unpacker) take(n uint64) string {
	if n > uint64(len(u.rest)) {
		u.l.Errorf("Missing bytes in input.")
	}
	taken := u.rest[:n]
	u.rest = u.rest[n:]
	return taken
}

func (u *unpacker) word(bytes uint64) (word uint64) {
	for _, c := range []byte(u.take(bytes)) {
		word = word<<8 | uint64(c)
	}
	return word
}

func (u *unpacker) value() lua.Value {
	switch c := u.take(1)[0]; {
	case c < fixMap || c >= fixMinus:
		return lua.Int(int(int8(c)))
	case c < fixArray:
		return u.table(uint64(c-fixMap), true)
	case c < fixString:
		return u.table(uint64(c-fixArray), false)
	case c < codeNil:
		return u.l.NewString(u.take(uint64(c - fixString)))
	case c == codeNil:
		return lua.Nil()
	case c == codeFalse || c == codeTrue:
		return lua.Bool(c == codeTrue)
	case c == float32Of:
		return lua.Number(float64(math.Float32frombits(uint32(u.word(4)))))
	case c == float64Of:
		return lua.Number(math.Float64frombits(u.word(8)))
	case c-uint8Of < 4: // the widest wraps to negative from 2^63, as scripts know it to
		return lua.Number(float64(int64(u.word(1 << (c - uint8Of)))))
	case c-int8Of < 4:
		spare := 64 - 8<<(c-int8Of)
		return lua.Number(float64(int64(u.word(1<<(c-int8Of))) << spare >> spare))
	case c-string8 < 3:
		return u.l.NewString(u.take(u.word(1 << (c - string8))))
	case c >= array16:
		return u.table(u.word(2<<(c&1)), c >= map16)
	}
	u.l.Errorf("Bad data format in input.")
	return lua.Nil()
}

// table reads items one by one; it never trusts the declared count with an allocation.
func (u *unpacker) table(count uint64, isMap bool) lua.Value {
	l := u.l
	if u.depth++; u.depth >= maxUnpackDepth {
		l.Errorf("stack overflow (in function mp_decode_to_lua_array)")
	}
	for range count {
		l.Poll()
		if l.Push(u.value()); isMap {
			l.Push(u.value())
		}
	}
	if u.depth--; isMap {
		return l.PopMap(int(count)).Value()
	}
	return l.PopList(int(count)).Value()
}
