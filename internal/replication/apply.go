package replication

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/replication/follow"
)

// unapplied is the error for a command of the primary's that has failed here.
type unapplied struct{ cause error }

func (e *unapplied) Error() string {
	return "a command of the primary's cannot be applied, so a full sync is needed: " + e.cause.Error()
}

// apply runs and journals the stream, a batch at a time, and acknowledges each.
func (u *upstream) apply(link *follow.Link) error {
	n := u.node
	local, primary := link.Addresses()
	replayer := n.engine.NewFollower(local, primary, link.Drain)
	defer replayer.Close()
	if !replayer.Select(n.stream.DB()) {
		return errors.New("the primary's stream is in a database beyond the setting 'databases', which has to be raised")
	}
	link.OnMessage = func(message []byte) {
		u.heard(0)
		if hear := n.control.Load().OnPrimaryMessage; hear != nil {
			hear(message)
		}
	}
	n.change(func() {
		if u.state, u.failure, u.upAt = streaming, nil, time.Now(); !u.downAt.IsZero() {
			u.downFor += time.Since(u.downAt)
		}
	})
	u.acknowledge(true)
	defer u.unused.Store(0)
	// The commands of an open transaction stay in the input until it ends, though they have been read.
	err := link.Stream(func(input []byte) (whole int, err error) {
		u.heard(len(input) - int(u.unused.Swap(int64(len(input)))))
		if !n.stream.Apply(u.ctx.Done(), func() ([]byte, int) {
			whole, err = u.runSteps(replayer, input)
			return input[:whole], replayer.DB()
		}) {
			return 0, u.ctx.Err()
		}
		if u.unused.Store(int64(len(input) - whole)); err == nil {
			err = n.stream.Flush(u.ctx.Done())
		}
		if err == nil {
			u.acknowledge(false)
		}
		return whole, err
	})
	if errors.Is(err, io.EOF) {
		return errors.New("the connection has been closed")
	}
	return err
}

// runSteps returns the length of the whole steps that it has run. After a failure the data is no
// longer that of any position, which has to be known before a snapshot can note one.
func (u *upstream) runSteps(replayer *engine.Replayer, input []byte) (whole int, _ error) {
	n, queued := u.node, replayer.Queued()
	used, err := replayer.Run(input[queued:])
	if err == nil {
		return queued + used - replayer.Queued(), nil
	}
	state := n.stream.State()
	n.change(func() { n.strayedFrom = &journal.Era{ID: state.ID, End: state.End} })
	n.stream.Disown()
	n.engine.Count(engine.Counters{UnappliedCommands: 1})
	return 0, &unapplied{err}
}

func (u *upstream) streamingLink() *follow.Link {
	u.node.mu.Lock()
	defer u.node.mu.Unlock()
	if u.state != streaming {
		return nil
	}
	return u.link
}

// acknowledge tells the primary how far the journal is safe, if that is news or again is set. It
// reports whether there is a stream to acknowledge.
func (u *upstream) acknowledge(again bool) bool {
	n := u.node
	u.acking.Lock()
	defer u.acking.Unlock()
	link := u.streamingLink()
	if link == nil {
		return false
	}
	if safe, synced := n.stream.Safe(), n.stream.Synced(); again || safe != u.acked || synced != u.synced {
		u.acked, u.synced = safe, synced
		_ = link.Ack(safe, synced) // the reader meets the same fault, after what has arrived
	}
	return true
}

// beat shows the primary once a second that the replica is there, and sooner that it has synced.
func (u *upstream) beat(ctx context.Context, link *follow.Link) {
	const perSecond = 10
	ticker := pace.NewTicker(time.Second / perSecond)
	defer ticker.Stop()
	for tick := 1; ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		link.SetTimeout(time.Duration(u.node.config().Replication.Timeout) * time.Second)
		if due := tick%perSecond == 0; !u.acknowledge(due) && due {
			_ = link.KeepAlive()
		}
	}
}
