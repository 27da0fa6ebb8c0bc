package engine

import (
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A Journal receives all changes, as commands that repeat them exactly whenever they
// are replayed: with absolute deadlines, and nothing left to chance.
type Journal interface {
	// Append takes the changes of one atomic step. It is called with the step's shards
	// held, so the order of the calls is a valid order of the changes. It copies what
	// it keeps, and returns the position after the step.
	Append(step Step) int64
	Guarantee
}

// Step is the changes of one atomic step.
type Step struct {
	// Commands holds Count commands in RESP, apart from any SELECTs between them.
	Commands []byte
	Count    int
	// FirstDB must be selected before the commands, and LastDB is selected after them.
	FirstDB, LastDB int
}

type journalBuffer struct {
	out     resp.Writer
	entries int
	firstDB int
	lastDB  int
	current Entry
	// commanded is set if a command has made one of the entries.
	commanded bool
}

// Entry is a command that is being written to the journal. A nil Entry discards what
// it is given. It ends when the next begins or a key is opened.
type Entry struct {
	out  *resp.Writer
	mark resp.Mark
	args int
}

// Journaling reports whether there is a journal, for a handler that can otherwise
// spare itself the gathering of an entry.
func (c *Call) Journaling() bool {
	return c.engine.journal.Load() != nil && (!c.replaying() || c.session.imports) && !c.engine.IsReplica()
}

// Journal begins a journal entry with a command's name. A command that changes
// something is journaled as the client sent it, unless its handler calls Journal,
// once or more, to give a form that does not depend on time, chance or blocking.
func (c *Call) Journal(name string) *Entry {
	c.effects.command.journaled = true
	return c.effects.entry(c, c.db, name)
}

func (j *journalBuffer) entry(c *Call, db int, name string) *Entry {
	if !c.Journaling() {
		return nil
	}
	j.begin(db)
	j.current = Entry{out: &j.out, mark: j.out.Begin()}
	return j.current.Word(name)
}

// verbatim journals a command as it was sent.
func (j *journalBuffer) verbatim(db int, args [][]byte) {
	j.begin(db)
	j.out.Bulks(args)
}

func (j *journalBuffer) begin(db int) {
	j.endEntry()
	if j.entries == 0 {
		j.firstDB = db
	} else if db != j.lastDB {
		j.out.Array(2)
		j.out.BulkString("SELECT")
		j.out.BulkInt(int64(db))
	}
	j.lastDB = db
	j.entries++
}

func (j *journalBuffer) endEntry() {
	if j.current.args > 0 {
		j.out.EndArray(j.current.mark, j.current.args)
		j.current.args = 0
	}
}

// SetJournal starts sending changes to a journal, or for nil stops. It is called from
// [Engine.Exclusively], from a snapshot's mark, or before there are clients. A journal that
// directly replaces another goes on from its position, and answers for what it left unsafe.
func (e *Engine) SetJournal(j Journal) {
	if j != nil {
		e.journal.Store(&j)
		return
	}
	e.forgetPositions()
	e.journal.Store(nil)
	e.journalForFeeds()
}

func (e *Engine) forgetPositions() {
	for i := range e.shards {
		e.shards[i].written = e.leastPosition
	}
	e.mailDependsOn.Store(0)
	e.inspected.Store(0)
}

// commit appends the step's entries to the journal, and makes the client's output wait
// for everything that the step may have seen or written. So nobody is shown a value that
// a crash could take back.
func (c *Call) commit(to Journal) {
	j, written := &c.effects.journalBuffer, int64(0)
	if j.entries > 0 {
		j.endEntry()
		position := to.Append(Step{Commands: j.out.Buf, Count: j.entries, FirstDB: j.firstDB, LastDB: j.lastDB})
		if feeds := c.engine.feeds.Load(); feeds != nil {
			c.feed(*feeds, j.out.Buf)
		}
		// Nothing waits for an expiry alone, which would happen again after a crash.
		if j.commanded {
			written, c.written = position, position
		}
		j.out.Truncate(0)
		j.entries, j.commanded = 0, false
	}
	c.dependsOn = max(c.dependsOn, written)
	for _, i := range c.locks.held() {
		s := &c.engine.shards[i]
		s.written = max(s.written, written)
		c.dependsOn = max(c.dependsOn, s.written)
	}
}

// journalCommand sees to it that what a handler has changed is in the step's entries.
func (c *Call) journalCommand(r *request) {
	if done := c.effects.command; (done.changed || done.journaled) && c.Journaling() {
		if c.effects.commanded = true; !done.journaled {
			c.effects.verbatim(c.db, r.args)
		}
	}
}

// Written returns the journal's position after the client's last write.
func (c *Call) Written() int64 { return c.written }

// Bytes adds arguments.
func (e *Entry) Bytes(args ...[]byte) *Entry {
	if e != nil {
		e.add(args)
	}
	return e
}

func (e *Entry) add(args [][]byte) {
	for _, arg := range args {
		e.out.Bulk(arg)
	}
	e.args += len(args)
}

// Word adds an argument.
func (e *Entry) Word(word string) *Entry {
	if e != nil {
		e.out.BulkString(word)
		e.args++
	}
	return e
}

// Int adds an integer argument.
func (e *Entry) Int(n int64) *Entry {
	if e != nil {
		e.out.BulkInt(n)
		e.args++
	}
	return e
}

// Float adds a floating-point argument.
func (e *Entry) Float(f float64) *Entry {
	if e == nil {
		return nil
	}
	var buf [32]byte
	return e.Bytes(number.AppendFloat(buf[:0], f))
}
