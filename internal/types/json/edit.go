package json

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/record"
)

// Route leads from a document's root to a value: a slot for each container on the way.
type Route []int32

// Op is a kind of change to the value at the end of a route.
type Op uint8

// The changes.
const (
	// Replace puts Values, which is one value, in its place.
	Replace Op = iota
	// Remove takes it out of its container. An object's last member fills the gap.
	Remove
	// Splice puts Values in place of Count of an array's elements, starting at From.
	Splice
	// Keep drops all but Count of an array's elements, starting at From.
	Keep
	// Add gives an object the member in Values, whose key it must lack.
	Add
	// Merge applies the merge patch (RFC 7396) in Values. A null patch replaces it.
	Merge
)

// Edit is one change. It cannot fail: its maker checks kinds, ranges and MaxDepth.
type Edit struct {
	Op          Op
	Route       Route
	From, Count int
	// Values are flat, and lie outside the document.
	Values []byte
}

// Editor changes documents. It keeps its memory from one change to the next.
//
// A change rebuilds the packed value that it falls in, and then rewrites the one leaf, or the
// record, that holds that value.
type Editor struct {
	weaver
	out    []byte // the values that are being rebuilt, outermost first
	stored []byte
}

// Held returns the bytes that the editor keeps.
func (e *Editor) Held() int { return cap(e.out) + cap(e.stored) + cap(e.node) + cap(e.stack) }

// Root returns the value of a document. One of no bytes is null.
func Root(r *record.Record) Value {
	if v := r.Value(); len(v) > 0 {
		return v
	}
	return appendValue(nil, tagWord, []byte("null"))
}

// Apply makes a change. It keeps valid the routes that sort before the edit's.
func (e *Editor) Apply(r *record.Record, edit Edit) {
	e.m, e.out = r.Mem, e.out[:0]
	switch last := len(edit.Route) - 1; {
	case edit.Op == Merge:
		e.merge(r, edit.Route[:last+1:last+1], edit.Values)
		return
	case edit.Op == Remove:
		edit.Route, edit.From = edit.Route[:last], int(edit.Route[last])
	case edit.Op == Replace && last < 0:
		release(e.m, Root(r))
		e.setRoot(r, edit.Values)
		return
	}
	e.rebuild(Root(r), edit.Route, &edit)
	e.setRoot(r, e.out)
}

func (e *Editor) setRoot(r *record.Record, v Value) {
	if len(v) > maxPacked {
		v = e.store(nil, v)
	}
	copy(r.Splice(0, len(r.Value()), len(v)), v)
}

// rebuild appends to out what v becomes, either flat or far.
func (e *Editor) rebuild(v Value, route Route, edit *Edit) {
	if len(route) == 0 {
		e.alter(v, edit)
		return
	}
	at, slot := len(e.out), int(route[0])
	it := v.From(e.m, slot)
	child := it.Next()
	if !v.isFar() {
		body := v.body()
		e.out = append(begin(e.out, v.tag()), body[:len(body)-len(it.rest)-len(child)]...)
		e.rebuild(child, route[1:], edit)
		e.out = finish(append(e.out, it.rest...), at)
		return
	}
	f := *v.far()
	e.rebuild(child, route[1:], edit)
	if e.stored = e.store(e.stored[:0], e.out[at:]); !bytes.Equal(e.stored, child) {
		f.root = e.replace(f.root, slot, 1, e.stored)
	}
	e.out = f.appendTo(e.out[:at], v.tag())
}

func (e *Editor) alter(v Value, edit *Edit) {
	switch {
	case edit.Op == Replace:
		release(e.m, v)
		e.out = append(e.out, edit.Values...)
	case edit.Op == Splice:
		e.spliceSlots(v, edit.From, edit.Count, edit.Values)
	case edit.Op == Keep:
		at, end := len(e.out), edit.From+edit.Count
		e.spliceSlots(v, end, v.Len()-end, nil)
		v, e.out = bytes.Clone(e.out[at:]), e.out[:at]
		e.spliceSlots(v, 0, edit.From, nil)
	case edit.Op == Add:
		at, end := len(e.out), 2*v.Len()
		if e.spliceSlots(v, end, 0, edit.Values); v.isFar() {
			Value(e.out[at:]).far().index.Insert(e.m, indexEntry(Value(edit.Values).body(), end), nil, nil)
		}
	case v.Kind() == Array:
		e.spliceSlots(v, edit.From, 1, nil)
	default:
		e.removeMember(v, edit.From-1)
	}
}

func (e *Editor) spliceSlots(v Value, from, del int, values []byte) {
	if !v.isFar() {
		at, body := len(e.out), v.body()
		start := skip(body, from)
		e.out = append(append(begin(e.out, v.tag()), body[:start]...), values...)
		e.out = finish(append(e.out, body[start+skip(body[start:], del):]...), at)
		return
	}
	f := *v.far()
	e.releaseSlots(v, from, del)
	e.stored = e.store(e.stored[:0], values)
	f.root = e.replace(f.root, from, del, e.stored)
	e.out = f.appendTo(e.out, v.tag())
}

func (e *Editor) releaseSlots(v Value, from, n int) {
	for it := v.From(e.m, from); it.Slot < from+n; {
		release(e.m, it.Next())
	}
}

// removeMember moves an object's last member over the one whose key is in a slot.
func (e *Editor) removeMember(v Value, slot int) {
	last := 2*v.Len() - 2
	e.stored = e.stored[:0]
	if slot != last {
		it := v.From(e.m, last)
		e.stored = append(append(e.stored, it.Next()...), it.Next()...)
	}
	if !v.isFar() {
		at := len(e.out)
		e.spliceSlots(v, slot, 2, e.stored)
		e.out = finish(e.out[:len(e.out)-len(e.stored)], at)
		return
	}
	f := *v.far()
	f.index.Delete(e.m, indexEntry(v.At(e.m, slot).Text(e.m), slot), nil)
	e.releaseSlots(v, slot, 2)
	if slot != last {
		key := Value(e.stored).Text(e.m)
		f.index.Delete(e.m, indexEntry(key, last), nil)
		f.index.Insert(e.m, indexEntry(key, slot), nil, nil)
		f.root = e.replace(f.root, slot, 2, e.stored)
	}
	f.root = e.replace(f.root, last, 2, nil)
	e.out = f.appendTo(e.out, tagFarObject)
}

// Follow returns the value at the end of a route.
func Follow(r *record.Record, route Route) Value {
	v := Root(r)
	for _, slot := range route {
		v = v.At(r.Mem, int(slot))
	}
	return v
}

func (e *Editor) merge(r *record.Record, route Route, patch Value) {
	if patch.Kind() != Object || Follow(r, route).Kind() != Object {
		e.Apply(r, Edit{Op: Replace, Route: route, Values: AppendPatched(nil, patch)})
		return
	}
	it := patch.From(nil, 0)
	for key := it.Next(); key != nil; key = it.Next() {
		value := it.Next()
		switch old, slot := Follow(r, route).Find(r.Mem, key.body()); {
		case old != nil && value.Kind() == Null:
			e.Apply(r, Edit{Op: Remove, Route: append(route, int32(slot))})
		case old != nil:
			e.merge(r, append(route, int32(slot)), value)
		case value.Kind() != Null:
			e.Apply(r, Edit{Op: Add, Route: route, Values: AppendPatched(bytes.Clone(key), value)})
		}
	}
}

// AppendPatched appends what a merge patch makes of nothing: itself without null members.
func AppendPatched(dst []byte, patch Value) []byte {
	if patch.Kind() != Object {
		return append(dst, patch...)
	}
	at, it := len(dst), patch.From(nil, 0)
	dst = begin(dst, tagObject)
	for key := it.Next(); key != nil; key = it.Next() {
		if value := it.Next(); value.Kind() != Null {
			dst = AppendPatched(append(dst, key...), value)
		}
	}
	return finish(dst, at)
}
