package engine

import (
	"bytes"
	"context"
	"math/bits"
	"sync"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// An inquiry is another node's Question while it runs here. It is its session's connection.
type inquiry struct {
	ask, part []byte
	// routes are those of its start. They say which keys it sees.
	routes *Routes
	woken  pace.Bell
}

func (q *inquiry) Wake() { q.woken.Ring() }

func (*inquiry) RemoteAddr() string { return "cluster:0" }
func (*inquiry) LocalAddr() string  { return "cluster:0" }
func (*inquiry) Local() bool        { return false }
func (*inquiry) Unsent() int64      { return 0 }

// A Finding is what a Question has come to.
type Finding struct {
	// Failure is the text of the command's error, if any, and Reply any other reply.
	Failure     string
	Reply, Part []byte
	// Coverage is the slots whose keys the Part is about. It is empty if they changed meanwhile.
	Coverage Coverage
}

// A Coverage is a set of slots.
type Coverage slotBits

// Add adds the slots of another, and reports whether all of them are new.
func (c *Coverage) Add(other *Coverage) (disjoint bool) {
	var common uint64
	for i, word := range other {
		common, c[i] = common|c[i]&word, c[i]|word
	}
	return common == 0
}

// Count returns the number of slots.
func (c *Coverage) Count() (n int) {
	for _, word := range c {
		n += bits.OnesCount64(word)
	}
	return n
}

// extent is what some routes mean for an inquiry.
type extent struct {
	// covered is the slots that have all their keys here, and none on another primary that serves them.
	covered slotBits
	// incoming is the others that may gain keys.
	incoming slotBits
	// era changes whenever either does.
	era uint64
	// strays says, once it has been looked into, that a slot which is not covered has or may gain keys.
	strays bool
	looked sync.Once
}

func (x *extent) measure(routes *Routes, old *extent) {
	for i, r := range &routes.Slots {
		switch {
		case r == nil:
		case r.Ours && r.Primary && r.Target == nil && !routes.Down && !routes.Gated:
			x.covered.flipOne(slots.Slot(i))
		case r.Ours || r.Arriving || r.Importing:
			x.incoming.flipOne(slots.Slot(i))
		}
	}
	if x.era = old.era; x.covered != old.covered || x.incoming != old.incoming {
		x.era++
	}
}

func (x *extent) covers(slot slots.Slot) bool { return x.covered.has(keyspace.SlotStart(slot)) }

func (x *extent) lookForStrays(c *Call) {
	x.strays = x.incoming != slotBits{}
	for slot := slots.Slot(0); slot < slots.Count && !x.strays; slot++ {
		x.strays = !x.covers(slot) && c.SlotKeys(slot) > 0
	}
}

// Inquire runs a question as a client would, and returns once its outcome is safe. The caller holds no locks.
func (e *Engine) Inquire(ctx context.Context, question *Question) (o Finding, err error) {
	q := &inquiry{ask: question.Ask, routes: e.routes.Load(), woken: pace.NewBell()}
	x := &q.routes.extent
	if e.Loading() {
		return o, nil
	}
	x.looked.Do(func() { e.Exclusively(x.lookForStrays) })
	s := e.unlistedSession(q)
	defer s.Close()
	defer context.AfterFunc(ctx, s.Kill)()
	account, err := e.guard.users.Visitor(question.User)
	if err != nil {
		return o, err
	}
	s.signIn(account)
	s.inquiry, s.resp3 = q, question.RESP3
	reply, err := q.run(s, question.Args)
	if text, failed := bytes.CutPrefix(reply, []byte("-")); failed {
		o.Failure = string(bytes.TrimSuffix(text, []byte("\r\n")))
	} else {
		o.Reply, o.Part = reply, q.part
	}
	if e.routes.Load().extent.era == x.era {
		o.Coverage = Coverage(x.covered)
	}
	return o, err
}

func (q *inquiry) run(s *Session, args [][]byte) ([]byte, error) {
	var command resp.Writer
	command.Bulks(args)
	w := s.engine.Worker()
	defer w.Release()
	for !s.Killed() {
		if _, output, _ := w.Run(s, command.Buf); len(output) > 0 {
			return bytes.Clone(output), nil
		}
		select { // A pause or a frozen slot has postponed it.
		case <-q.woken:
		case <-s.killed:
		}
	}
	return nil, errKilled
}

// Answers reports whether the command runs for another node.
func (c *Call) Answers() bool { return c.session != nil && c.session.inquiry != nil }

// Answer gives this shard's part to [Gather], in place of a reply.
func Answer[Part, Ask any](c *Call, work func(ask Ask) (Part, error)) error {
	var ask Ask
	q := c.session.inquiry
	if err := Decode(q.ask, &ask); err != nil {
		return err
	}
	part, err := work(ask)
	if err != nil {
		return err
	}
	if q.part, err = Encode(part); len(q.part) > MaxPartBytes {
		return ErrHugePart
	}
	c.Reply.OK()
	return err
}

// OwnKeys returns the test for the keys that a query may see, as no other shard answers for them. It
// is nil if all pass.
func (c *Call) OwnKeys() func(key []byte) bool {
	if c.Answers() {
		if x := &c.session.inquiry.routes.extent; x.strays {
			return func(key []byte) bool { return x.covers(slots.Of(key)) }
		}
	} else if routes := c.engine.routes.Load(); routes != nil && routes.hiding {
		return func(key []byte) bool { return !c.engine.Hides(key) }
	}
	return nil
}
