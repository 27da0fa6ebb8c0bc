package set

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Type describes sets to the rest of the server.
var Type = &record.Type{
	Kind: record.Set,
	Name: "set",
	Encoding: func(r *record.Record) string {
		return [...]string{intsForm: "intset", pageForm: "listpack", tableForm: "hashtable"}[formOf(r.Value())]
	},
	Len:      func(r *record.Record) int { return Of(r).Len() },
	Walk:     walk,
	Prefetch: func(r *record.Record, member []byte) { Of(r).Prefetch(member) },
	Packs:    true,
	Check:    check,
}

func walk(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
	switch formOf(value) {
	case pageForm:
		page(value).Walk(v)
	case tableForm:
		return table(value).Walk(m, cursor, v)
	}
	return 0
}

func check(r *record.Record) error {
	switch form, value := Of(r).open(); form {
	case intsForm:
		return ints(value).check()
	case pageForm:
		return page(value).Check(r.Mem)
	case tableForm:
		return table(value).Check(r.Mem)
	}
	return errors.New("set: unknown form")
}

func (v ints) check() error {
	if w := v.width(); w != 2 && w != 4 && w != 8 || formSize+w*v.len() != len(v) {
		return errors.New("set: the integers' width does not fit their size")
	}
	for i := 1; i < v.len(); i++ {
		if v.at(i-1) >= v.at(i) {
			return errors.New("set: the integers are out of order")
		}
	}
	return nil
}
