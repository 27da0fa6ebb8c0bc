package pubsub

import (
	"slices"
	"sync"
)

// The protocols, as indexes.
const (
	resp2 = 0
	resp3 = 1
)

// backlogShift gives the step, in bytes, at which an owner hears of its backlog.
const backlogShift = 16

// Owner is the client of a mailbox. Any goroutine may call it, and it does not block.
type Owner interface {
	// Mail says that the mailbox is no longer empty. It does not call the mailbox.
	Mail()
	// Backlog says how many bytes wait in the mailbox, each time they have grown by much.
	Backlog(bytes int)
}

// Mailbox is the encoded output that others have made for one client, in order. Any
// goroutine may add to it; only the client's own collects.
type Mailbox struct {
	mu         sync.Mutex
	protocol   int
	size       int
	closed     bool
	subscribed bool
	mail       *mail // nil while it is empty
	owner      Owner
	spare      *Stationery
}

// mail is bytes of the mailbox's own, with runs of shared messages between them.
type mail struct {
	runs []run
	own  []byte
}

type run struct {
	span
	after int // how many of the own bytes precede it
}

// Stationery is the memory that mailboxes share, so that an empty one holds none.
type Stationery struct{ pool sync.Pool }

// Open readies the mailbox, for a client that speaks RESP2.
func (b *Mailbox) Open(owner Owner, spare *Stationery) { b.owner, b.spare = owner, spare }

// Close drops the mail, now and from now on.
func (b *Mailbox) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed, b.mail, b.size = true, nil, 0
}

// SetRESP3 chooses the protocol of later messages.
func (b *Mailbox) SetRESP3(yes bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.protocol = resp2; yes {
		b.protocol = resp3
	}
}

func (b *Mailbox) setSubscribed(yes bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscribed = yes
}

// Size returns how many bytes wait.
func (b *Mailbox) Size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size
}

// Put adds bytes that are encoded for the client already.
func (b *Mailbox) Put(encoded []byte) {
	b.mu.Lock()
	b.putAndUnlock(encoded)
}

// Offer adds a push if the client speaks RESP3, and else a message if it is subscribed to
// anything. Either may be empty. It reports whether the mailbox is open.
func (b *Mailbox) Offer(push, message []byte) (open bool) {
	b.mu.Lock()
	open = !b.closed
	switch {
	case b.protocol == resp3:
		b.putAndUnlock(push)
	case b.subscribed:
		b.putAndUnlock(message)
	default:
		b.mu.Unlock()
	}
	return open
}

func (b *Mailbox) post(m *message) {
	b.mu.Lock()
	if b.closed {
		b.mu.Unlock()
		return
	}
	protocol := b.protocol & 1
	if !m.encoded[protocol] {
		m.encode(protocol)
	}
	if !m.shared {
		b.putAndUnlock(m.batch.copied[protocol])
		return
	}
	if b.mail == nil {
		b.begin()
	}
	s, mail := &m.batch.shared[protocol], b.mail
	if n := len(mail.runs) - 1; n >= 0 && mail.runs[n].chunk == s.chunk && mail.runs[n].end == s.start && mail.runs[n].after == len(mail.own) {
		mail.runs[n].end = s.end
	} else {
		mail.runs = append(mail.runs, run{*s, len(mail.own)})
	}
	b.grewAndUnlock(s.end - s.start)
}

func (b *Mailbox) putAndUnlock(encoded []byte) {
	if b.closed || len(encoded) == 0 {
		b.mu.Unlock()
		return
	}
	if b.mail == nil {
		b.begin()
	}
	b.mail.own = append(b.mail.own, encoded...)
	b.grewAndUnlock(len(encoded))
}

// begin tells the owner under the lock, so that whoever adds more knows it has been told.
func (b *Mailbox) begin() {
	if b.mail, _ = b.spare.pool.Get().(*mail); b.mail == nil {
		b.mail = new(mail)
	}
	b.owner.Mail()
}

func (b *Mailbox) grewAndUnlock(n int) {
	b.size += n
	size := b.size
	b.mu.Unlock()
	if size>>backlogShift != (size-n)>>backlogShift {
		b.owner.Backlog(size)
	}
}

// Collect empties the mailbox onto the end of out.
func (b *Mailbox) Collect(out []byte) []byte {
	b.mu.Lock()
	mail, size := b.mail, b.size
	b.mail, b.size = nil, 0
	b.mu.Unlock()
	if mail == nil {
		return out
	}
	out = slices.Grow(out, size)
	done := 0
	for _, r := range mail.runs {
		out = append(append(out, mail.own[done:r.after]...), r.chunk.bytes[r.start:r.end]...)
		done = r.after
	}
	out = append(out, mail.own[done:]...)
	if cap(mail.own) <= keptBytes && cap(mail.runs) <= keptPosts {
		clear(mail.runs)
		mail.runs, mail.own = mail.runs[:0], mail.own[:0]
		b.spare.pool.Put(mail)
	}
	return out
}

// Subscribed reports whether the client has any subscription.
func (b *Mailbox) Subscribed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.subscribed
}
