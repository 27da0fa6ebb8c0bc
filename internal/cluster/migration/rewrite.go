package migration

import (
	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/hash"
	"github.com/sorrel-db/sorrel/internal/types/list"
	"github.com/sorrel-db/sorrel/internal/types/set"
	"github.com/sorrel-db/sorrel/internal/types/str"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

// pieceElements is the most elements in a command that builds a large collection.
const pieceElements = 512

// rewriter turns keys into the commands that make them. A large string, list, set, sorted set or hash
// goes in pieces, so that neither node holds a second copy of it, and the target's clients hardly wait.
type rewriter struct {
	send func(commands []byte) error
	out  resp.Writer
	err  error

	// The command that is being filled, if it has any arguments.
	mark resp.Mark
	args int
}

func (w *rewriter) key(r *record.Record, typ *record.Type) error {
	switch {
	case typ == str.Type && len(r.Value()) <= frameBytes:
		w.begin("SET", r)
		if w.add(r.Value()); r.Deadline() != 0 {
			w.add([]byte("PXAT"))
			w.addInt(r.Deadline())
		}
	case typ.Len(r) > pieceElements && w.pieces(r, typ):
		if r.Deadline() != 0 {
			w.begin("PEXPIREAT", r)
			w.addInt(r.Deadline())
		}
	default:
		w.begin("RESTORE", r)
		w.addInt(r.Deadline())
		w.add(codec.Dump(r, rdb.Latest))
		w.add([]byte("ABSTTL"))
	}
	w.end()
	return w.err
}

// pieces reports whether a type can be written so.
func (w *rewriter) pieces(r *record.Record, typ *record.Type) bool {
	switch typ {
	case str.Type:
		// The end goes first, so that the string is made once, at its full length.
		for rest := r.Value(); len(rest) > 0; {
			start := max(len(rest)-frameBytes, 0)
			w.begin("SETRANGE", r)
			w.addInt(int64(start))
			w.add(rest[start:])
			rest = rest[:start]
		}
	case list.Type:
		for element := range list.Of(r).All() {
			w.extend("RPUSH", r, element)
		}
	case set.Type:
		for member := range set.Of(r).Each {
			w.extend("SADD", r, member)
		}
	case zset.Type:
		var text [32]byte
		for member, score := range zset.All(r) {
			w.extend("ZADD", r, number.AppendFloat(text[:0], score), member)
		}
	case hash.Type:
		w.fields(r)
	default:
		return false
	}
	return true
}

func (w *rewriter) fields(r *record.Record) {
	for f := range hash.Of(r).All() {
		if w.extend("HSET", r, f.Key, f.Value); f.Deadline != 0 {
			w.begin("HPEXPIREAT", r)
			w.addInt(f.Deadline)
			w.add([]byte("FIELDS"), []byte("1"), f.Key)
			w.end()
		}
	}
}

// extend adds one element to the open command, or to a new one if that is full.
func (w *rewriter) extend(name string, r *record.Record, element ...[]byte) {
	if w.args == 0 || w.args > pieceElements*len(element) || w.out.Len() >= frameBytes {
		w.begin(name, r)
	}
	w.add(element...)
}

func (w *rewriter) begin(name string, r *record.Record) {
	w.end()
	w.mark = w.out.Begin()
	w.add([]byte(name), r.Key())
}

func (w *rewriter) add(args ...[]byte) {
	for _, arg := range args {
		w.out.Bulk(arg)
	}
	w.args += len(args)
}

func (w *rewriter) addInt(n int64) {
	w.out.BulkInt(n)
	w.args++
}

func (w *rewriter) end() {
	if w.args > 0 {
		w.out.EndArray(w.mark, w.args)
		w.args = 0
	}
	if w.out.Len() >= frameBytes*3/4 {
		_ = w.flush() // The error is kept.
	}
}

// flush sends the commands that have ended, and returns the first error of any sending.
func (w *rewriter) flush() error {
	if w.err == nil {
		w.err = w.send(w.out.Buf)
	}
	w.out.Truncate(0)
	return w.err
}
