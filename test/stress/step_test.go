package stress

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

var shown = flag.Int("shown", 3, "how many of the last commands a failure shows")

// way is how a command reaches the server.
type way int

const (
	directly way = iota
	inTransaction
	fromScript
	ways
)

const (
	// maxStepBytes may be allocated on the Go heap for one command, and maxDataBytes be in use after it.
	maxStepBytes = 512 << 20
	maxDataBytes = 128 << 20
	endMark      = "end of step"
)

// wrap returns the commands that run one in some way.
func (w way) wrap(args []string) [][]string {
	switch w {
	case inTransaction:
		return [][]string{{"MULTI"}, args, {"EXEC"}}
	case fromScript:
		return [][]string{append([]string{"EVAL", "return redis.call(unpack(ARGV))", "1", "{t}"}, args...)}
	}
	return [][]string{args}
}

// changesConversation reports whether a command may have any number of replies, or end its connection.
func changesConversation(name string) bool {
	return strings.HasSuffix(name, "subscribe") ||
		slices.Contains([]string{"monitor", "sync", "psync", "replconf", "quit", "reset", "multi", "exec", "discard", "select", "hello", "auth",
			"client|reply", "client|kill", "client|tracking", "cluster|syncslots", "script|debug"}, name)
}

func (s *subject) reconnect() {
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn = client.Connect(s.t, s.addr, pick(s.rng, 2, 3))
	id, err := s.conn.Call("CLIENT", "ID")
	if err != nil {
		s.t.Fatal(err)
	}
	s.connID = id.Text
}

// try runs a row with random arguments, and reports whether the server has accepted them.
func (s *subject) try(cmd *engine.Command, how way) bool { return s.run(cmd, s.command(cmd), how) }

func (s *subject) run(cmd *engine.Command, args []string, how way) (accepted bool) {
	name, commands, before := cmd.FullName(), how.wrap(args), allocated()
	s.history = append(s.history, fmt.Sprintf("%s%.700s", [ways]string{"", "MULTI ", "EVAL "}[how], client.Format(args)))
	switch {
	case name == "client|pause": // Nobody could end it otherwise.
		accepted = s.exchange(cmd, [][]string{{"MULTI"}, args, {"CLIENT", "UNPAUSE"}, {"EXEC"}})
	case changesConversation(name):
		accepted = s.converse(name, commands)
	default:
		accepted = s.exchange(cmd, commands)
	}
	if used := allocated() - before; used > maxStepBytes {
		s.t.Fatalf("the command has allocated %d MB", used>>20)
	}
	// MIGRATE moves the keys that it can, and reports the others.
	digest, writes := s.digest(), cmd.Flags&(engine.Write|engine.MayReplicate) != 0
	if digest != s.last && (!writes || !accepted && name != "migrate") {
		s.t.Fatalf("the data has changed, by a command that is no write or has failed (accepted: %v)", accepted)
	}
	changed, used := digest != s.last, s.baseBytes
	if s.last = digest; changed {
		used = s.Info("used_memory")
	}
	if used > maxDataBytes {
		s.t.Fatalf("the server holds %d MB, far beyond maxmemory", used>>20)
	}
	if s.clustered && cmd.Group() == "cluster" && accepted {
		s.claimSlots()
	}
	if len(s.history)%40 == 0 || changed && (used > s.baseBytes+crowdedBytes || len(cmd.Keys) == 0) {
		s.repair()
	}
	return accepted
}

// exchange expects exactly one reply to each command, and reports whether the last is no error.
func (s *subject) exchange(cmd *engine.Command, commands [][]string) bool {
	if _, err := s.conn.Write(client.Encode(append(commands, []string{"ECHO", endMark})...)); err != nil {
		s.t.Fatal(err)
	}
	if cmd.Flags&engine.Blocking != 0 {
		for deadline := time.Now().Add(client.DefaultTimeout); s.conn.Quiet(2*time.Millisecond) && time.Now().Before(deadline); {
			s.Ask("CLIENT UNBLOCK " + s.connID)
		}
	}
	var reply client.Reply
	for range commands {
		reply = s.receive()
	}
	if mark := s.receive(); mark.Text != endMark {
		s.t.Fatalf("a second reply has come: %.200s after %.200s", mark, reply)
	}
	if len(commands) > 1 && len(reply.Elems) > 0 {
		reply = reply.Elems[0]
	}
	if cursor, found := cursorIn(cmd, reply); found {
		s.values["search cursor"] = []string{cursor}
	}
	s.history[len(s.history)-1] += fmt.Sprintf("\n  %.200s", reply)
	return !reply.IsError()
}

// cursorIn returns the cursor that an aggregation has left open.
func cursorIn(cmd *engine.Command, reply client.Reply) (id string, found bool) {
	if cmd.Name != "ft.aggregate" || len(reply.Elems) != 2 || reply.Elems[1].Kind != client.Integer {
		return "", false
	}
	return reply.Elems[1].Text, reply.Elems[1].Text != "0"
}

func (s *subject) receive() client.Reply {
	reply, err := s.conn.Receive()
	if err != nil {
		s.t.Fatalf("no well-formed reply: %v", err)
	}
	return reply
}

// converse expects well-formed replies until the connection ends, and then opens another.
func (s *subject) converse(name string, commands [][]string) (accepted bool) {
	if _, err := s.conn.Write(client.Encode(append(commands, []string{"QUIT"})...)); err != nil {
		s.t.Fatal(err)
	}
	accepted = true
	// What follows a request to be a replica is no longer RESP.
	for err := error(nil); err == nil && !strings.Contains(name, "sync"); {
		var reply client.Reply
		if reply, err = s.conn.Receive(); err != nil && !isHangUp(err) {
			s.t.Fatalf("no well-formed reply: %v", err)
		}
		accepted = accepted && !reply.IsError()
	}
	if name == "client|kill" {
		s.Client = sorreltest.Connect(s.t, s.addr)
	}
	s.reconnect()
	return accepted
}

func isHangUp(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, io.EOF) || ok && !failure.Timeout()
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
