package hashes

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// rig is an engine with a clock that the test moves, which notes its journal and events.
type rig struct {
	engine.Conn
	engine          *engine.Engine
	session         *engine.Session
	now             atomic.Int64
	journal, events []string
}

func (r *rig) Wake() {}

func (r *rig) Await(int64, <-chan struct{}) error { return nil }
func (r *rig) Safe() int64                        { return 0 }

func (r *rig) Append(step engine.Step) int64 {
	parser := resp.Parser{MaxBulk: 1 << 20}
	for rest := step.Commands; len(rest) > 0; {
		args, n, err := parser.Next(rest, nil)
		if err != nil || n == 0 {
			r.journal = append(r.journal, fmt.Sprintf("malformed %q", rest))
			break
		}
		r.journal, rest = append(r.journal, string(bytes.Join(args, []byte(" ")))), rest[n:]
	}
	return int64(len(r.journal))
}

func newRig(t testing.TB, args ...string) *rig {
	store, err := config.Load(args, nil)
	if err != nil {
		t.Fatal(err)
	}
	// The store's own settings are edited, so that no publisher of events is needed.
	store.Current().NotifyKeyspaceEvents = config.EventAll | config.EventSubkeyspace
	r := &rig{}
	r.now.Store(1000_000)
	r.start(t, engine.Options{Config: store, Journal: r, Clock: func() time.Time { return time.UnixMilli(r.now.Load()) }})
	return r
}

func (r *rig) start(t testing.TB, opts engine.Options) {
	var err error
	if r.engine, err = engine.New(opts); err != nil {
		t.Fatal(err)
	}
	r.engine.Listen(func(k *engine.Key, _ config.EventClass, event string) {
		r.events = append(r.events, strings.Join(append([]string{event}, k.Subkeys()...), " "))
	})
	r.engine.PauseSweep(true)
	r.engine.Start(Family())
	t.Cleanup(r.engine.Close)
	r.session = r.engine.NewSession(r)
	t.Cleanup(r.session.Close)
}

// encode returns the request for a command whose arguments are separated by spaces.
func encode(command string) []byte {
	var request resp.Writer
	args := strings.Split(command, " ")
	request.BulkStrings(args)
	return request.Buf
}

func (r *rig) run(command string) string {
	r.journal, r.events = nil, nil
	w := r.engine.Worker()
	defer w.Release()
	_, reply, _ := w.Run(r.session, encode(command))
	return string(reply)
}

func FuzzOptions(f *testing.F) {
	for _, seed := range []string{"10 NX FIELDS 2 a b", "FIELDS 1 a 1 PX 5 FXX", "PERSIST FIELDS 1 a", "FIELDS 1 b"} {
		f.Add(seed)
	}
	r := newRig(f)
	f.Fuzz(func(t *testing.T, options string) {
		for _, name := range []string{"HEXPIRE", "HPEXPIREAT", "HGETEX", "HSETEX", "HTTL", "HPERSIST", "HGETDEL"} {
			r.run("HSET h a 1 b 2")
			if reply := r.run(name + " h " + options); reply == "" || reply[0] == '-' && len(r.journal)+len(r.events) > 0 {
				t.Fatalf("%s answers %q, journals %q and raises %q", name, reply, r.journal, r.events)
			}
		}
	})
}

func BenchmarkCommands(b *testing.B) {
	for _, command := range []string{
		"HGET h a", "HSET h a 2", "HINCRBY h b 1", "HGETALL h", "HRANDFIELD h 2", "HEXPIRE h 99 FIELDS 1 a", "HSETEX h EX 9 FIELDS 1 a 1",
	} {
		b.Run(command, func(b *testing.B) {
			store, err := config.Load(nil, nil)
			if err != nil {
				b.Fatal(err)
			}
			r := &rig{}
			r.start(b, engine.Options{Config: store})
			r.run("HSET h a 1 b 2 c 3 d 4 e 5")
			w, request := r.engine.Worker(), encode(command)
			for b.Loop() {
				w.Run(r.session, request)
			}
		})
	}
}

func TestJournalAndEvents(t *testing.T) {
	for _, entries := range []string{"512", "0"} {
		r := newRig(t, "--hash-max-listpack-entries", entries)
		for _, step := range []struct {
			waitMillis               int64
			command, journal, events string
		}{
			{0, "HSET h a 1 b 2 c 3 d 4", "HSET h a 1 b 2 c 3 d 4", "hset a b c d"},
			{0, "HSETNX h a 2", "", ""},
			{0, "HEXPIRE h 10 FIELDS 2 a x", "HPEXPIREAT h 1010000 FIELDS 1 a", "hexpire a"},
			{0, "HPEXPIRE h 20000 NX FIELDS 2 a b", "HPEXPIREAT h 1020000 FIELDS 1 b", "hexpire b"},
			{0, "HEXPIRE h 10 XX FIELDS 1 c", "", ""},
			{0, "HINCRBYFLOAT h a 0.5", "HSETEX h KEEPTTL FIELDS 1 a 1.5", "hincrbyfloat a"},
			{0, "HGETEX h PERSIST FIELDS 2 b c", "HPERSIST h FIELDS 1 b", "hpersist b"},
			{0, "HGETEX h FIELDS 1 a", "", ""},
			{0, "HSETEX h FNX FIELDS 1 e 5 EX 5", "HSETEX h PXAT 1005000 FIELDS 1 e 5", "hset e; hexpire e"},
			{5000, "HGET h e", "", ""},
			{1, "HINCRBY h e 1", "HDEL h e; HINCRBY h e 1", "hexpired e; hincrby e"},
			{5000, "HLEN h", "HDEL h a", "hexpired a"},
			{20000, "HLEN h", "", ""},
			{0, "HEXPIREAT h 1 FIELDS 2 b x", "HDEL h b", "hdel b"},
			{0, "HGETEX h PX 0 FIELDS 1 c", "HDEL h c", "hdel c"},
			{0, "HGETDEL h FIELDS 2 d x", "HGETDEL h FIELDS 2 d x", "hdel d"},
			{0, "HSETEX h PX 0 FIELDS 2 e 1 f 2", "HDEL h e f", "hset e f; hdel e f; del"},
			{0, "HSETEX h PX 1 FIELDS 2 a 1 b 2", "HSETEX h PXAT 1030002 FIELDS 2 a 1 b 2", "hset a b; hexpire a b"},
			{2, "HSET h c 3", "HDEL h a b; HSET h c 3", "hexpired a b; del; hset c"},
		} {
			r.now.Add(step.waitMillis)
			r.run(step.command)
			if journal, events := strings.Join(r.journal, "; "), strings.Join(r.events, "; "); journal != step.journal || events != step.events {
				t.Errorf("with %s entries, %s journals %q and raises %q; want %q and %q",
					entries, step.command, journal, events, step.journal, step.events)
			}
		}
	}
}
