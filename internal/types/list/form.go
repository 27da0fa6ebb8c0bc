package list

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// tightBytes is the size up to which a packed list keeps no room in reserve, as moving
// all of it costs next to nothing.
const tightBytes = 256

// prepare returns the value, announced, in the form that it needs in order to gain a
// number of elements and a weight.
func (l List) prepare(limit Limit, count, weight int) []byte {
	value := l.r.Value()
	switch {
	case len(value) == 0 && limit.allows(count, weight):
		return l.emptyPacked(weight)
	case len(value) == 0:
		return l.emptyChain()
	case isChain(value) || limit.allows(block(value).count()+count, block(value).used()+weight):
		return l.r.Edit()
	}
	old := block(bytes.Clone(value))
	value = l.emptyChain()
	for off := int(old.header().start); off < int(old.header().end); off = old.after(off) {
		arena.As[chain](value).push(l.r.Mem, Back, old.element(nil, off))
	}
	return value
}

func (l List) emptyChain() []byte {
	value := l.r.Splice(0, len(l.r.Value()), arena.SizeOf[chain]())
	clear(value)
	return value
}

func (l List) emptyPacked(room int) block {
	b := block(l.r.Splice(0, len(l.r.Value()), headerSize+room))
	*b.header() = header{start: headerSize, end: headerSize}
	return b
}

// makeRoom gives a packed list room for size bytes at one end. The reserve that it adds
// spreads the cost of moving the entries over many pushes.
func (l List) makeRoom(b block, end End, size int) block {
	need, reserve := headerSize+b.used()+size, 0
	if need > tightBytes {
		reserve = min(need/8, maxPacked-need)
	}
	if len(b) < need+reserve/2 {
		l.r.Splice(len(b), 0, need+reserve-len(b))
		b = l.r.Edit()
	}
	opposite := (len(b) - need) / 4
	if end == Front {
		b.shift(len(b) - opposite - b.used())
	} else {
		b.shift(headerSize + opposite)
	}
	return b
}

// settle gives back memory after a list, whose value is announced, has shrunk. A chain
// is packed only at half the limit, so that no list changes form at every step.
func (l List) settle(limit Limit, value []byte) {
	if isChain(value) {
		if c := arena.As[chain](value); limit.allows(2*int(c.count), 2*int(c.weight)) {
			l.pack(*c)
		}
	} else if b := block(value); b.free() > b.used()+tightBytes/4 {
		b.shift(headerSize)
		l.r.Splice(headerSize+b.used(), b.free(), 0)
	}
}

func (l List) pack(c chain) {
	m := l.r.Mem
	b := l.emptyPacked(int(c.weight))
	for at := 0; at < int(c.count); {
		from, _ := c.find(m, at)
		at += from.count()
		for off := int(from.header().start); off < int(from.header().end); off = from.after(off) {
			element := from.element(m, off)
			size := weight(len(element))
			b.put(m, b.extend(Back, size), size, element)
		}
	}
	c.walk(m, 0, arena.Visiting(m.Free))
}
