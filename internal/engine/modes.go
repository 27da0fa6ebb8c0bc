package engine

import "github.com/sorrel-db/sorrel/internal/resp"

const errMonitorKeyspace = resp.Error("ERR Replica can't interact with the keyspace")

// Modes are the ways in which a client has asked to be treated differently.
type Modes uint32

// The modes. A new client has none.
const (
	// RepliesOff drops the replies to all commands, and SkipReply that to the next.
	RepliesOff Modes = 1 << iota
	SkipReply
	// Monitoring marks a client that is shown every command.
	Monitoring
	// NoTouch keeps commands other than TOUCH from counting as a use of their keys.
	NoTouch
	// NoEvict spares the client when clients are closed for the memory that they use.
	NoEvict
	// ReadsReplica lets a replica in a cluster serve the client's reads.
	ReadsReplica
	// Redirected admits the next command, or transaction, to a slot that is being imported.
	Redirected
	// Copying marks a client that repeats another server's changes, among them its expiries. For it no
	// deadline passes, and while there is one the server deletes nothing of its own accord.
	Copying
)

// Modes returns the client's modes. Any goroutine may call it.
func (s *Session) Modes() Modes { return Modes(s.modes.Load()) }

// SetModes turns modes on or off.
func (s *Session) SetModes(modes Modes, on bool) {
	if on {
		if before := Modes(s.modes.Or(uint32(modes))); modes&^before&Copying != 0 {
			s.engine.copiers.Add(1)
		}
		return
	}
	if before := Modes(s.modes.And(^uint32(modes))); modes&before&Copying != 0 {
		s.engine.copiers.Add(-1)
	}
	if modes&RepliesOff != 0 {
		s.muted = false
	}
}

// dispatchInMode is dispatch for a client that has some mode.
func (c *Call) dispatchInMode(r *request) {
	const subscribes = PubSub | WhileSubscribed // such a command's replies are pushes
	s := c.session
	c.replyStart = c.Reply.Len()
	modes, flags := s.Modes(), Flags(0)
	if r.cmd != nil {
		flags = r.cmd.Flags
	}
	s.SetModes(SkipReply, false)
	s.muted = modes&(RepliesOff|SkipReply) != 0 && flags&subscribes != subscribes
	if modes&Monitoring != 0 && flags&(Write|ReadOnly|MayReplicate) != 0 {
		c.reject(r, errMonitorKeyspace)
	} else {
		c.dispatch(r)
	}
	if s.muted {
		c.Reply.Truncate(c.replyStart)
	}
	if s.muted = false; s.postponed {
		s.SetModes(modes&SkipReply, true)
	} else if modes&Redirected != 0 && s.tx == nil && (r.cmd == nil || r.cmd.Name != "asking") {
		s.SetModes(Redirected, false)
	}
}

// touches reports whether the running command counts as a use of its keys.
func (c *Call) touches() bool {
	return c.session == nil || c.session.Modes()&NoTouch == 0 || c.request.cmd.Name == "touch"
}
