package lua

import "github.com/sorrel-db/sorrel/internal/lua/compile"

// All asks Call or PCall for every result.
const All = compile.Many

const (
	maxDepth   = 20000 // frames in a thread
	maxNesting = 200   // entries into the machine on the Go stack
)

// frame is a call in progress. Frames are linked both ways and reused.
type frame struct {
	fn           *Function
	pc           *instr // the next instruction, saved whenever the machine calls out
	base         int    // the slot of the first register or argument
	slot         int    // where the function was, and its results go
	want         int    // how many results, or All
	varargs      int    // how many extra arguments lie just below base
	tailCalls    int    // how many calls this one has replaced
	depth        int
	fromGo       bool // execute returns when this call does
	outer, inner *frame
}

// progress is how far a call got in enter.
type progress uint8

const (
	entered  progress = iota // a Lua frame is ready for execute
	finished                 // the results are in place
	yielded                  // the Go function suspended its coroutine
)

// Call calls the function that lies below the top args values, and replaces
// them all with that many results. It is for use inside a GoFunc.
func (l *State) Call(args, results int) {
	if l.nesting >= maxNesting {
		l.fail("C stack overflow")
	}
	l.nesting++
	l.run(l.top-args-1, results)
	l.nesting--
}

func (l *State) run(slot, want int) {
	if want > 1 {
		l.ensure(slot + want)
	}
	if l.enter(slot, want) == entered {
		l.frame.fromGo = true
		l.execute()
	}
}

// Apply calls fn and returns its first result.
func (l *State) Apply(fn Value, args ...Value) Value {
	l.Push(fn)
	for _, v := range args {
		l.Push(v)
	}
	l.Call(len(args), 1)
	return l.Pop()
}

// PCall is Call, but returns an error, having dropped the function and
// arguments. A fatal error passes through all but the outermost PCall.
func (l *State) PCall(args, results int) *Error {
	frame, slot := l.frame, l.top-args-1
	err := l.protect(func() { l.Call(args, results) })
	if err == nil {
		return nil
	}
	l.closeUpvalues(slot)
	l.frame, l.top = frame, slot
	if err.Fatal != nil && l.nesting > 0 {
		panic(err)
	}
	return err
}

// protect returns the Lua error that ends body, if any. Other panics go on.
func (l *State) protect(body func()) (err *Error) {
	nesting, buffers, done := l.nesting, l.buffersInUse, false
	defer func() {
		if done {
			return
		}
		r := recover()
		if err, _ = r.(*Error); err == nil && r != nil {
			panic(r)
		}
		l.nesting = nesting
		for l.buffersInUse > buffers {
			l.buffers[l.buffersInUse-1].Release()
		}
	}()
	body()
	done = true
	return nil
}

// enter starts a call of the value in a slot, with the arguments from there to the top.
func (l *State) enter(slot, want int) progress {
	l.Poll()
	if !l.stack[slot].is(tagFunction) {
		l.insertCallHandler(slot)
	}
	fn, f := l.stack[slot].function(), l.frame.inner
	if f == nil {
		f = l.newFrame()
	}
	f.fn, f.slot, f.base, f.want, f.tailCalls, f.fromGo = fn, slot, slot+1, want, 0, false
	if fn.proto != nil {
		l.prepare(f)
		l.frame = f
		return entered
	}
	l.frame = f
	n := fn.native(l)
	if n == yieldResults {
		return yielded
	}
	if n == 1 && want == 1 {
		l.leaveOne(&l.stack[l.top-1])
	} else {
		l.leave(l.top-n, n)
	}
	return finished
}

func (l *State) newFrame() *frame {
	if l.frame.depth >= maxDepth {
		l.fail("stack overflow")
	}
	l.Charge(frameBytes)
	l.frame.inner = &frame{outer: l.frame, depth: l.frame.depth + 1}
	return l.frame.inner
}

// insertCallHandler makes the value in a slot the first argument of its __call.
func (l *State) insertCallHandler(slot int) {
	v := l.stack[slot]
	handler := l.metamethod(v, eventCall)
	if !handler.is(tagFunction) {
		l.typeError("call", v, slot-l.frame.base)
	}
	l.Insert(slot-l.frame.base+1, handler)
}

// prepare lays out the registers of a Lua frame whose arguments run from its base to the top.
func (l *State) prepare(f *frame) {
	p := f.fn.proto
	f.pc = &p.code[0]
	l.ensure(l.top + p.params + p.registers + 1)
	for ; l.top < f.base+p.params; l.top++ {
		l.stack[l.top] = Value{}
	}
	if p.vararg {
		l.prepareVarargs(f)
	}
}

// prepareVarargs moves the frame above the extra arguments.
func (l *State) prepareVarargs(f *frame) {
	p, extra := f.fn.proto, f.base+f.fn.proto.params
	var arg Value
	if p.argTable {
		t := l.NewTable(l.top-extra, 1)
		copy(t.array, l.stack[extra:l.top])
		t.add(Key("n"), Int(l.top-extra))
		arg = t.Value()
	}
	copy(l.stack[l.top:], l.stack[f.base:extra])
	f.base, f.varargs = l.top, l.top-extra
	l.stack[f.base+p.params] = arg
}

// leave ends the running call, whose n results start at the slot first.
func (l *State) leave(first, n int) {
	f, stack := l.frame, l.stack
	want := f.want
	if want == All {
		want = n
	}
	for i := range want {
		if i < n {
			stack[f.slot+i].set(&stack[first+i])
		} else {
			stack[f.slot+i] = Value{}
		}
	}
	l.frame, l.top = f.outer, f.slot+want
}

// leaveOne is leave for the usual case, where one result is given and wanted.
func (l *State) leaveOne(result *Value) {
	f := l.frame
	l.stack[f.slot].set(result)
	l.frame, l.top = f.outer, f.slot+1
}

// tailCall replaces the running Lua function with the one in a slot. A Go
// function is simply called, so that its errors can name their caller.
func (l *State) tailCall(slot int) progress {
	l.Poll()
	if !l.stack[slot].is(tagFunction) {
		l.insertCallHandler(slot)
	}
	f, fn := l.frame, l.stack[slot].function()
	if fn.proto == nil {
		return l.enter(slot, All)
	}
	l.closeUpvalues(f.base)
	l.top = f.slot + copy(l.stack[f.slot:], l.stack[slot:l.top])
	f.fn, f.base = fn, f.slot+1
	f.tailCalls++
	l.prepare(f)
	return entered
}
