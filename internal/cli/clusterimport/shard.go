package clusterimport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/replication/follow"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// shard copies one primary of the source.
type shard struct {
	*Import
	node *topology.Node
	sink *sink
	// applied is the offset up to which the targets have the stream, or -1 until they have the snapshot.
	applied atomic.Int64
	keys    atomic.Int64 // of the snapshot, so far
}

func (s *shard) sourceOffset(ctx context.Context) (int64, error) {
	info, err := s.Source.Call(ctx, s.node.Addr, "INFO", "replication")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(topology.Field(info, "master_repl_offset"), 10, 64)
}

// follow copies until that fails or the context ends.
func (s *shard) follow(ctx context.Context) (err error) {
	link, err := follow.Dial(ctx, s.node.Addr, follow.Options{Options: s.Source.Options})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, link.Close)
	link.SetTimeout(0) // a source may be silent for long, and the survey notices one that is gone
	start, err := link.Sync("", 0, false)
	if err != nil {
		return fmt.Errorf("PSYNC: %w", err)
	}
	go s.beat(ctx, link)
	if err = s.copySnapshot(link); err == nil {
		s.applied.Store(start.Position)
		_ = link.Ack(start.Position, -1) // reading fails too
		r := newRelay(ctx, s, start.Position)
		err = link.Stream(r.consume)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("a connection has ended, as after a failover, a restart, or more lag than client-output-buffer-limit allows a replica: %w", err)
	}
	return err
}

// beat shows the source that its replica is there.
func (s *shard) beat(ctx context.Context, link *follow.Link) {
	for pace.Pause(ctx, 200*time.Millisecond, nil) {
		if applied := s.applied.Load(); applied >= 0 {
			_ = link.Ack(applied, -1) // reading fails too
		} else {
			_ = link.KeepAlive()
		}
	}
}

func (s *shard) copySnapshot(link *follow.Link) error {
	file, _, err := link.Snapshot()
	if err != nil {
		return err
	}
	var command resp.Writer
	err = readSnapshot(file, s.note, func(key, payload []byte, deadline int64) error {
		slot := slots.Of(key)
		if !s.node.Slots.Contains(slot) {
			s.note(s.node.Addr + " holds keys of slots that are not its own; no client sees them, and they are left out")
			return nil
		} else if limit := s.table.Settings().Current().ProtoMaxBulkLen; int64(len(payload)) > limit {
			s.note(fmt.Sprintf("the key %.80q takes %d bytes, which the target's proto-max-bulk-len has to allow", key, len(payload)))
		}
		command.Truncate(0)
		command.Array(5)
		command.BulkString("RESTORE")
		command.Bulk(key)
		command.BulkInt(deadline)
		command.Bulk(payload)
		command.BulkString("ABSTTL")
		s.keys.Add(1)
		return s.sink.send(slot, command.Buf, 1)
	})
	if err != nil {
		return err
	}
	return s.sink.settle()
}
