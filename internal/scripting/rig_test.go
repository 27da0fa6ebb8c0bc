package scripting_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// journal notes each step as one line.
type journal struct {
	mu    sync.Mutex
	steps []string
}

func (j *journal) Await(int64, <-chan struct{}) error { return nil }
func (j *journal) Safe() int64                        { return 0 }

func (j *journal) Append(step engine.Step) int64 {
	parser := resp.Parser{MaxBulk: int64(len(step.Commands))}
	var commands []string
	for rest := step.Commands; len(rest) > 0; {
		args, n, err := parser.Next(rest, nil)
		if err != nil || n == 0 {
			commands = append(commands, fmt.Sprintf("malformed %q", rest))
			break
		}
		commands, rest = append(commands, string(bytes.Join(args, []byte(" ")))), rest[n:]
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.steps = append(j.steps, fmt.Sprintf("db%d: %s", step.FirstDB, strings.Join(commands, "; ")))
	return 0
}

// take returns the steps since it was last called.
func (j *journal) take() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	steps := j.steps
	j.steps = nil
	return strings.Join(steps, " | ")
}

// rig is a server with a journal, and a connection to it.
type rig struct {
	user
	addr    string
	journal *journal
}

func start(t *testing.T, args ...string) *rig {
	r := &rig{journal: new(journal)}
	r.addr = sorreltest.StartWith(t, server.Options{Journal: r.journal}, append(args, "--enable-debug-command", "yes")...).Addr
	r.user = connect(t, r.addr)
	return r
}

func (r *rig) another() user { return connect(r.t, r.addr) }

func (r *rig) expectJournal(want string) {
	r.t.Helper()
	if got := r.journal.take(); got != want {
		r.t.Fatalf("the journal got %q, want %q", got, want)
	}
}

// user is a connection that fails its test on any trouble.
type user struct {
	*client.Conn
	t *testing.T
}

func connect(t *testing.T, addr string) user { return user{client.Connect(t, addr, 3), t} }

func (u user) send(args ...string) {
	u.t.Helper()
	if err := u.Send(args...); err != nil {
		u.t.Fatal(err)
	}
}

func (u user) receive() client.Reply {
	u.t.Helper()
	reply, err := u.Receive()
	if err != nil {
		u.t.Fatal(err)
	}
	return reply
}

func (u user) do(args ...string) client.Reply {
	u.t.Helper()
	u.send(args...)
	return u.receive()
}

// next checks how the next reply starts, in the notation of transcripts.
func (u user) next(want string) {
	u.t.Helper()
	if got := u.receive().String(); !strings.HasPrefix(got, want) {
		u.t.Fatalf("got %.300s, want %s", got, want)
	}
}

func (u user) expect(want string, args ...string) {
	u.t.Helper()
	u.send(args...)
	u.next(want)
}

// until repeats a command until its reply contains some text.
func (u user) until(want string, args ...string) {
	u.t.Helper()
	for deadline := time.Now().Add(client.DefaultTimeout); !strings.Contains(u.do(args...).String(), want); {
		if time.Now().After(deadline) {
			u.t.Fatalf("%v never gave %s", args, want)
		}
	}
}

func (u user) info(field string) string {
	u.t.Helper()
	_, rest, found := strings.Cut(u.do("INFO").Text, "\n"+field+":")
	if !found {
		u.t.Fatalf("INFO has no %s", field)
	}
	return strings.Fields(rest)[0]
}
