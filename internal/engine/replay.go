package engine

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/pace"
)

// replayedStringBytes is above any string that a server can have been set to take.
const replayedStringBytes = 1 << 40

// Replayer repeats commands that have been journaled. It is no client: nobody can list or
// kill it, and no refusal, pause or password holds it up. One goroutine uses it.
type Replayer struct {
	session *Session
	slicer  pace.Slicer
}

// replayConn is the connection of a Replayer's session.
type replayConn struct {
	failure   error
	tolerates func(reply string) bool
}

func (*replayConn) Wake()              {}
func (*replayConn) RemoteAddr() string { return "journal:0" }
func (*replayConn) LocalAddr() string  { return "journal:0" }
func (*replayConn) Local() bool        { return false }
func (*replayConn) Unsent() int64      { return 0 }

// NewReplayer returns a replayer with database 0 selected.
func (e *Engine) NewReplayer() *Replayer {
	s := e.unlistedSession(new(replayConn))
	s.Replaying = true
	return &Replayer{s, e.gate.Slicer()}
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
	for more := true; more; r.slicer.Rest() {
		var n int
		n, _, more = w.Run(s, input[used:])
		used += n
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
