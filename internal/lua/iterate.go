package lua

// Iterators are the functions that pairs and ipairs return. A for loop knows
// them, and steps through the table without calling them.
type Iterators struct{ Next, Ipairs Value }

// Iterators returns the state's own.
func (l *State) Iterators() Iterators { return l.iterators }

func nextPair(l *State) int {
	t := l.CheckTable(1)
	position := t.positionAfter(l.Arg(2))
	if position < 0 {
		l.fail("invalid key to 'next'")
	}
	key, value, _ := t.Next(position)
	if l.Push(key); key.IsNil() {
		return 1
	}
	l.Push(value)
	return 2
}

func nextItem(l *State) int {
	i := l.CheckInt32(2) + 1
	v := l.CheckTable(1).At(i)
	if v.IsNil() {
		return 0
	}
	l.Push(Int(i))
	l.Push(v)
	return 2
}

// iterPrep replaces a known iterator, in the first of a loop's hidden registers, with a position.
func (l *State) iterPrep(a *Value) {
	switch control := *a.after(2); {
	case !a.after(1).is(tagTable):
	case *a == l.iterators.Next && control.IsNil():
		*a = marked(markPairs, 0)
	case *a == l.iterators.Ipairs && control == Number(0):
		*a = marked(markIpairs, 0)
	}
}

// iterate sets a loop's variables, and reports whether there is another round.
func (l *State) iterate(i *instr, a *Value) bool {
	l.Poll()
	switch {
	case a.has(markPairs):
		key, value, next := a.after(1).table().Next(int(a.n))
		a.n, *a.after(3), *a.after(4) = uint64(next), key, value
	case a.has(markIpairs):
		a.n++
		*a.after(3), *a.after(4) = Int(int(a.n)), a.after(1).table().At(int(a.n))
	default:
		slot := l.frame.base + i.a.index()
		l.top = slot + 3 + copy(l.stack[slot+3:], l.stack[slot:slot+3])
		l.Call(2, int(i.n))
		l.stack[slot+2] = l.stack[slot+3]
		return !l.stack[slot+3].IsNil()
	}
	for n := 2; n < int(i.n); n++ {
		*a.after(3 + n) = Value{}
	}
	return !a.after(4).IsNil()
}
