package lua

// memory keeps a state within its limit. Allocation only counts down a budget.
// When that runs out, the state measures what it can really reach, and either
// fails or starts a new budget, so garbage is never held against a script.
type memory struct {
	limit  int
	budget int
	epoch  uint32 // numbers the measurements

	block        []byte // where small strings go
	blockUsed    int
	buffers      []*Buffer
	buffersInUse int
}

// SetMemoryLimit sets how many bytes a run may hold. A run may get an eighth
// past it before it is stopped.
func (l *State) SetMemoryLimit(bytes int) {
	if bytes != l.limit {
		l.limit, l.budget = bytes, bytes
	}
}

// Charge accounts for bytes that are about to be allocated, and ends the run
// with ErrMemory if they do not fit. Outside a call it never fails. Values that
// only Go variables refer to are not seen: keep large ones on the stack.
func (l *State) Charge(bytes int) {
	if l.budget -= bytes; l.budget < 0 {
		l.renewBudget(bytes)
	}
}

func (l *State) renewBudget(wanted int) {
	if l.nesting == 0 {
		return
	}
	l.budget = 0
	free := l.limit - l.Measure()
	if wanted > free {
		l.abort(ErrMemory)
	}
	// The floor keeps a script that lives near the limit from being measured all the time.
	l.budget = max(free-wanted, l.limit/8)
}

// Measure returns how many bytes the state can reach. It takes time in proportion.
func (l *State) Measure() int {
	l.epoch++
	s := survey{epoch: l.epoch, strings: map[uintptr]int{}, chunks: map[*Chunk]bool{}}
	s.thread(&l.thread)
	s.table(l.stringMeta)
	if l.current != nil {
		s.value(l.current.Value())
	}
	for _, b := range l.buffers[:l.buffersInUse] {
		s.bytes += cap(b.B)
	}
	for len(s.pending) > 0 {
		if l.nesting > 0 {
			l.Poll()
		}
		v := s.pending[len(s.pending)-1]
		s.pending = s.pending[:len(s.pending)-1]
		s.visit(v)
	}
	return s.bytes
}

// survey is one measurement. It keeps a list rather than recursing, as data may nest without bound.
type survey struct {
	epoch     uint32
	bytes     int
	pending   []Value
	strings   map[uintptr]int // bytes counted at each address
	lastBlock uintptr
	chunks    map[*Chunk]bool
}

// firstSight stamps an object, and reports whether it was unstamped.
func (s *survey) firstSight(epoch *uint32) bool {
	seen := *epoch == s.epoch
	*epoch = s.epoch
	return !seen
}

func (s *survey) value(v Value) {
	switch {
	case v.IsNumber():
	case v.IsString():
		s.string(v.address(), len(v.str()))
	case v.hasTable() && s.firstSight(&v.table().epoch),
		v.is(tagFunction) && s.firstSight(&v.function().epoch),
		v.is(tagThread) && s.firstSight(&v.coroutine().epoch):
		s.pending = append(s.pending, v)
	}
}

func (s *survey) table(t *Table) {
	if t != nil {
		s.value(t.Value())
	}
}

func (s *survey) string(address uintptr, size int) {
	if size <= smallStringBytes {
		// One small string keeps its whole block alive.
		if address, size = address&^(blockBytes-1), blockBytes; address == s.lastBlock {
			return
		}
		s.lastBlock = address
	}
	if counted := s.strings[address]; size > counted {
		s.strings[address] = size
		s.bytes += size - counted
	}
}

func (s *survey) visit(v Value) {
	switch v.Type() {
	case TypeFunction:
		s.function(v.function())
	case TypeThread:
		co := v.coroutine()
		s.bytes += coroutineBytes
		s.thread(&co.parked)
		if co.resumer != nil {
			s.value(co.resumer.Value())
		}
	default:
		t := v.table()
		s.bytes += tableBytes + cap(t.array)*valueBytes + cap(t.entries)*entryBytes + len(t.index)*indexBytes/2
		s.table(t.meta)
		for _, item := range t.array {
			s.value(item)
		}
		for _, e := range t.entries {
			s.value(e.key)
			s.value(e.value)
		}
	}
}

func (s *survey) function(f *Function) {
	s.bytes += functionBytes + 8*cap(f.upvalues)
	s.table(f.env)
	s.value(f.holds)
	for _, u := range f.upvalues {
		if s.firstSight(&u.epoch) {
			s.bytes += upvalueBytes
			s.value(*u.at)
			if u.owner != nil {
				s.value(u.owner.Value())
			}
		}
	}
	if f.proto != nil && !s.chunks[f.proto.chunk] {
		s.chunks[f.proto.chunk] = true
		s.bytes += f.proto.chunk.bytes
	}
}

// thread counts a stack, and clears its dead part so that nothing hides there.
func (s *survey) thread(t *thread) {
	if t.frame == nil {
		return
	}
	live := t.top
	if t.frame.isLua() {
		live = min(max(live, t.frame.base+t.frame.fn.proto.registers), len(t.stack))
	}
	clear(t.stack[live:])
	for _, v := range t.stack[:live] {
		s.value(v)
	}
	s.table(t.globals)
	s.bytes += cap(t.stack)*valueBytes + t.frame.depth*frameBytes
	// The next frame may be one that a call is setting up. Those beyond it are spare.
	if next := t.frame.inner; next != nil {
		next.inner = nil
		if next.fn != nil && (next.slot >= live || t.stack[next.slot] != next.fn.Value()) {
			next.fn, next.pc = nil, nil
		}
	}
}
