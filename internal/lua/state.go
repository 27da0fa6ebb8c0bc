package lua

import (
	"slices"
	"sync/atomic"
)

// State is a Lua machine. Only Interrupt may be called from a second goroutine.
type State struct {
	thread      // the running one; Resume swaps it with a coroutine's
	interrupted atomic.Bool
	nesting     int        // how deeply the machine has re-entered itself on the Go stack
	current     *Coroutine // nil on the main thread
	stringMeta  *Table
	events      [eventCount]Value
	iterators   Iterators
	memory
	tables     pool[Table]
	functions  pool[Function]
	upvalues   pool[upvalue]
	atEnd      []Restorer
	ownGlobals *Table // the main thread's, while a script has replaced them
}

// thread is a stack of calls.
type thread struct {
	stack   []Value // the slots between its length and its capacity are nil
	top     int     // the first free slot; Lua frames set it only when they call out
	frame   *frame
	open    *upvalue // the highest open upvalue
	globals *Table
}

// New returns a state with no globals, whose runs may hold up to memoryLimit bytes.
func New(memoryLimit int) *State {
	l := &State{thread: thread{frame: &frame{}}}
	l.SetMemoryLimit(memoryLimit)
	l.globals = l.NewTable(0, 0)
	for e, name := range eventNames {
		l.events[e] = Key(name)
	}
	l.iterators = Iterators{Next: l.NewFunction(nextPair), Ipairs: l.NewFunction(nextItem)}
	return l
}

// Globals returns the table that newly loaded chunks get as their environment.
func (l *State) Globals() *Table { return l.globals }

// SetGlobals changes that table for the running thread. A change made during a
// call lasts until End.
func (l *State) SetGlobals(t *Table) {
	if l.nesting > 0 && l.current == nil && l.ownGlobals == nil {
		l.ownGlobals = l.globals
	}
	l.globals = t
}

// SetStringMetatable sets the metatable that all strings share.
func (l *State) SetStringMetatable(meta *Table) { l.stringMeta = meta }

// Lifetime says what may become of the tables and closures that a run makes.
type Lifetime bool

const (
	// Keep leaves them to the collector, so they may outlive the run.
	Keep Lifetime = false
	// Recycle empties and reuses them after End, which spares a short run most of
	// its allocations. It is for runs that can reach nothing writable from before.
	Recycle Lifetime = true
)

// Begin starts a run, and withdraws any earlier Interrupt.
func (l *State) Begin(lifetime Lifetime) {
	if l.interrupted.Load() {
		l.interrupted.Store(false)
	}
	if lifetime == Recycle {
		l.tables.limit, l.functions.limit, l.upvalues.limit = poolSize, poolSize, poolSize
	}
}

// Restorer is a pointer to a library's settings, which a script can change.
type Restorer interface {
	// Restore takes back the changes.
	Restore()
}

// AtEnd has the next End call r.Restore, once however often it is asked.
func (l *State) AtEnd(r Restorer) {
	if !slices.Contains(l.atEnd, r) {
		l.atEnd = append(l.atEnd, r)
	}
}

// What a state keeps from one run for the next.
const (
	poolSize       = 64
	keptArraySlots = 32
	keptStackSlots = 1024
	keptFrames     = 64
)

// End finishes a run: it empties the stack and lets go of what the run made.
func (l *State) End() {
	for _, r := range l.atEnd {
		r.Restore()
	}
	l.atEnd = l.atEnd[:0]
	if l.ownGlobals != nil {
		l.globals, l.ownGlobals = l.ownGlobals, nil
	}
	clear(l.stack)
	if l.stack, l.top = l.stack[:0], 0; cap(l.stack) > keptStackSlots {
		l.stack = nil
	}
	for f := l.frame.inner; f != nil && f.fn != nil; f = f.inner {
		if f.fn, f.pc = nil, nil; f.depth == keptFrames {
			f.inner = nil
		}
	}
	for _, t := range l.tables.release() {
		t.recycle()
	}
	for _, f := range l.functions.release() {
		clear(f.upvalues)
		f.proto, f.env, f.upvalues = nil, nil, f.upvalues[:0]
	}
	for _, u := range l.upvalues.release() {
		*u = upvalue{}
	}
}

func (t *Table) recycle() {
	if cap(t.array) > keptArraySlots || cap(t.entries) > maxLinear {
		*t = Table{}
		return
	}
	clear(t.array)
	clear(t.entries)
	t.array, t.entries, t.meta, t.room, t.readOnly = t.array[:0], t.entries[:0], nil, 0, false
}

// pool serves the first objects of a run that recycles.
type pool[T any] struct {
	items       []*T
	used, limit int
}

// take returns an empty object, or nil if the pool has no more for this run.
func (p *pool[T]) take() *T {
	if p.used == p.limit {
		return nil
	}
	if p.used == len(p.items) {
		p.items = append(p.items, new(T))
	}
	p.used++
	return p.items[p.used-1]
}

// release returns the objects that were taken, for the caller to empty.
func (p *pool[T]) release() []*T {
	taken := p.items[:p.used]
	p.used, p.limit = 0, 0
	return taken
}

// Interrupt makes the run end soon with ErrInterrupted. Any goroutine may call it.
func (l *State) Interrupt() { l.interrupted.Store(true) }

// Poll ends the run if it has been interrupted.
func (l *State) Poll() {
	if l.interrupted.Load() {
		l.abort(ErrInterrupted)
	}
}
