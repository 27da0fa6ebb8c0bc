package scripting

import (
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/lua"
	luanumber "github.com/sorrel-db/sorrel/internal/lua/number"
)

const (
	// maxReplyDepth is about where Redis stops too.
	maxReplyDepth = 8000
	errTooDeep    = "ERR reached lua stack limit"
	// formatLen is the length of a verbatim string's format, such as "txt".
	formatLen = 3
)

// replier turns a script's result into its reply. It calls no metamethod, so no Lua runs.
type replier struct {
	*machine
	c     *engine.Call
	start int
	// cyclic is set once the depth limit has been met. Every further table is then an
	// error too, or one that holds itself twice would take for ever.
	cyclic bool
	err    error
}

func truncate(f float64) int64 { return luanumber.Int64(f) }

func (r *replier) value(v lua.Value, depth int) {
	w := &r.c.Reply
	switch v.Type() {
	case lua.TypeString:
		w.BulkString(v.Str())
	case lua.TypeNumber:
		w.Int(truncate(v.Float()))
	case lua.TypeTable:
		r.table(v.Table(), depth)
	case lua.TypeBoolean:
		switch {
		case r.script.RESP3:
			w.Bool(v.Truth())
		case v.Truth():
			w.Int(1)
		default:
			w.Null()
		}
	default:
		w.Null()
	}
}

// item writes a part of an aggregate, and reports whether to go on. Tables can share their
// parts, so a small result may stand for a reply of any size.
func (r *replier) item(v lua.Value, depth int) bool {
	if r.err == nil {
		r.err = r.c.CheckReply(r.start)
	}
	if r.err == nil {
		r.value(v, depth+1)
	}
	return r.err == nil
}

func (r *replier) table(t *lua.Table, depth int) {
	if r.cyclic = r.cyclic || depth == maxReplyDepth; r.cyclic {
		r.c.ReplyFailure(errTooDeep, false, false)
		return
	}
	if r.tagged(t, depth) {
		return
	}
	n := 0
	for !t.At(n + 1).IsNil() {
		n++
	}
	r.c.Reply.Array(n)
	for i := 1; i <= n && r.item(t.At(i), depth); i++ {
		continue
	}
}

// tagged writes a table that stands for something other than an array, if t is one.
func (r *replier) tagged(t *lua.Table, depth int) bool {
	w, words := &r.c.Reply, &r.words
	if v := t.Get(words.err); v.IsString() {
		r.c.ReplyFailure(lua.UntilZero(v.Str()), depth == 0, t.Get(words.counted).Truth())
	} else if v := t.Get(words.ok); v.IsString() {
		w.Status(lua.UntilZero(v.Str()))
	} else if v := t.Get(words.double); v.IsNumber() {
		w.Double(v.Float())
	} else if v := t.Get(words.bigNumber); v.IsString() {
		w.BigNumber(v.Str())
	} else if v := t.Get(words.verbatim).Table(); v != nil && v.Get(words.format).IsString() && v.Get(words.text).IsString() {
		format := lua.UntilZero(v.Get(words.format).Str()) + strings.Repeat(" ", formatLen)
		w.Verbatim(format[:formatLen], v.Get(words.text).Bytes())
	} else if v := t.Get(words.pairs).Table(); v != nil {
		w.Map(countPairs(v))
		v.All(func(key, value lua.Value) bool { return r.item(key, depth) && r.item(value, depth) })
	} else if v := t.Get(words.set).Table(); v != nil {
		w.Set(countPairs(v))
		v.All(func(key, _ lua.Value) bool { return r.item(key, depth) })
	} else {
		return false
	}
	return true
}

func countPairs(t *lua.Table) (n int) {
	for range t.All {
		n++
	}
	return n
}
