package engine

import "github.com/sorrel-db/sorrel/internal/pubsub/tracking"

// Status is what others may know of a session, as of its last batch of commands.
type Status struct {
	Name, LibName, LibVersion string

	DB          int
	RESP3       bool
	LastActive  int64 // Unix milliseconds
	LastCommand *Command
	Queued      int // commands inside MULTI, or -1
	Watched     int
	Blocked     bool
	Unparsed    int // bytes of input
	QueuedBytes int64
	NameBytes   int64 // for what it watches, subscribes to and tracks
	WatchBroken bool
	Timed       bool // it is blocked, with a timeout

	// Totals since it connected. Calls includes the commands that its scripts ran.
	BytesIn, BytesOut, Calls   int64
	Reads, Requests, Pipelines int64

	Channels, Patterns, ShardChannels int
	Tracking                          tracking.State
}

// Subscribed reports whether the client has any subscription.
func (s *Status) Subscribed() bool { return s.Channels+s.Patterns+s.ShardChannels > 0 }

// Status returns the session's status. Any goroutine may call it.
func (s *Session) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status
	if status.WatchBroken = s.watch.Load().isBroken(); s.waiter != nil && !s.waiter.ended.Load() {
		status.Blocked, status.Timed = true, s.waiter.TimeoutMs > 0
	}
	return status
}

// Describe changes the names in the session's status.
func (s *Session) Describe(change func(*Status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
}

// Publish brings the client's own status up to date, for a command that shows it.
func (c *Call) Publish() {
	c.flushStats()
	c.publish(0, 0)
}

// publish updates the status, given the bytes of input used and of output made.
func (c *Call) publish(used, output int) {
	s := c.session
	s.mu.Lock()
	status := &s.status
	arrived := c.input - status.Unparsed
	if arrived > 0 {
		status.Reads++
	}
	if arrived > 0 || used > 0 || output > 0 {
		status.LastActive = c.now
	}
	if s.requests > status.Requests {
		status.Requests, status.Pipelines = s.requests, status.Pipelines+1
	}
	status.BytesIn, status.BytesOut = status.BytesIn+int64(arrived), status.BytesOut+int64(output)
	status.Calls, c.stats.ran = status.Calls+c.stats.ran, 0
	status.DB, status.RESP3, status.LastCommand, status.Blocked = c.db, s.resp3, s.lastCommand, s.postponed
	status.Queued, status.QueuedBytes, status.Watched, status.Unparsed = -1, 0, len(s.watched), c.input-used
	if status.NameBytes = s.watchedBytes; s.tx != nil {
		status.Queued, status.QueuedBytes = len(s.tx.requests), s.tx.size
	}
	if s.listening != nil {
		s.listening.describe(status)
	}
	s.mu.Unlock()
}
