package arena

import "sync/atomic"

// MinLoan is the size from which a block can be lent. Such blocks start in different pages.
const MinLoan = pageSize

// A block's loan word counts its borrowers in steps of two. The low bit says that it has
// been freed, which then takes effect when the last of them is done.
const (
	loanFreed = 1
	oneLoan   = 2
)

func (a *Arena) loans(r Ref) *atomic.Int32 {
	if r.base() >= maxChunks {
		return &a.mappedLoans[r.base()-maxChunks]
	}
	return &a.chunks[r.base()].loans[r.page()%chunkPages]
}

// Lend keeps a block of at least MinLoan bytes readable without its lock, until Return. Its
// owner may free it meanwhile, but asks Lent before writing to it.
func (m *Mem) Lend(r Ref) { m.arena.loans(r).Add(oneLoan) }

// Lent reports whether anyone may be reading a block without its lock.
func (m *Mem) Lent(r Ref) bool { return r.Size() >= MinLoan && m.arena.loans(r).Load() != 0 }

// Return ends a loan. Any goroutine may call it.
func (m *Mem) Return(r Ref) {
	if word := m.arena.loans(r); word.Add(-oneLoan) == loanFreed {
		word.Store(0)
		m.arena.free(r)
	}
}

// deferFree leaves the freeing of a block to its last borrower, if it has any.
func (a *Arena) deferFree(r Ref) bool {
	word := a.loans(r)
	for n := word.Load(); n != 0; n = word.Load() {
		if word.CompareAndSwap(n, n|loanFreed) {
			return true
		}
	}
	return false
}
