package dict

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// A scan's cursor is a hash without the bits that never choose a page.
const cursorShift = 64 - trie.MaxDepth

// Each yields the entries in no particular order, and reports whether it reached the end.
func (t *Table) Each(m *arena.Mem, yield func(Entry) bool) bool {
	home := t.pages.Find(m, 0)
	for at := home.End(0); at != 0; at = home.End(at) {
		p := read(m, home)
		home = t.pages.Find(m, at)
		if cpu.PrefetchBytes(read(m, home)); !p.Each(m, yield) {
			return false
		}
	}
	return read(m, home).Each(m, yield)
}

// Scan visits whole pages from a cursor on until it has seen count entries, and
// returns the cursor at which to go on: below 2^40, and 0 at the start and the end.
// A full scan visits every entry that was there throughout, perhaps more than once.
func (t *Table) Scan(m *arena.Mem, cursor uint64, count int, visit func(Entry)) uint64 {
	for at := cursor << cursorShift; ; {
		home := t.pages.Find(m, at)
		p := read(m, home)
		for e := range p.All(m) {
			visit(e)
		}
		count -= p.Len()
		if at = home.End(at); at == 0 || count <= 0 {
			return at >> cursorShift
		}
	}
}

// Walk takes v over the table's blocks, as record.Type's Walk does. Its cursors are
// below 2^40, which leaves the owner bits to say which of its parts is being walked.
func (t *Table) Walk(m *arena.Mem, cursor uint64, v *arena.Visitor) uint64 {
	run := v.Run(t.Len())
	return run.End(t.pages.Walk(m, cursor<<cursorShift, v, func(ref arena.Ref) arena.Ref {
		ref = v.Enter(ref)
		if t.far > 0 {
			Page(m.Read(ref)).walk(v, func() { m.Write(ref) })
		}
		if v.Leave(ref); run.Sampled() {
			run.Passed(Page(m.Read(ref)).Len())
		}
		return ref
	}) >> cursorShift)
}

// Check reports the first broken invariant of the table.
func (t *Table) Check(m *arena.Mem) error {
	counted := Table{pages: t.pages}
	for at, more := uint64(0), true; more; more = at != 0 {
		home := t.pages.Find(m, at)
		p := read(m, home)
		if err := p.Check(m); err != nil {
			return err
		}
		if buddy, ok := t.pages.Buddy(m, at, home); ok && p.Len()+read(m, buddy).Len() == 0 {
			return errors.New("dict: two empty pages were not merged")
		}
		for c, tag := range p.cells {
			if t.pages.Find(m, c.hash(tag)) != home {
				return errors.New("dict: an entry is in the wrong page")
			}
			counted.count++
			counted.far += int64(c.blocks())
		}
		at = home.End(at)
	}
	if counted != *t || (t.count == 0) != (t.pages == 0) {
		return errors.New("dict: the root's counts are wrong")
	}
	return nil
}
