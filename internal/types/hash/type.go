package hash

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Type describes hashes to the rest of the server.
var Type = &record.Type{
	Kind:     record.Hash,
	Name:     "hash",
	Encoding: encoding,
	Len:      func(r *record.Record) int { return Of(r).Len() },
	Walk:     walk,
	Due:      dueOf,
	Prefetch: prefetch,
	Packs:    true,
	Check:    check,
}

func encoding(r *record.Record) string {
	return [...]string{plain: "listpack", timed: "listpackex", large: "hashtable"}[value(r.Value()).form()]
}

func prefetch(r *record.Record, name []byte) {
	if v := value(r.Value()); v.form() == large {
		v.root().fields.Prefetch(r.Mem, name)
	} else {
		v.page().Prefetch(name)
	}
}

// inDeadlines marks a walk's cursor as one in the index of deadlines.
const inDeadlines = 1 << 63

func walk(m *arena.Mem, b []byte, cursor uint64, visitor *arena.Visitor) uint64 {
	v := value(b)
	if v.form() != large {
		v.page().Walk(visitor)
		return 0
	}
	if cursor&inDeadlines == 0 {
		if cursor = v.root().fields.Walk(m, cursor, visitor); cursor != 0 {
			return cursor
		}
	}
	if cursor = v.root().deadlines.Walk(m, cursor&^inDeadlines, visitor, nil); cursor != 0 {
		return cursor | inDeadlines
	}
	return 0
}

func check(r *record.Record) error {
	m, v := r.Mem, value(r.Value())
	due, dated := dueOf(m, v), 0
	for f := range Of(r).each {
		if f.Deadline == 0 {
			continue
		}
		if dated++; earlier(due, f.Deadline) != due {
			return errors.New("hash: a deadline is before the due time")
		}
		if v.form() == large && !v.root().indexed(m, f.Key, f.Deadline) {
			return errors.New("hash: a deadline is not in the index")
		}
	}
	if v.form() != large {
		return v.page().Check(m)
	}
	if v.root().deadlines.Len() != dated {
		return errors.New("hash: the index has a deadline that no field has")
	}
	return errors.Join(v.root().fields.Check(m), v.root().deadlines.Check(m))
}
