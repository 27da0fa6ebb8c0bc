package engine

import (
	"runtime"
	"sync"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// Commands on one key each, which most of a journal is, have the same result in any order
// that keeps the order of each key's own. So they are dealt by shard to lanes that run side
// by side. Anything else waits for the lanes and runs alone.

const (
	// pieceBytes of commands go to a lane at once. Fewer are not worth waking it for.
	pieceBytes = 16 << 10
	maxLanes   = 8
)

// Spreader is a Replayer that uses all cores. After an error it names the place only roughly,
// and commands after that place may have run.
type Spreader struct {
	*Replayer
	lanes   []*lane
	pending sync.WaitGroup // pieces
	workers sync.WaitGroup
	args    [][]byte
}

type lane struct {
	*Replayer
	piece        piece
	full, unused chan piece
	// These belong to the lane's goroutine while pieces are pending.
	failedAt int
	failure  error
}

type piece struct {
	commands []byte
	db       int
	start    int // the offset of its first command in the input
}

// NewSpreader returns a spreader with database 0 selected.
func (e *Engine) NewSpreader() *Spreader {
	s := &Spreader{Replayer: e.NewReplayer()}
	if runtime.GOMAXPROCS(0) == 1 {
		return s
	}
	for range min(runtime.GOMAXPROCS(0), maxLanes) {
		const pieces = 8
		l := &lane{Replayer: e.NewReplayer(), full: make(chan piece, pieces), unused: make(chan piece, pieces)}
		for range pieces {
			l.unused <- piece{}
		}
		s.lanes = append(s.lanes, l)
		s.workers.Go(func() {
			for p := range l.full {
				l.unused <- l.run(p)
				s.pending.Done()
			}
		})
	}
	return s
}

// run returns the piece, emptied.
func (l *lane) run(p piece) piece {
	if l.failure == nil && len(p.commands) > 0 {
		l.session.db, l.failedAt = p.db, p.start+1
		_, l.failure = l.Run(p.commands)
	}
	if cap(p.commands) > keptBytes {
		return piece{}
	}
	return piece{commands: p.commands[:0]}
}

// Run is Replayer.Run.
func (s *Spreader) Run(input []byte) (used int, err error) {
	for len(s.lanes) > 0 && used < len(input) {
		dealt, alone := s.deal(input, used)
		if at, err := s.settle(); err != nil {
			return at, err
		}
		// Where dealing stops soon, it is cheaper not to try again for a while.
		if dealt-used < pieceBytes {
			alone = max(alone, min(dealt+4*pieceBytes, len(input)))
		}
		n, err := s.Replayer.Run(input[dealt:alone])
		if used = dealt + n; err != nil || alone == len(input) {
			return used, err
		}
		s.session.parser = resp.Parser{} // the next run need not start with what this one left
	}
	n, err := s.Replayer.Run(input[used:])
	return used + n, err
}

// deal hands out commands from an offset on. It returns where it has stopped, and the end of
// the command that stopped it.
func (s *Spreader) deal(input []byte, at int) (dealt, alone int) {
	e, parser := s.session.engine, resp.Parser{MaxBulk: replayedStringBytes}
	for n := 0; at < len(input); at += n {
		if s.args, n, _ = parser.Next(input[at:], s.args[:0]); len(s.args) == 0 {
			return at, len(input)
		}
		cmd := e.Lookup(s.args)
		switch {
		case cmd == nil || !cmd.Accepts(len(s.args)) || s.InMulti():
			return at, at + n
		case cmd.soleKey != nil && cmd.Flags&(Turn|MayTurn) == 0 && cmd.TurnIf == nil:
			shard := keyspace.ShardOf(e.keyspace.Hash(s.args[cmd.soleKey[0].Index]))
			s.give(s.lanes[int(shard)%len(s.lanes)], input[at:at+n], at)
		case cmd.Name == "select":
			db, ok := number.ParseInt(s.args[1])
			if !ok || db < 0 || db >= int64(e.keyspace.Len()) {
				return at, at + n
			}
			s.session.db = int(db)
		default:
			return at, at + n
		}
	}
	return at, at
}

func (s *Spreader) give(l *lane, command []byte, at int) {
	if n := len(l.piece.commands); n >= pieceBytes || n > 0 && l.piece.db != s.session.db {
		s.send(l)
	}
	if len(l.piece.commands) == 0 {
		l.piece.db, l.piece.start = s.session.db, at
	}
	l.piece.commands = append(l.piece.commands, command...)
}

func (s *Spreader) send(l *lane) {
	next := <-l.unused
	s.pending.Add(1)
	l.full <- l.piece
	l.piece = next
}

// settle runs all that has been dealt.
func (s *Spreader) settle() (at int, err error) {
	for _, l := range s.lanes {
		if len(l.piece.commands) >= pieceBytes/4 {
			s.send(l)
		}
	}
	s.pending.Wait()
	for _, l := range s.lanes {
		if l.piece = l.run(l.piece); l.failure != nil {
			return l.failedAt, l.failure
		}
	}
	return 0, nil
}

// Close releases the spreader.
func (s *Spreader) Close() {
	for _, l := range s.lanes {
		close(l.full)
	}
	s.workers.Wait()
	for _, l := range s.lanes {
		l.Close()
	}
	s.Replayer.Close()
}
