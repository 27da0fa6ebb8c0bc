package array

import (
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Directory describes the top of an array's tree.
type Directory struct {
	// Slices counts all slices that have elements.
	Slices int64
	// Entries counts the nodes just below the top, or is 1 if the top is a slice.
	// Nested counts those of them that lie above the slices.
	Entries, Nested int
}

// DirectoryOf describes an array that has elements, in constant time.
func DirectoryOf(r *record.Record) Directory {
	rt := rootOf(r.Value())
	d := Directory{Slices: rt.slices, Entries: 1}
	if top := node(r.Mem.Read(rt.top)); top.tag().level() > sliceLevel {
		d.Entries = len(branch(top).children())
		for _, child := range branch(top).children() {
			if node(r.Mem.Read(child)).tag().level() > sliceLevel {
				d.Nested++
			}
		}
	}
	return d
}

// Census describes the slices of one form.
type Census struct {
	Slices, Elements int64
	// Positions counts the indexes that the pages of dense slices cover.
	Positions int64
}

// CensusOf visits each slice of an array.
func CensusOf(r *record.Record) (dense, sparse Census) {
	var visit func(ref arena.Ref)
	visit = func(ref arena.Ref) {
		switch n := node(r.Mem.Read(ref)); {
		case n.tag().isPage():
			sparse.Slices++
			sparse.Elements += int64(n.count())
		case n.tag().level() == sliceLevel:
			dense.Slices++
			dense.Elements += int64(n.count())
			dense.Positions += int64(fanout * len(branch(n).children()))
		default:
			for _, child := range branch(n).children() {
				visit(child)
			}
		}
	}
	if top := rootOf(r.Value()).top; top != 0 {
		visit(top)
	}
	return dense, sparse
}

func check(r *record.Record) error {
	rt := rootOf(r.Value())
	if dense, sparse := CensusOf(r); dense.Slices+sparse.Slices != rt.slices {
		return fmt.Errorf("the root counts %d slices of %d", rt.slices, dense.Slices+sparse.Slices)
	}
	if rt.top == 0 {
		return nil
	}
	return checkNode(r.Mem, r.Mem.Read(rt.top))
}

func checkNode(m *arena.Mem, n node) error {
	if n.count() == 0 {
		return errors.New("a node is empty")
	}
	if n.tag().isPage() {
		return checkPage(page(n))
	}
	head, count := branch(n).head(), 0
	if head.level() > sliceLevel && len(branch(n).children()) < 2 {
		return errors.New("a branch above the slices has one child")
	}
	for _, ref := range branch(n).children() {
		child := node(m.Read(ref))
		at := child.tag()
		if at.level() >= head.level() || (at.level() == pageLevel) != (head.level() == sliceLevel) ||
			!head.covers(at.first()) || branch(n).child(at.first()) != ref {
			return fmt.Errorf("node %#x is misplaced below %#x", at, head.tag)
		}
		if err := checkNode(m, child); err != nil {
			return err
		}
		count += child.count()
	}
	if count != n.count() {
		return fmt.Errorf("branch %#x counts %d elements of %d", head.tag, n.count(), count)
	}
	return nil
}

func checkPage(p page) error {
	at := node(p).tag()
	for i := range p.len() {
		size := p.start(i+1) - p.start(i)
		if size < 0 || size > maxInline || p.start(i+1) > len(p) || p.item(i).long && size != longSize {
			return fmt.Errorf("element %d of page %#x takes %d bytes", i, at, size)
		}
		if !at.covers(p.index(i)) || i > 0 && p.index(i) <= p.index(i-1) {
			return fmt.Errorf("element %d of page %#x is out of order", i, at)
		}
	}
	return nil
}
