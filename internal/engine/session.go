package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/pubsub"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// Conn is the engine's view of a connection. Any goroutine may call it.
type Conn interface {
	// Wake makes the connection's goroutine call Worker.Run soon, with or without new
	// input. It does not block.
	Wake()
	RemoteAddr() string
	LocalAddr() string
	// Local reports whether the client is on loopback or the Unix socket.
	Local() bool
	// Unsent returns how many bytes of output wait for the client to read.
	Unsent() int64
}

// Socket describes the connection of a client that has one. Its sizes are in bytes.
type Socket struct {
	Descriptor   int // -1 if it has none
	Unix, TLS    bool
	InputBuffer  int64
	OutputChunks int
}

// Socket describes the session's connection. Any goroutine may call it.
func (s *Session) Socket() Socket {
	if conn, ok := s.conn.(interface{ Socket() Socket }); ok {
		return conn.Socket()
	}
	return Socket{Descriptor: -1}
}

// Session is the state of one client. Unless noted, only the connection's own
// goroutine may use it.
type Session struct {
	// ID numbers the sessions of an engine from 1. It and Created never change.
	ID      int64
	Created int64 // Unix milliseconds
	// Replaying marks a session that repeats a journal: for it nothing expires, and
	// no user's rules or renamed commands apply.
	Replaying bool
	// Borrows says that whoever calls Step for the session sends its Loans too.
	Borrows bool
	// Handshake belongs to replication, which keeps there what a replica says before it syncs.
	Handshake map[string]string

	engine        *Engine
	conn          Conn
	parser        resp.Parser
	db            int
	resp3         bool
	authenticated bool
	user          atomic.Pointer[acl.Account]
	imports       bool     // it is an Importer's
	inquiry       *inquiry // that it runs for another node
	closing       bool
	muted         bool // the running command's reply is to be dropped
	postponed     bool // the next command waits for a pause to end
	modes         atomic.Uint32
	requests      int64
	written       int64 // the journal's position after its last write
	dependsOn     int64
	depositions   int64 // the engine's, when dependsOn was last 0
	lastCommand   *Command
	tx            *transaction
	watched       []watchedKey
	watchedBytes  int64
	watch         atomic.Pointer[watch] // nil while nothing is watched
	listening     *listening            // set under mu, once
	hangUp        func()                // takes the place of Kill, for a session that must not drop a command
	peer          atomic.Uint32
	heir          func(Link)
	withheld      []byte // output that a brief wait keeps
	afterwards    []func()

	// attention is set while there is more to do between commands than take the next.
	attention atomic.Bool
	dead      atomic.Bool
	killed    chan struct{} // closed once dead is set
	mailbox   pubsub.Mailbox

	accounting sync.Mutex   // held to change accounted; taken before mu
	accounted  atomic.Int64 // the session's part of the memory in use

	mu         sync.Mutex // guards the rest
	waiter     *waiter    // set by the owner, which reads it without the lock
	status     Status
	leases     map[*lease]struct{}
	leaseBytes int64
}

type sessionList struct {
	mu     sync.Mutex
	byID   map[int64]*Session
	lastID int64
}

// NewSession starts the session of a new connection.
func (e *Engine) NewSession(conn Conn) *Session { return e.list(e.unlistedSession(conn)) }

func (e *Engine) list(s *Session) *Session {
	list := &e.sessions
	list.mu.Lock()
	defer list.mu.Unlock()
	if list.byID == nil {
		list.byID = map[int64]*Session{}
	}
	list.lastID++
	s.ID, list.byID[list.lastID] = list.lastID, s
	return s
}

func (e *Engine) unlistedSession(conn Conn) *Session {
	now := e.opts.Clock().UnixMilli()
	s := &Session{
		Created: now, engine: e, conn: conn, killed: make(chan struct{}),
		status: Status{LastActive: now, Queued: -1},
	}
	s.signOut()
	s.charge(sessionBytes)
	s.mailbox.Open((*mailOwner)(s), &e.stationery)
	return s
}

// Close releases all that the session holds.
func (s *Session) Close() {
	w := s.engine.Worker()
	defer w.Release()
	c := &w.call
	c.session = s
	s.kill()
	s.account(1)
	if s.waiter != nil {
		s.waiter.end(nil)
		c.resume()
	}
	s.engine.pause.forget(s)
	s.SetModes(Copying, false)
	c.revokeLeases()
	c.Discard()
	c.stopListening()
	c.flushStats()
	c.session = nil
}

// Sessions returns the open sessions, oldest first.
func (e *Engine) Sessions() []*Session {
	e.sessions.mu.Lock()
	all := slices.Collect(maps.Values(e.sessions.byID))
	e.sessions.mu.Unlock()
	slices.SortFunc(all, func(a, b *Session) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// SessionCount returns the number of open sessions.
func (e *Engine) SessionCount() int {
	e.sessions.mu.Lock()
	defer e.sessions.mu.Unlock()
	return len(e.sessions.byID)
}

// Session returns the open session with an ID, or nil.
func (e *Engine) Session(id int64) *Session {
	e.sessions.mu.Lock()
	defer e.sessions.mu.Unlock()
	return e.sessions.byID[id]
}

// Conn returns the session's connection. Any goroutine may call it.
func (s *Session) Conn() Conn { return s.conn }

// SetRESP3 changes the client's protocol version, from the running command's reply on.
func (c *Call) SetRESP3(resp3 bool) {
	c.session.resp3, c.Reply.RESP3 = resp3, resp3
	c.session.mailbox.SetRESP3(resp3)
	c.MailFirst()
}

// Reset returns the client to the state of a new connection.
func (c *Call) Reset() {
	c.Discard()
	c.stopListening()
	c.Select(0)
	c.SetRESP3(false)
	c.session.SetModes(^Modes(0), false)
	c.session.signOut()
	c.session.Describe(func(status *Status) { status.Name = "" })
}

// Need returns a length that the incomplete request is declared to reach, or 0.
func (s *Session) Need() int { return s.parser.Need() }

// Blocked reports whether a command is waiting for a key.
func (s *Session) Blocked() bool { return s.waiter != nil }

// Postponed reports whether the next command is waiting for a pause to end.
func (s *Session) Postponed() bool { return s.postponed }

// Streaming reports whether the client has asked, at any time, for output that answers no
// command: messages, invalidations, what MONITOR shows or the replication stream.
func (s *Session) Streaming() bool {
	return s.listening != nil || s.Modes()&Monitoring != 0 || s.heir != nil
}

// Stateless reports whether the client is signed in as the default user, speaks RESP3 and has
// otherwise done nothing on which its later commands would depend.
func (s *Session) Stateless() bool {
	return s.db == 0 && s.resp3 && s.tx == nil && len(s.watched) == 0 && s.Modes() == 0 && s.status.Name == "" &&
		s.user.Load() == s.engine.guard.users.Default()
}

// UseRESP3 sets a new client's protocol version.
func (s *Session) UseRESP3() {
	s.resp3 = true
	s.mailbox.SetRESP3(true)
}

// CloseAfterReply ends the connection once the output so far has been sent.
func (s *Session) CloseAfterReply() {
	s.closing = true
	s.mailbox.Close()
	s.attention.Store(true)
}

// Closing reports whether the connection is to end once its output has been sent.
func (s *Session) Closing() bool { return s.closing }

// Kill ends the connection without sending what is left. Any goroutine may call it.
func (s *Session) Kill() {
	if s.hangUp != nil {
		s.hangUp()
	} else {
		s.kill()
	}
}

// KillOverLimit is Kill for a client that exceeds the setting named limit. Of several
// goroutines that notice, one logs and counts it.
func (s *Session) KillOverLimit(limit string, count Counters) {
	if s.kill() {
		s.engine.opts.Log.Warn("Closing a client that exceeds "+limit, "client", s.conn.RemoteAddr())
		s.engine.Count(count)
	}
}

func (s *Session) kill() (first bool) {
	if first = !s.dead.Swap(true); first {
		s.mailbox.Close()
		list := &s.engine.sessions
		list.mu.Lock()
		delete(list.byID, s.ID)
		list.mu.Unlock()
		close(s.killed)
		s.alert()
	}
	return first
}

// Killed reports whether Kill has been called. Any goroutine may call it.
func (s *Session) Killed() bool { return s.dead.Load() }

// Done returns a channel that Kill closes.
func (s *Session) Done() <-chan struct{} { return s.killed }

// Deliver sends encoded bytes to the client, between two replies. Any goroutine may
// call it, and it never waits for the client.
func (s *Session) Deliver(message []byte) { s.mailbox.Put(message) }

// alert has the session's goroutine look at its mail and state.
func (s *Session) alert() {
	s.attention.Store(true)
	s.conn.Wake()
}

// attend does what is due between two commands, and reports whether the next may run.
func (c *Call) attend() bool { return !c.session.attention.Load() || c.attendSlowly() }

func (c *Call) attendSlowly() bool {
	s := c.session
	s.attention.Store(false)
	for _, f := range s.afterwards {
		f()
	}
	s.afterwards = nil
	// A blocked command's reply is in the mail before the command counts as ended.
	unblocked := s.waiter != nil && s.waiter.ended.Load()
	if c.Reply.Buf = c.collectMail(c.Reply.Buf); s.listening != nil {
		c.leaveLostChannels()
	}
	if unblocked {
		c.resume()
	}
	s.postponed = s.postponed && c.engine.pause.holds(s)
	if s.Killed() || s.closing || s.waiter != nil || s.postponed {
		s.attention.Store(true)
		return false
	}
	return true
}
