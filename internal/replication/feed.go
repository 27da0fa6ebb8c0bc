package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/replication/follow"
)

const (
	// mailFrames bounds the control messages that wait for a replica.
	mailFrames = 256
	// feedBytes is the buffer that each replica costs.
	feedBytes = follow.HeaderBytes + follow.MaxFrameBytes
)

var (
	errNewHistory = errors.New("the replication ID has changed")
	errKilled     = errors.New("its connection has been closed on this side")
	errOnlyCopy   = errors.New("it has the snapshot, which is all that it asked for")
	errTooSlow    = errors.New("it is further behind than the journal is kept: with appendonly off, client-output-buffer-limit sets how far that is")
)

// request is what a replica asks for.
type request struct {
	handshake map[string]string
	// id and position are where it is. Without psync it has sent SYNC, and acknowledges nothing.
	psync    bool
	id       string
	position int64
}

func (q *request) said(option string) bool { return q.handshake[option] != "" }

// feed is the link to one replica. One goroutine writes to it, and another reads.
type feed struct {
	Replica // guarded by the fleet's lock, as are the next two
	// due is what has to have been sent within stallLimit of dueAt.
	due   int64
	dueAt time.Time

	request
	node   *Node
	link   engine.Link
	ctx    context.Context
	cancel context.CancelCauseFunc
	reader *persistence.Reader
	buf    []byte
	woken  pace.Bell
	mail   chan []byte
	acked  chan struct{} // closed by the first acknowledgement
}

// serve feeds a replica until its link ends.
func (n *Node) serve(s *engine.Session, link engine.Link, q request) {
	r := &feed{
		request: q, node: n, link: link, buf: make([]byte, feedBytes),
		woken: pace.NewBell(), mail: make(chan []byte, mailFrames), acked: make(chan struct{}),
	}
	host, _, _ := net.SplitHostPort(s.Conn().RemoteAddr())
	r.Replica = Replica{NodeID: q.handshake[follow.NodeOption], IP: cmp.Or(q.handshake["ip-address"], host), Phase: Waiting, Acked: -1, Synced: -1, AckedAt: time.Now(), mute: !q.psync}
	r.Port, _ = strconv.Atoi(q.handshake["listening-port"])
	r.ctx, r.cancel = context.WithCancelCause(n.ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { r.cancel(r.listen(s)) })
	helpers.Go(func() {
		select {
		case <-s.Done():
			r.cancel(errKilled)
		case <-r.ctx.Done():
		}
		_ = link.Socket.Close()
	})
	n.open(func() { n.fleet.add(r) })
	r.reader = n.stream.NewReader(n.stream.Safe())
	r.cancel(r.run())
	r.reader.Close()
	helpers.Wait()
	n.fleet.remove(r)
	n.replicasChanged()
	if cause := context.Cause(r.ctx); errors.Is(cause, errOnlyCopy) || errors.Is(cause, errKilled) || errors.Is(cause, errNewHistory) || n.ctx.Err() != nil {
		n.log.Info("The link to a replica has ended", "replica", r.name(), "cause", cause)
	} else {
		n.log.Warn("The link to a replica is lost", "replica", r.name(), "error", cause)
	}
}

// replicasChanged follows a change in who is online.
func (n *Node) replicasChanged() { n.change(func() {}) }

func (r *feed) name() string { return net.JoinHostPort(r.IP, strconv.Itoa(r.Port)) }

func (r *feed) wake() { r.woken.Ring() }

func (r *feed) timeout() time.Duration {
	return time.Duration(r.node.engine.Settings().Current().Replication.Timeout) * time.Second
}

func (r *feed) write(b []byte) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	_ = r.link.Socket.SetWriteDeadline(time.Now().Add(r.timeout())) // the write fails too
	n, err := r.link.Conn.Write(b)
	r.node.traffic.out.Add(int64(n))
	return err
}

func (r *feed) run() error {
	n, state := r.node, r.node.stream.State()
	if err := n.admits(&r.request); err != nil {
		return err // the term has ended since PSYNC, and before the fleet had the replica
	}
	covered := r.psync && state.Includes(r.id, r.position, state.End)
	if covered && !r.said("rdb-only") {
		r.reader.SkipTo(r.position)
		if _, err := r.reader.Read(nil); err == nil {
			n.engine.Count(engine.Counters{PartialSyncs: 1})
			n.log.Info("Partial resynchronization accepted", "replica", r.name(), "offset", r.position, "behind", state.End-r.position)
			if !r.said("psync2") {
				state.ID = ""
			}
			if err := r.write([]byte("+CONTINUE " + state.ID + "\r\n")); err != nil {
				return err
			}
			return r.sendStream()
		}
		r.reader.Close()
		r.reader = n.stream.NewReader(n.stream.Safe())
	}
	counted := engine.Counters{FullSyncs: 1}
	if r.psync && r.id != "?" {
		counted.RefusedPartialSyncs = 1
	}
	n.engine.Count(counted)
	n.log.Info("A replica needs a full sync", "replica", r.name(), "asked_id", r.id, "asked_offset", r.position)
	if err := r.sendSnapshot(covered); err != nil {
		return err
	}
	return r.sendStream()
}

// patiently calls wait until it no longer times out, and meanwhile shows the replica that work goes on.
func (r *feed) patiently(wait func(context.Context) error) error {
	for {
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		err := wait(ctx)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if err := r.write([]byte("\n")); err != nil {
			return err
		}
	}
}

func (r *feed) sendSnapshot(covered bool) error {
	export := r.node.stream.Export(r.handshake["rdb-filter-only"] == "functions")
	defer export.Release()
	var id string
	var position, size int64
	if err := r.patiently(func(ctx context.Context) (err error) { id, position, err = export.Begun(ctx); return err }); err != nil {
		return err
	}
	r.reader.SkipTo(position)
	if r.psync {
		line := fmt.Sprintf("+FULLRESYNC %s %d", id, position)
		if covered && r.NodeID != "" {
			line += " " + follow.CoveredWord
		}
		if err := r.write([]byte(line + "\r\n")); err != nil {
			return err
		}
	}
	// A replica that cannot look for a mark has to wait until the size is known.
	mark := journal.NewHistoryID()
	head := "$EOF:" + mark
	if !r.said("eof") {
		if err := r.patiently(func(ctx context.Context) (err error) { size, err = export.Size(ctx); return err }); err != nil {
			return err
		}
		head, mark = "$"+strconv.FormatInt(size, 10), ""
	}
	r.node.fleet.update(func() { r.Phase = Copying })
	err := r.write([]byte(head + "\r\n"))
	for offset, n := int64(0), 0; err == nil; offset += int64(n) {
		if n, err = export.ReadAt(r.ctx, r.buf, offset); err == nil {
			err = r.write(r.buf[:n])
		} else if err == io.EOF { //nolint:errorlint // a failed snapshot may wrap it
			return r.endSnapshot(mark)
		}
	}
	return err
}

// endSnapshot sends the mark, if there is one. A replica sees it only at the end of a read, so
// nothing may follow before it has answered.
func (r *feed) endSnapshot(mark string) error {
	if err := r.write([]byte(mark)); err != nil {
		return err
	}
	if r.said("rdb-only") {
		return cmp.Or(awaitDeparture(r.link.Socket), errOnlyCopy)
	}
	if r.goOnline(); mark == "" {
		return nil
	}
	select {
	case <-r.acked:
		return nil
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	}
}

func (r *feed) goOnline() {
	r.node.fleet.announce(func() { r.Phase, r.Sent, r.AckedAt = Online, r.reader.Position(), time.Now() })
	r.node.replicasChanged()
}

func (r *feed) sendStream() error {
	r.goOnline()
	markDepartures(r.link.Socket)
	r.node.log.Info("Synchronization with a replica succeeded", "replica", r.name())
	for {
		for range len(r.mail) {
			if err := r.write(<-r.mail); err != nil {
				return err
			}
		}
		n, err := r.reader.Read(r.buf[follow.HeaderBytes:])
		if errors.Is(err, journal.ErrGone) {
			r.node.engine.Count(engine.Counters{OutputLimitKills: 1})
			return errTooSlow
		} else if err == nil && n > 0 {
			err = r.sendCommands(r.buf[:follow.HeaderBytes+n])
		}
		if err != nil {
			return err
		}
		caughtUp := n < follow.MaxFrameBytes
		r.node.fleet.update(func() {
			if r.Sent = r.reader.Position(); caughtUp && !r.Healthy && r.Sent >= r.node.stream.Safe() {
				r.Healthy, r.due = true, r.Sent
			}
		})
		if caughtUp {
			select {
			case <-r.woken:
			case <-r.ctx.Done():
				return context.Cause(r.ctx)
			}
		}
	}
}

// sendCommands returns once they have left the machine: the system drops what a killed process's
// socket still holds.
func (r *feed) sendCommands(frame []byte) error {
	if follow.PutHeader(frame, follow.CommandsFrame); r.NodeID == "" {
		frame = frame[follow.HeaderBytes:]
	}
	if err := r.write(frame); err != nil {
		return err
	}
	return awaitDeparture(r.link.Socket)
}
