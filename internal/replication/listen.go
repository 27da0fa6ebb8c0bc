package replication

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/replication/follow"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const maxRequestBytes = 2 * follow.MaxMessageBytes

var errSilent = errors.New("it has been silent for longer than repl-timeout")

// listen reads what a replica sends once it has asked for a sync, until that fails.
func (r *feed) listen(s *engine.Session) error {
	parser, buf := resp.Parser{MaxBulk: maxRequestBytes}, bytes.Clone(r.link.Unread)
	var args [][]byte
	var describedAt time.Time
	for {
		used := 0
		for used < len(buf) {
			var n int
			var err error
			if args, n, err = parser.Next(buf[used:], args[:0]); err == nil && n > 0 {
				err = r.hear(args)
			}
			if used += n; err != nil {
				return err
			} else if n == 0 {
				break
			}
		}
		if buf = buf[:copy(buf, buf[used:])]; len(buf) > maxRequestBytes {
			return errors.New("it has sent a request that is too long")
		}
		buf = slices.Grow(buf, 4<<10)
		n, err := r.read(buf[len(buf):cap(buf)])
		if buf = buf[:len(buf)+n]; n == 0 && err != nil {
			return err
		}
		if time.Since(describedAt) >= time.Second/2 {
			describedAt = time.Now()
			s.Describe(func(status *engine.Status) { status.LastActive = r.node.engine.Clock().UnixMilli() })
		}
	}
}

// read puts up with silence from a replica that is being sent a snapshot, or never acknowledges.
func (r *feed) read(into []byte) (int, error) {
	for heardAt := time.Now(); ; {
		_ = r.link.Socket.SetReadDeadline(time.Now().Add(time.Second)) // the read fails too
		n, err := r.link.Conn.Read(into)
		if n > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		var silent bool
		r.node.fleet.update(func() {
			silent = !r.mute && r.Phase == Online && min(time.Since(heardAt), time.Since(r.AckedAt)) > r.timeout()
		})
		if silent {
			return 0, errSilent
		}
	}
}

func (r *feed) hear(args [][]byte) error {
	switch {
	case len(args) == 0 || engine.Is(args[0], "PING"):
	case len(args) < 3 || !engine.Is(args[0], "REPLCONF"):
		return fmt.Errorf("it has sent the command %q, and a replica's link takes none", engine.Excerpt(args[0]))
	case engine.Is(args[1], "ACK"):
		r.hearAck(args[2:])
	case engine.Is(args[1], follow.MessageOption):
		if c := r.node.controlFor(&r.request); c != nil && c.OnReplicaMessage != nil && r.NodeID != "" {
			c.OnReplicaMessage(r.NodeID, args[2])
		}
	}
	return nil
}

func (r *feed) hearAck(args [][]byte) {
	acked, ok := number.ParseInt(args[0])
	if !ok || acked < 0 {
		return
	}
	synced := int64(-1)
	if len(args) == 3 && engine.Is(args[1], "FACK") {
		synced, _ = number.ParseInt(args[2])
	}
	if c := r.node.controlFor(&r.request); c != nil && c.OnAck != nil && r.NodeID != "" {
		c.OnAck(r.NodeID, acked)
	}
	var wasSilent bool
	r.node.fleet.announce(func() {
		if wasSilent = r.lag() > 0; r.Acked < 0 {
			close(r.acked)
		}
		r.Acked, r.Synced, r.AckedAt = max(r.Acked, acked), max(r.Synced, synced), time.Now()
	})
	if wasSilent {
		r.node.replicasChanged()
	}
}
