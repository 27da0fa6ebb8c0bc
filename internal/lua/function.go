package lua

import (
	"maps"
	"slices"
)

// GoFunc is a function written in Go. It finds its arguments on the stack,
// pushes its results and returns how many there are.
type GoFunc func(l *State) int

// Function is a Lua closure or a Go function.
type Function struct {
	proto    *proto // nil for a Go function
	native   GoFunc
	env      *Table
	upvalues []*upvalue
	holds    Value // what a Go function keeps alive
	epoch    uint32
}

// upvalue is a variable that closures share. While its function runs it is
// open: at points into the stack. After that it points at closed.
type upvalue struct {
	at     *Value
	closed Value
	slot   int
	next   *upvalue   // the open one below it on the stack
	owner  *Coroutine // whose stack it keeps alive while open
	epoch  uint32
}

// NewFunction returns fn as a value.
func (l *State) NewFunction(fn GoFunc) Value { return l.NewClosure(fn, Value{}) }

// NewClosure is NewFunction for an fn that refers to a value, which then counts as reachable.
func (l *State) NewClosure(fn GoFunc, holds Value) Value {
	l.Charge(functionBytes)
	return (&Function{native: fn, holds: holds}).Value()
}

// Library is Go functions by name.
type Library map[string]GoFunc

// Register stores the functions in t and returns t.
func (l *State) Register(t *Table, library Library) *Table {
	for _, name := range slices.Sorted(maps.Keys(library)) {
		l.Define(t, String(name), l.NewFunction(library[name]))
	}
	return t
}

// Load returns a function that runs the chunk with the present globals.
func (l *State) Load(c *Chunk) Value { return l.newClosure(c.main, l.globals).Value() }

func (l *State) newClosure(p *proto, env *Table) *Function {
	l.Charge(functionBytes + len(p.captures)*upvalueBytes)
	f := l.functions.take()
	if f == nil {
		f = new(Function)
	}
	f.proto, f.env = p, env
	if len(p.captures) > cap(f.upvalues) {
		f.upvalues = make([]*upvalue, 0, len(p.captures))
	}
	return f
}

// instantiate makes a closure of p inside the running function.
func (l *State) instantiate(p *proto) Value {
	outer := l.frame.fn
	f := l.newClosure(p, outer.env)
	for _, c := range p.captures {
		if c.Local {
			f.upvalues = append(f.upvalues, l.capture(l.frame.base+c.Index))
		} else {
			f.upvalues = append(f.upvalues, outer.upvalues[c.Index])
		}
	}
	return f.Value()
}

func (l *State) capture(slot int) *upvalue {
	link := &l.open
	for *link != nil && (*link).slot > slot {
		link = &(*link).next
	}
	if *link == nil || (*link).slot != slot {
		u := l.upvalues.take()
		if u == nil {
			u = new(upvalue)
		}
		u.at, u.slot, u.next, u.owner = &l.stack[slot], slot, *link, l.current
		*link = u
	}
	return *link
}

// closeUpvalues detaches the upvalues at and above a slot from the stack.
func (t *thread) closeUpvalues(slot int) {
	for u := t.open; u != nil && u.slot >= slot; u = t.open {
		t.open, u.next, u.owner = u.next, nil, nil
		u.closed, u.at = *u.at, &u.closed
	}
}

// IsGo reports whether f is written in Go.
func (f *Function) IsGo() bool { return f.proto == nil }

// Env returns the table in which a Lua function finds its globals.
func (f *Function) Env() *Table { return f.env }

// SetEnv changes that table.
func (f *Function) SetEnv(env *Table) { f.env = env }
