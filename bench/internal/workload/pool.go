package workload

// Marks stand in the encoded commands for digits that are known only when a
// step is sent. A step that has one has no other argument with these bytes.
const (
	lapMark  = "\x01\x01\x01\x01\x01"
	connMark = "\x02\x02"
	firstLap = 10_000
)

// A pool ends at whichever of these it reaches first. Either is far beyond the
// processor's caches.
const (
	poolCommands = 2 * million
	poolBytes    = 96 << 20
)

// Pool is a cycle of encoded steps. Its cursors write into it, so one goroutine
// uses them all.
type Pool struct {
	bytes   []byte
	starts  []int // of each step, and the end of the last
	perStep int   // commands
	stamps  []stamp
}

// stamp is the place of a mark.
type stamp struct {
	offset int
	isLap  bool
}

// Encode makes a pool of the usual size.
func Encode(step func(*Step)) *Pool { return EncodeWithin(step, poolCommands, poolBytes) }

// EncodeWithin makes a pool of about that many commands or bytes, whichever is less, and at least one step.
func EncodeWithin(step func(*Step), commands, size int) *Pool {
	first := measure(step)
	return EncodeSteps(step, max(1, min(commands/first.commands, size/len(first.buf))))
}

func measure(step func(*Step)) *Step {
	s := &Step{steps: 1}
	s.run(0, step)
	return s
}

// EncodeSteps makes a pool of the given number of steps.
func EncodeSteps(step func(*Step), steps int) *Pool {
	first := measure(step)
	p := &Pool{starts: make([]int, 1, steps+1), perStep: first.commands}
	s := &Step{steps: steps, buf: make([]byte, 0, steps*(len(first.buf)+16))}
	for i := range steps {
		s.run(i, step)
		p.starts = append(p.starts, len(s.buf))
	}
	p.bytes = s.buf
	if first.marked {
		p.findStamps()
	}
	return p
}

func (p *Pool) findStamps() {
	for i := 0; i < len(p.bytes); i++ {
		switch p.bytes[i] {
		case lapMark[0]:
			p.stamps = append(p.stamps, stamp{i, true})
			i += len(lapMark) - 1
		case connMark[0]:
			p.stamps = append(p.stamps, stamp{i, false})
			i += len(connMark) - 1
		}
	}
}

// Cursor is one server's place in a pool.
type Cursor struct {
	pool             *Pool
	step, stamp, lap int
}

// Cursor returns a cursor at the first step.
func (p *Pool) Cursor() *Cursor { return &Cursor{pool: p} }

// Next returns the next whole steps, of at most depth commands but at least one
// step, for the given connection. They are valid until a cursor passes them again.
func (c *Cursor) Next(depth, conn int) (batch []byte, commands int) {
	p := c.pool
	if c.step == len(p.starts)-1 {
		c.step, c.stamp = 0, 0
		c.lap++
	}
	from := c.step
	c.step = min(from+max(1, depth/p.perStep), len(p.starts)-1)
	end := p.starts[c.step]
	for ; c.stamp < len(p.stamps) && p.stamps[c.stamp].offset < end; c.stamp++ {
		if at := p.stamps[c.stamp]; at.isLap {
			putDigits(p.bytes[at.offset:][:len(lapMark)], firstLap+c.lap)
		} else {
			putDigits(p.bytes[at.offset:][:len(connMark)], conn)
		}
	}
	return p.bytes[p.starts[from]:end], (c.step - from) * p.perStep
}
