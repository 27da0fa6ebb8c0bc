package lua

// Status is the state of a coroutine, by the name that Lua gives it.
type Status string

// The states.
const (
	Suspended Status = "suspended"
	Running   Status = "running"
	Normal    Status = "normal" // it has resumed another
	Dead      Status = "dead"
)

// Coroutine is a second stack for the machine. Lua 5.1 cannot yield across a
// Go function, so a suspended coroutine has nothing on the Go stack, and needs
// no goroutine.
type Coroutine struct {
	parked  thread // its own thread or, while it is active, its resumer's
	status  Status
	resumer *Coroutine
	nesting int // the state's nesting at which it may yield
	epoch   uint32
}

// yieldResults is what a GoFunc returns to suspend its coroutine.
const yieldResults = -1

// NewCoroutine returns a suspended coroutine that will run fn.
func (l *State) NewCoroutine(fn *Function) *Coroutine {
	l.Charge(coroutineBytes + frameBytes)
	own := thread{stack: []Value{fn.Value()}, top: 1, frame: &frame{}, globals: l.globals}
	return &Coroutine{parked: own, status: Suspended}
}

// Status returns the state of co.
func (co *Coroutine) Status() Status { return co.status }

// Current returns the running coroutine, or nil on the main thread.
func (l *State) Current() *Coroutine { return l.current }

// Yield suspends the running coroutine, and hands the Go function's whole stack
// to its resumer. The Go function must return what Yield does.
func (l *State) Yield() int {
	if l.current == nil || l.current.nesting != l.nesting {
		l.fail("attempt to yield across metamethod/C-call boundary")
	}
	return yieldResults
}

// Resume passes the top args values to co, and runs it until it yields or
// ends. It pushes and counts the values that co gives, or pushes one error.
func (l *State) Resume(co *Coroutine, args int) (results int, ok bool) {
	switch {
	case co.status != Suspended:
		return l.Return(String("cannot resume " + string(co.status) + " coroutine")), false
	case l.nesting >= maxNesting:
		return l.Return(String("C stack overflow")), false
	}
	l.transfer(&l.thread, &co.parked, args)
	l.switchTo(co)
	err := l.protect(func() { l.proceed(args) })
	results = l.Top()
	done := err != nil || l.frame.outer == nil
	l.switchBack(co)
	if done {
		co.status = Dead
		co.parked.closeUpvalues(0)
		defer func() { co.parked = thread{} }()
	}
	switch {
	case err == nil:
		l.transfer(&co.parked, &l.thread, results)
		return results, true
	case err.Fatal != nil:
		panic(err)
	}
	return l.Return(err.Value), false
}

// proceed starts the running coroutine, or returns from its yield.
func (l *State) proceed(args int) {
	l.nesting++
	l.current.nesting = l.nesting
	if l.frame.outer == nil {
		l.run(0, All)
	} else if l.leave(l.top-args, args); l.frame.outer != nil {
		l.execute()
	}
	l.nesting--
}

// transfer moves the top n values from one thread to another.
func (l *State) transfer(from, to *thread, n int) {
	if to.top+n > len(to.stack) {
		l.extend(to, to.top+n)
	}
	to.top += copy(to.stack[to.top:], from.stack[from.top-n:from.top])
	from.top -= n
}

func (l *State) switchTo(co *Coroutine) {
	if l.current != nil {
		l.current.status = Normal
	}
	co.status, co.resumer, l.current = Running, l.current, co
	l.thread, co.parked = co.parked, l.thread
}

func (l *State) switchBack(co *Coroutine) {
	l.thread, co.parked = co.parked, l.thread
	co.status, co.resumer, l.current = Suspended, nil, co.resumer
	if l.current != nil {
		l.current.status = Running
	}
}
