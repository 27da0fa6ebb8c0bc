package datadir

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
)

const (
	// batchBytes of frames are replayed together, so that the engine can prefetch across them.
	batchBytes   = 1 << 20
	batchesAhead = 4
)

// batch is the commands of some consecutive frames.
type batch struct {
	commands []byte
	frames   []placedFrame
}

type placedFrame struct {
	end          int // in the batch
	segment      uint64
	offset, time int64
}

// replayer is an engine's Replayer or Spreader.
type replayer interface {
	Run(commands []byte) (used int, err error)
	InMulti() bool
	Select(db int) bool
	DB() int
	Close()
}

var errReached = errors.New("the time has been reached")

// replay runs the journal's commands, while another goroutine reads and verifies the next.
func (l *loading) replay(from journal.Location, at journal.Cursor, until time.Time) (err error) {
	if !l.Engine.Loading() {
		return errNotRefusing
	}
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	full, empty := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	for range batchesAhead {
		empty <- new(batch)
	}
	var readErr error
	go func() {
		defer close(full)
		b := <-empty
		l.End, readErr = from.Read(at, func(f journal.Frame) error {
			if !until.IsZero() && f.Time > until.UnixMilli() {
				return errReached
			}
			b.commands = append(b.commands, f.Commands...)
			if b.frames = append(b.frames, placedFrame{len(b.commands), f.Segment, f.Offset, f.Time}); len(b.commands) >= batchBytes {
				full <- b
				b = <-empty
				return ctx.Err()
			}
			return nil
		})
		full <- b
	}()
	var replayer replayer
	if l.Spread && !l.Tolerant {
		replayer = l.Engine.NewSpreader()
	} else {
		single := l.Engine.NewReplayer()
		single.Tolerate(func(string) bool { return l.Tolerant })
		replayer = single
	}
	defer replayer.Close()
	if !replayer.Select(at.DB) {
		err = ErrFewDatabases
		cancel()
	}
	for b := range full {
		if err == nil {
			if err = l.run(replayer, from, b); err != nil {
				cancel()
			}
		}
		if b.commands, b.frames = b.commands[:0], b.frames[:0]; cap(b.commands) > 8*batchBytes {
			b.commands = nil
		}
		empty <- b
	}
	if l.DB, l.stoppedEarly = replayer.DB(), errors.Is(readErr, errReached); err == nil && !l.stoppedEarly {
		err = readErr
	}
	return err
}

func (l *loading) run(replayer replayer, from journal.Location, b *batch) error {
	if len(b.frames) == 0 {
		return nil
	}
	used, err := replayer.Run(b.commands)
	switch {
	case err != nil:
		err = unrepeatable(err)
	case used < len(b.commands) || replayer.InMulti():
		used, err = min(used+1, len(b.commands)), errors.New("a frame ends within a command or a transaction")
	default:
		l.ReplayedBytes, l.Time = l.ReplayedBytes+int64(used), b.frames[len(b.frames)-1].time
		l.advance(int64(used))
		return nil
	}
	f := b.frames[slices.IndexFunc(b.frames, func(f placedFrame) bool { return f.end >= used })]
	l.ReplayedBytes, l.Time = l.ReplayedBytes+int64(used), f.time
	return &journal.Damage{Path: from.Path(f.segment), Offset: f.offset, Cause: err}
}

// ErrFewDatabases is the cause of the error for a command that the engine has no database for.
var ErrFewDatabases = errors.New("a command uses a database beyond the setting 'databases', which has to be raised; in a cluster it is always 1")

// unrepeatable explains a Replayer's error.
func unrepeatable(err error) error {
	if strings.Contains(err.Error(), engine.ErrDBIndex.Error()) {
		return fmt.Errorf("%w (%w)", ErrFewDatabases, err)
	}
	return fmt.Errorf("a command cannot be repeated: %w", err)
}
