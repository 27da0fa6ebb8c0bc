package json

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Type is the type of JSON documents.
var Type = &record.Type{
	Kind: record.JSON, Name: "ReJSON-RL", Walk: walk, Prefetch: prefetch, Packs: true,
	Encoding: func(*record.Record) string { return "raw" },
	Len: func(r *record.Record) int {
		if root := Root(r); root.tag() > tagFarString {
			return root.Len()
		}
		return 1
	},
	Check: func(r *record.Record) error { return check(r.Mem, Root(r), true) },
}

// prefetch loads the nodes at which any search of a large document starts.
func prefetch(r *record.Record, _ []byte) {
	if root := Root(r); root.tag() > tagFarString {
		f := root.far()
		r.Mem.Prefetch(f.root.ref, int(f.root.size))
		f.index.PrefetchRoot(r.Mem)
	}
}

func check(m *arena.Mem, v Value, mayBeFar bool) error {
	switch {
	case len(v) > maxPacked || skip(v, 1) != len(v):
		return errors.New("json: a value has the wrong length")
	case v.isFar() && !mayBeFar:
		return errors.New("json: a packed container holds a far value")
	case v.Kind() < Array:
		return nil
	case v.isFar():
		if err := errors.Join(checkNode(m, v.far().root), v.far().index.Check(m)); err != nil {
			return err
		}
		if v.Kind() == Object && v.far().index.Len() != v.Len() {
			return errors.New("json: an index has the wrong size")
		}
	}
	it := v.From(m, 0)
	for child := it.Next(); child != nil; child = it.Next() {
		if v.Kind() == Object && it.Slot%2 == 1 {
			if _, slot := v.Find(m, child.Text(m)); child.Kind() != String || slot != it.Slot {
				return errors.New("json: a key does not lead to its member")
			}
		}
		if err := check(m, child, v.isFar()); err != nil {
			return err
		}
	}
	return nil
}

func checkNode(m *arena.Mem, s span) error {
	var total uint32
	for b := s.bytes(m); len(b) > 0; {
		size, count := measure(b, s.level)
		if s.level > 0 {
			if child := *arena.As[span](b); child.level != s.level-1 {
				return errors.New("json: a node is on the wrong level")
			} else if err := checkNode(m, child); err != nil {
				return err
			}
		}
		b, total = b[size:], total+count
	}
	if total == 0 || total != s.count || s.size > maxNode && s.count > 1 {
		return errors.New("json: a node is empty, miscounted or too large")
	}
	return nil
}
