// Package enginetest runs commands on an engine that has no server around it. The tests and
// benchmarks of a family call it.
package enginetest

import (
	"bytes"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// Rig is an engine and one session, which last as long as the test. Nothing expires in the background.
type Rig struct {
	Engine  *engine.Engine
	Session *engine.Session
	// Journal and Events are those of the last Send or Run, if the rig is Recording. An event is its
	// name and its subkeys, between spaces.
	Journal []byte
	Events  []string
}

// ClockAt returns a clock in Unix milliseconds, for the test to move.
func ClockAt(ms int64) *atomic.Int64 {
	now := new(atomic.Int64)
	now.Store(ms)
	return now
}

// Bare returns a rig with the default settings, the system's clock and no journal.
func Bare(t testing.TB, families ...engine.Family) *Rig {
	r := new(Rig)
	r.start(t, engine.Options{Config: load(t, nil)}, families...)
	return r
}

// Recording returns a rig that notes its journal and all events. args are a server's flags.
func Recording(t testing.TB, family engine.Family, now *atomic.Int64, args ...string) *Rig {
	r, settings := new(Rig), load(t, args)
	// The store's own settings are edited, so that no publisher of events is needed.
	settings.Current().NotifyKeyspaceEvents = config.EventAll | config.EventSubkeyspace
	r.start(t, engine.Options{Config: settings, Journal: journal{r}, Clock: func() time.Time { return time.UnixMilli(now.Load()) }}, family)
	return r
}

func load(t testing.TB, args []string) *config.Store {
	settings, err := config.Load(args, nil)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func (r *Rig) start(t testing.TB, opts engine.Options, families ...engine.Family) {
	var err error
	if r.Engine, err = engine.New(opts); err != nil {
		t.Fatal(err)
	}
	r.Engine.Listen(func(k *engine.Key, _ config.EventClass, event string) {
		r.Events = append(r.Events, strings.Join(append([]string{event}, k.Subkeys()...), " "))
	})
	r.Engine.PauseSweep(true)
	r.Engine.Start(families...)
	t.Cleanup(r.Engine.Close)
	r.Session = r.Engine.NewSession(conn{})
	t.Cleanup(r.Session.Close)
}

// Encode returns the requests for commands whose arguments are between spaces.
func Encode(commands ...string) []byte {
	var w resp.Writer
	for _, command := range commands {
		w.BulkStrings(strings.Fields(command))
	}
	return w.Buf
}

// Send runs whole requests, none of which blocks, and returns their replies.
func (r *Rig) Send(requests []byte) (replies string) {
	r.Journal, r.Events = nil, nil
	w := r.Engine.Worker()
	defer w.Release()
	for len(requests) > 0 {
		n, reply, _ := w.Run(r.Session, requests)
		requests, replies = requests[n:], replies+string(reply)
	}
	return replies
}

// Run is Send for commands as Encode takes them.
func (r *Rig) Run(commands ...string) string { return r.Send(Encode(commands...)) }

// Entries returns the Journal as Encode takes it. A malformed end is the last entry, as it is.
func (r *Rig) Entries() (entries []string) {
	parser := resp.Parser{MaxBulk: int64(len(r.Journal))}
	for rest := r.Journal; len(rest) > 0; {
		args, n, _ := parser.Next(rest, nil)
		if n == 0 {
			return append(entries, string(rest))
		}
		entries, rest = append(entries, string(bytes.Join(args, []byte(" ")))), rest[n:]
	}
	return entries
}

type conn struct{ engine.Conn }

func (conn) Wake() {}

type journal struct{ rig *Rig }

func (journal) Await(int64, <-chan struct{}) error { return nil }
func (journal) Safe() int64                        { return 0 }

func (j journal) Append(step engine.Step) int64 {
	j.rig.Journal = append(j.rig.Journal, step.Commands...)
	return 0
}
