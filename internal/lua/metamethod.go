package lua

// event names a metamethod. The first six are in the order of syntax.Add to syntax.Pow.
type event uint8

const (
	eventNeg event = iota + 6
	eventIndex
	eventNewIndex
	eventCall
	eventConcat
	eventLen
	eventEq
	eventLt
	eventLe
	eventCount
)

var eventNames = [eventCount]string{
	"__add", "__sub", "__mul", "__div", "__mod", "__pow", "__unm",
	"__index", "__newindex", "__call", "__concat", "__len", "__eq", "__lt", "__le",
}

// maxIndexChain bounds a chain of __index or __newindex tables.
const maxIndexChain = 100

// NewUserdata returns a value that has only an identity and a metatable, which may be nil.
func (l *State) NewUserdata(meta *Table) Value {
	t := l.NewTable(0, 0)
	t.meta = meta
	return Value{t.Value().p, tagUserdata}
}

// hasTable reports whether v is a table, or a userdata, which borrows one.
func (v Value) hasTable() bool { return v.is(tagTable) || v.is(tagUserdata) && !v.IsNull() }

// Metatable returns the metatable of any value, or nil.
func (l *State) Metatable(v Value) *Table {
	switch {
	case v.IsString():
		return l.stringMeta
	case v.hasTable():
		return v.table().meta
	}
	return nil
}

// MetaField returns a field of the metatable of v, or nil.
func (l *State) MetaField(v Value, name string) Value {
	if meta := l.Metatable(v); meta != nil {
		return meta.Get(String(name))
	}
	return Value{}
}

func (l *State) metamethod(v Value, e event) Value {
	if meta := l.Metatable(v); meta != nil {
		return meta.field(l.events[e])
	}
	return Value{}
}

func (l *State) eitherMetamethod(x, y Value, e event) Value {
	if handler := l.metamethod(x, e); !handler.IsNil() {
		return handler
	}
	return l.metamethod(y, e)
}

// sharedMetamethod returns the handler if x and y have the same one.
func (l *State) sharedMetamethod(x, y Value, e event) Value {
	if handler := l.metamethod(x, e); x.Type() == y.Type() && RawEqual(handler, l.metamethod(y, e)) {
		return handler
	}
	return Value{}
}

// Index returns v[key], with metamethods. It is for use inside a GoFunc.
func (l *State) Index(v, key Value) Value { return l.index(v, key, noRegister) }

func (l *State) index(v, key Value, register int) Value {
	for range maxIndexChain {
		t := v.Table()
		if t != nil {
			if found := t.Get(key); !found.IsNil() || t.meta == nil {
				return found
			}
		}
		handler := l.metamethod(v, eventIndex)
		switch {
		case handler.is(tagFunction):
			return l.Apply(handler, v, key)
		case !handler.IsNil():
			v, register = handler, noRegister
		case t != nil:
			return Value{}
		default:
			l.typeError("index", v, register)
		}
	}
	l.fail("loop in gettable")
	return Value{}
}

func (l *State) setIndex(v, key, value Value, register int) {
	for range maxIndexChain {
		t := v.Table()
		if t != nil && t.plain() {
			l.Define(t, key, value)
			return
		}
		handler := l.metamethod(v, eventNewIndex)
		if t != nil {
			if t.readOnly || handler.IsNil() || !t.Get(key).IsNil() {
				l.RawSet(t, key, value)
				return
			}
			l.checkKey(key)
		}
		switch {
		case handler.is(tagFunction):
			l.Apply(handler, v, key, value)
			return
		case handler.IsNil():
			l.typeError("index", v, register)
		}
		v, register = handler, noRegister
	}
	l.fail("loop in settable")
}

func (l *State) length(v Value, register int) Value {
	switch {
	case v.IsString():
		return Int(len(v.str()))
	case v.is(tagTable):
		return Int(v.table().Len())
	}
	handler := l.metamethod(v, eventLen)
	if handler.IsNil() {
		l.typeError("get length of", v, register)
	}
	return l.Apply(handler, v, Value{})
}

func (l *State) equal(x, y Value) bool {
	if same := RawEqual(x, y); same || !x.hasTable() {
		return same
	}
	handler := l.sharedMetamethod(x, y, eventEq)
	return !handler.IsNil() && l.Apply(handler, x, y).Truth()
}

// Less returns x < y, with metamethods. It is for use inside a GoFunc.
func (l *State) Less(x, y Value) bool {
	switch {
	case x.IsNumber() && y.IsNumber():
		return x.num() < y.num()
	case x.IsString() && y.IsString():
		return x.str() < y.str()
	}
	handler := l.sharedMetamethod(x, y, eventLt)
	if handler.IsNil() {
		l.orderError(x, y)
	}
	return l.Apply(handler, x, y).Truth()
}

func (l *State) lessOrEqual(x, y Value) bool {
	switch {
	case x.IsNumber() && y.IsNumber():
		return x.num() <= y.num()
	case x.IsString() && y.IsString():
		return x.str() <= y.str()
	}
	if handler := l.sharedMetamethod(x, y, eventLe); !handler.IsNil() {
		return l.Apply(handler, x, y).Truth()
	}
	handler := l.sharedMetamethod(y, x, eventLt)
	if handler.IsNil() {
		l.orderError(x, y)
	}
	return !l.Apply(handler, y, x).Truth()
}

func (l *State) orderError(x, y Value) {
	// Lua 5.1 tells types apart here by the third letter of their names, so a
	// string and a thread count as two of a kind.
	a, b := x.Type().String(), y.Type().String()
	if a[2] == b[2] {
		l.fail("attempt to compare two " + a + " values")
	}
	l.fail("attempt to compare " + a + " with " + b)
}

// concat joins the n values in the registers from first, working from the right.
func (l *State) concat(first, n int) Value {
	start := l.frame.base + first
	for last := start + n - 1; last > start; {
		from := last + 1
		for from > start && l.stack[from-1].IsText() {
			from--
		}
		if from < last {
			l.stack[from], last = l.join(l.stack[from:last+1]), from
			continue
		}
		x, y := l.stack[last-1], l.stack[last]
		handler := l.eitherMetamethod(x, y, eventConcat)
		if handler.IsNil() {
			if !x.IsText() {
				last--
			}
			l.typeError("concatenate", l.stack[last], last-l.frame.base)
		}
		result := l.Apply(handler, x, y)
		last--
		l.stack[last] = result
	}
	return l.stack[start]
}
