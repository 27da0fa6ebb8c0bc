package arena

import (
	"bytes"
	"testing"
)

func TestAllocZeroedClearsOnlyItsOwnBlocks(t *testing.T) {
	a := New()
	defer a.Close()
	m, refs := a.NewMem(), make([]Ref, 200)
	ones, zeroes := bytes.Repeat([]byte{1}, LazyBlock), make([]byte, LazyBlock)
	m.AllocZeroed(refs)
	for _, ref := range refs {
		copy(m.Write(ref), ones)
	}
	kept := []Ref{refs[0], refs[3], refs[199]} // around a short run and a long one
	refs = append(refs[1:3], refs[4:199]...)
	for _, ref := range refs {
		m.Free(ref)
	}
	m.AllocZeroed(refs)
	for i, ref := range refs {
		if !bytes.Equal(m.Read(ref), zeroes) {
			t.Fatal("old bytes in block", i)
		}
	}
	for i, ref := range kept {
		if !bytes.Equal(m.Read(ref), ones) {
			t.Error("lost neighbour", i)
		}
	}
	if used := a.Stats().Used; used != 200*LazyBlock {
		t.Error("bytes in use:", used)
	}
}
