package control

import (
	"strconv"

	"github.com/hashicorp/raft"
)

// inboxSize lets a voter answer heartbeats while it waits for its disk, for as long as a leader would send them.
const inboxSize = int(hungAfter / voterBeat)

// SetHeartbeatHandler implements raft.Transport by declining. The handler changes Raft's term and
// state beside its main loop, so a deposed leader could write entries under its successor's term.
func (*transport) SetHeartbeatHandler(func(raft.RPC)) {}

// Consumer implements raft.Transport.
func (t *transport) Consumer() <-chan raft.RPC { return t.inbox }

// receive queues requests for Raft's main loop. It answers heartbeats itself, so that slow disks do
// not cost a leader its office. Such an answer says only that the node runs; it commits nothing.
func (t *transport) receive() {
	for done := t.session.ctx.Done(); ; {
		var rpc raft.RPC
		select {
		case rpc = <-t.NetworkTransport.Consumer():
		case <-done:
			return
		}
		if request, ok := rpc.Command.(*raft.AppendEntriesRequest); ok && isHeartbeat(request) {
			term := t.raft.Load().CurrentTerm()
			rpc.Respond(&raft.AppendEntriesResponse{Term: term, Success: request.Term >= term}, nil)
			rpc.RespChan = make(chan raft.RPCResponse, 1)
		} else if ok && t.followsSnapshot(request) {
			// A snapshot is committed, so every leader's log agrees with it. Raft would look for its last
			// entry in the log, which lacks it, and be sent the snapshot again without end.
			request.PrevLogEntry, request.PrevLogTerm = 0, 0
		}
		select {
		case t.inbox <- rpc:
		case <-done:
			return
		}
	}
}

func (t *transport) followsSnapshot(request *raft.AppendEntriesRequest) bool {
	stats := t.raft.Load().Stats()
	return stats["last_snapshot_index"] == strconv.FormatUint(request.PrevLogEntry, 10) &&
		stats["last_snapshot_term"] == strconv.FormatUint(request.PrevLogTerm, 10)
}

func isHeartbeat(request *raft.AppendEntriesRequest) bool {
	return request.PrevLogEntry == 0 && request.LeaderCommitIndex == 0 && len(request.Entries) == 0
}
