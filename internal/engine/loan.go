package engine

import "github.com/sorrel-db/sorrel/internal/arena"

// loanBytes of lent values are worth a write before the input is used up.
const loanBytes = 1 << 20

// Loan is a long string that belongs in the output and is sent from where it is stored.
type Loan struct {
	// At is the offset in the output at which it belongs.
	At    int
	Bytes []byte
	ref   arena.Ref
	from  *arena.Mem
}

// Renew keeps the bytes beyond the worker's Release, until Return.
func (l Loan) Renew() { l.from.Lend(l.ref) }

// Return ends a renewed loan. Any goroutine may call it, until the engine is closed.
func (l Loan) Return() { l.from.Return(l.ref) }

// ReplyValue replies with the value of a key, as a string.
func (c *Call) ReplyValue(k *Key) {
	value := k.Value()
	// Only a reply that goes straight to the client, and is not taken back, can have a gap.
	if s := c.session; len(value) < arena.MinLoan || c.depth > 1 || c.serving != nil || !s.Borrows || s.Modes() != 0 || s.listening != nil {
		c.Reply.Bulk(value)
		return
	}
	c.loans, c.lent = append(c.loans, Loan{c.Reply.BulkGap(len(value)), value, k.Lend(), c.mem}), c.lent+len(value)
}

// dropLoans ends the loans that belong after an offset of the output.
func (c *Call) dropLoans(after int) {
	for n := len(c.loans); n > 0 && c.loans[n-1].At > after; n-- {
		c.loans[n-1].Return()
		c.lent -= len(c.loans[n-1].Bytes)
		c.loans = c.loans[:n-1]
	}
}

// outputFull reports whether the output is worth a write.
func (c *Call) outputFull() bool { return c.Reply.Len() >= flushBytes || c.lent >= loanBytes }

// Loans returns what belongs in the last output of a session that Borrows. They are good
// until Release, which has to come before the next Step.
func (w *Worker) Loans() []Loan { return w.call.loans }

// outputAfter returns the bytes of output, lent ones included, after an offset.
func (c *Call) outputAfter(offset int) int {
	bytes := c.Reply.Len() - offset
	for n := len(c.loans); n > 0 && c.loans[n-1].At > offset; n-- {
		bytes += len(c.loans[n-1].Bytes)
	}
	return bytes
}
