package engine

import (
	"math/rand/v2"
	"time"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// Call is a handler's view of the command that it runs. Nothing that it gives out,
// arguments and keys included, may be kept after the handler returns.
type Call struct {
	// Args are the command's arguments; the first is its name.
	Args [][]byte
	// Reply takes the command's reply.
	Reply resp.Writer
	// Scratch is a buffer that the handler may use and grow as it likes.
	Scratch []byte

	engine      *Engine
	mem         *arena.Mem
	freeing     *arena.Visitor
	probing     *arena.Visitor // sets sawBlock
	sawBlock    bool
	rng         *rand.Rand
	session     *Session // nil in background work
	db          int
	now         int64 // Unix milliseconds
	clockAt     int64 // the ticks at which now was read
	lastReading lastReading
	ticks       int64 // when the last command ended

	input int // how many bytes the client has waiting, those of this batch included

	request *request // the innermost running command; stale if none is running
	depth   int      // how many commands are running, one inside the other
	// replyStart is where the reply to the client's own request begins.
	replyStart int
	nextKey    int // the key of the request that is likely to be opened next

	keys    []*Key // handles, of which the first inUse are taken
	inUse   int
	hiding  bool // undo holds expired parts that a pause keeps
	writing bool // a key has been opened for writing since the locks were taken

	// dependsOn is the journal position that must be safe before the output leaves.
	dependsOn int64
	written   int64
	saving    *Snapshot // to which the step has given records or blocks

	wantsTurn bool // the client's command has asked to run again with the turn
	short     bool // memory was short, and no eviction could help, when the client's request began

	victims victims
	loans   []Loan
	lent    int // their bytes

	locks     locks
	effects   effects
	changes   Changes
	wait      Wait
	script    *Script  // that is running commands
	undo      *undoLog // of a script that can be rolled back
	serving   *waiter  // the blocked command that is being tried again
	stats     pendingStats
	spareTx   *transaction
	addresses []uint64
	misfit    misfit
	checking  checking
	agreement agreement
}

// request is a command with its arguments and keys.
type request struct {
	cmd    *Command // nil if there is no such command
	args   [][]byte
	places []KeyPlace // with all the flags that a key may have; Command.Locate is exact
	hashes []uint64   // of the keys at places
}

// Engine returns the engine that runs the call.
func (c *Call) Engine() *Engine { return c.engine }

// Command returns the row of the running command.
func (c *Call) Command() *Command { return c.request.cmd }

// Session returns the client's session. A command that can block must not use it,
// since it is tried again on another client's goroutine.
func (c *Call) Session() *Session { return c.session }

// Config returns the settings in force.
func (c *Call) Config() *config.Config { return c.engine.opts.Config.Current() }

// Rand returns a source of randomness.
func (c *Call) Rand() *rand.Rand { return c.rng }

// DB returns the number of the selected database.
func (c *Call) DB() int { return c.db }

// Select changes the client's database.
func (c *Call) Select(db int) { c.db = db }

// Lapsed reports whether a deadline that a command is about to set has come already,
// so that it should delete instead. That is never so while a journal is replayed.
func (c *Call) Lapsed(deadline int64) bool { return deadline <= c.now && !c.Repeating() }

// Repeating reports whether the call repeats a change from a journal or from another server, which
// may be in a form that clients cannot use.
func (c *Call) Repeating() bool {
	return c.session != nil && (c.session.Replaying || c.session.Modes()&Copying != 0)
}

func (c *Call) replaying() bool { return c.session != nil && c.session.Replaying }

// MaxStringBytes returns the limit on an argument or a string. What has been journaled stays
// valid when proto-max-bulk-len is lowered.
func (c *Call) MaxStringBytes() int64 {
	if c.replaying() {
		return max(c.Config().ProtoMaxBulkLen, replayedStringBytes)
	}
	return c.Config().ProtoMaxBulkLen
}

// Nested reports whether the command runs inside a transaction or script.
func (c *Call) Nested() bool { return c.depth > 1 && c.serving == nil }

// CheckReply returns an error once the reply has grown beyond all reason. A handler
// calls it in a loop whose length the client chooses, with the Reply's length from
// before the loop.
func (c *Call) CheckReply(start int) error {
	if int64(c.Reply.Len()-start) > c.Config().ProtoMaxBulkLen {
		return ErrHugeReply
	}
	return nil
}

// Sleep waits, with whatever locks the call holds, for a time or until the client is killed.
func (c *Call) Sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-c.session.killed:
	}
}
