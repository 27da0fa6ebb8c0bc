package engine

import "errors"

// replayedStringBytes is above any string that a server can have been set to take.
const replayedStringBytes = 1 << 40

// Replayer repeats commands that have been journaled. It is no client: nobody can list or
// kill it, and no refusal, pause or password holds it up. One goroutine uses it.
type Replayer struct{ session *Session }

// replayConn is the connection of a Replayer's session.
type replayConn struct {
	failure       error
	tolerates     func(reply string) bool
	local, remote string
	// These are offsets in all the input so far: of the present piece, and of the last MULTI.
	piece, opening int64
}

func (*replayConn) Wake()                {}
func (c *replayConn) RemoteAddr() string { return c.remote }
func (c *replayConn) LocalAddr() string  { return c.local }
func (*replayConn) Local() bool          { return false }
func (*replayConn) Unsent() int64        { return 0 }

// NewReplayer returns a replayer with database 0 selected.
func (e *Engine) NewReplayer() *Replayer {
	s := e.unlistedSession(&replayConn{local: "journal:0", remote: "journal:0"})
	s.Replaying = true
	return &Replayer{s}
}

// NewFollower returns a replayer for what a primary sends over a link between two addresses.
// Unlike others it is listed among the clients. Killing it only calls hangUp, which must not wait.
func (e *Engine) NewFollower(local, remote string, hangUp func()) *Replayer {
	s := e.unlistedSession(&replayConn{local: local, remote: remote})
	s.Replaying, s.hangUp = true, hangUp
	s.peer.Store(uint32(PrimaryPeer))
	return &Replayer{e.list(s)}
}

// DB returns the selected database.
func (r *Replayer) DB() int { return r.session.db }

// Select selects a database, and reports whether it exists.
func (r *Replayer) Select(db int) bool {
	exists := db >= 0 && db < r.session.engine.keyspace.Len()
	if exists {
		r.session.db = db
	}
	return exists
}

// Queued returns how many bytes at the end of the input that has been used belong to a transaction
// that has yet to run.
func (r *Replayer) Queued() int {
	if conn := r.session.conn.(*replayConn); r.InMulti() {
		return int(conn.piece - conn.opening)
	}
	return 0
}

// noteOpening looks for the open transaction's MULTI among the first requests of a batch, which
// begins at an offset of the input.
func (w *Worker) noteOpening(offset, requests int) {
	s := w.call.session
	conn, ok := s.conn.(*replayConn)
	if multi := requests - 1 - len(s.tx.requests); ok && multi >= 0 {
		if conn.opening = conn.piece + int64(offset); multi > 0 {
			conn.opening += int64(w.ends[multi-1])
		}
	}
}

// failReplay stops a Replayer after the step that has met an error, inside EXEC too.
func (s *Session) failReplay(reply string) {
	if conn, ok := s.conn.(*replayConn); ok && conn.failure == nil && (conn.tolerates == nil || !conn.tolerates(reply)) {
		conn.failure = errors.New(reply)
		s.CloseAfterReply()
	}
}

// Tolerate lets the replayer go on after the error replies that a function accepts.
func (r *Replayer) Tolerate(accepts func(reply string) bool) {
	r.session.conn.(*replayConn).tolerates = accepts
}

// Run runs the whole commands at the start of input, and returns their length. It stops for
// good after a step that gets an error reply or blocks, and returns the length up to there.
func (r *Replayer) Run(input []byte) (used int, err error) {
	s := r.session
	w := s.engine.Worker()
	defer w.Release()
	for slicer, more := s.engine.gate.Slicer(), true; more; slicer.Rest() {
		var n int
		n, _, more = w.Run(s, input[used:])
		used += n
		s.conn.(*replayConn).piece += int64(n)
	}
	if err = s.conn.(*replayConn).failure; err == nil && (s.Blocked() || s.Closing() || s.Killed()) {
		err = errors.New("the command blocks or ends the connection")
	}
	return used, err
}

// InMulti reports whether a transaction has been begun and not ended.
func (r *Replayer) InMulti() bool { return r.session.InMulti() }

// Close drops such a transaction, and releases the replayer.
func (r *Replayer) Close() { r.session.Close() }
