package lua

const (
	// MaxValues is how many values a Go function should have on its stack at
	// once, arguments included. It is what limits unpack.
	MaxValues = 8000
	// maxStackSlots bounds a stack whatever the memory limit.
	maxStackSlots = 1 << 27
)

// ensure makes the stack at least that long. Pointers into it go stale.
func (l *State) ensure(slots int) {
	if slots > len(l.stack) {
		l.extend(&l.thread, slots)
	}
}

func (l *State) extend(t *thread, slots int) {
	// The length grows in small steps, as End has to clear all of it.
	const step = 8
	if slots += step; slots > cap(t.stack) {
		if slots > maxStackSlots {
			l.fail("stack overflow")
		}
		size := max(slots, 2*cap(t.stack))
		l.Charge(size * valueBytes)
		t.stack = append(make([]Value, 0, size), t.stack...)
		for u := t.open; u != nil; u = u.next {
			u.at = &t.stack[u.slot]
		}
	}
	t.stack = t.stack[:slots]
}

// Push puts v on the stack.
func (l *State) Push(v Value) {
	if l.top == len(l.stack) {
		l.extend(&l.thread, l.top)
	}
	l.stack[l.top] = v
	l.top++
}

// Pop takes the top value off the stack.
func (l *State) Pop() Value {
	l.top--
	return l.stack[l.top]
}

// Return pushes v and returns 1, as the last statement of a GoFunc.
func (l *State) Return(v Value) int {
	l.Push(v)
	return 1
}

// Top returns how many values the Go function has on the stack: its arguments
// and what it has pushed.
func (l *State) Top() int { return l.top - l.frame.base }

// SetTop drops values or pushes nils until there are n.
func (l *State) SetTop(n int) {
	for l.Top() < n {
		l.Push(Value{})
	}
	l.top = l.frame.base + n
}

// Fits reports whether n more values stay within MaxValues.
func (l *State) Fits(n int) bool { return n <= MaxValues-l.Top() }

// NeedRoom fails unless n more values fit, and gives the reason in its message.
func (l *State) NeedRoom(n int, reason string) {
	if !l.Fits(n) {
		l.Errorf("stack overflow (%s)", reason)
	}
}

// Args returns those values. The slice is good until the next push or call.
func (l *State) Args() []Value { return l.stack[l.frame.base:l.top] }

// Arg returns the nth of them, counting from 1, or nil if there are fewer.
func (l *State) Arg(n int) Value {
	if i := l.frame.base + n - 1; i < l.top {
		return l.stack[i]
	}
	return Value{}
}

// Insert puts v at position n, moving up the values from there.
func (l *State) Insert(n int, v Value) {
	l.Push(v)
	args := l.Args()
	copy(args[n:], args[n-1:])
	args[n-1] = v
}
