package streams

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// rig is an engine with a clock that the test moves, which keeps its last command's journal and events.
type rig struct {
	engine.Conn
	engine  *engine.Engine
	session *engine.Session
	journal []byte
	events  []string
}

func (r *rig) Wake() {}

func (r *rig) Await(int64, <-chan struct{}) error { return nil }
func (r *rig) Safe() int64                        { return 0 }

func (r *rig) Append(step engine.Step) int64 {
	r.journal = append(r.journal, step.Commands...)
	return 0
}

func newRig(t testing.TB, now *atomic.Int64, args ...string) *rig {
	store, err := config.Load(args, nil)
	if err != nil {
		t.Fatal(err)
	}
	r, opts := &rig{}, engine.Options{Config: store}
	if now != nil {
		store.Current().NotifyKeyspaceEvents = config.EventAll
		opts.Journal, opts.Clock = r, func() time.Time { return time.UnixMilli(now.Load()) }
	}
	if r.engine, err = engine.New(opts); err != nil {
		t.Fatal(err)
	}
	r.engine.Listen(func(_ *engine.Key, _ config.EventClass, event string) { r.events = append(r.events, event) })
	r.engine.PauseSweep(true)
	r.engine.Start(Family())
	r.session = r.engine.NewSession(r)
	t.Cleanup(func() {
		r.session.Close()
		r.engine.Close()
	})
	return r
}

func clockAt(ms int64) *atomic.Int64 {
	now := new(atomic.Int64)
	now.Store(ms)
	return now
}

func encode(commands ...string) []byte {
	var w resp.Writer
	for _, command := range commands {
		args := strings.Fields(command)
		w.BulkStrings(args)
	}
	return w.Buf
}

func (r *rig) send(requests []byte) (replies string) {
	r.journal, r.events = nil, nil
	w := r.engine.Worker()
	defer w.Release()
	for len(requests) > 0 {
		n, reply, _ := w.Run(r.session, requests)
		requests, replies = requests[n:], replies+string(reply)
	}
	return replies
}

func (r *rig) run(commands ...string) string { return r.send(encode(commands...)) }

func TestJournalAndEvents(t *testing.T) {
	r := newRig(t, clockAt(5000), "--stream-node-max-entries", "2")
	for _, step := range []struct{ command, journal, events string }{
		{"XADD s 1 a b", "XADD s 1-0 a b", "xadd"},
		{"XADD s MAXLEN ~ 1 1-* a b", "XADD s 1-1 a b", "xadd"},
		{"XADD s IDMP p i MAXLEN ~ 1 * a b", "XADD s IDMP p i MINID 1-2 5000-0 a b", "xadd xtrim"},
		{"XADD s IDMP p i * a c", "XADD s IDMP p i * a c", ""},
		{"XTRIM s MAXLEN 1", "", ""},
		{"XGROUP CREATE s g 0", "XGROUP CREATE s g 0", "xgroup-create"},
		{"XREADGROUP GROUP g c STREAMS s >", "XGROUP CREATECONSUMER s g c;XCLAIM s g c 0 5000-0 TIME 5000 RETRYCOUNT 1 FORCE JUSTID;" +
			"XGROUP SETID s g 5000-0 ENTRIESREAD 3", "xgroup-createconsumer"},
		{"XREADGROUP GROUP g c STREAMS s >", "", ""},
		{"XREADGROUP GROUP g c STREAMS s 0", "XCLAIM s g c 0 5000-0 TIME 5000 RETRYCOUNT 2 FORCE JUSTID", ""},
		{"XCLAIM s g c 0 5000 IDLE 7", "XCLAIM s g c 0 5000-0 TIME 4993 RETRYCOUNT 3 FORCE JUSTID", ""},
		{"XDEL s 5000", "XDEL s 5000", "xdel"},
		{"XAUTOCLAIM s g c 0 -", "XACK s g 5000-0", ""},
	} {
		r.run(step.command)
		want := encode(slices.DeleteFunc(strings.Split(step.journal, ";"), func(s string) bool { return s == "" })...)
		if !bytes.Equal(r.journal, want) || strings.Join(r.events, " ") != step.events {
			t.Errorf("%s journals %q and raises %q, want %q and %q", step.command, r.journal, r.events, step.journal, step.events)
		}
	}
}

// randomCommand returns a command on the stream s, whose IDs lie shortly before now.
func randomCommand(rng *rand.Rand, now int64) string {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	id := func() string { return fmt.Sprint(now-rng.Int64N(30)*50, "-", rng.IntN(2)) }
	group, policy, n := pick("g", "h"), pick("KEEPREF", "DELREF", "ACKED"), fmt.Sprint(1+rng.IntN(12))
	consumer, ids := group+" "+pick("a", "b", "c"), id()+" "+id()+" "+id()
	trim := pick("MAXLEN 2"+n, "MAXLEN ~ "+n, "MINID ~ "+id()+" LIMIT "+n) + " " + policy
	if rng.IntN(3) == 0 {
		return "XADD s " + pick("", "", "", "", "", "IDMP p "+n, "IDMPAUTO q", trim) + " * a " + n
	}
	return pick(
		"XREADGROUP GROUP "+consumer+" COUNT "+n+pick("", "", " NOACK", " CLAIM 300")+" STREAMS s "+pick(">", ">", "0"),
		pick("XACK s "+group+" "+ids, "XDEL s "+ids, "XDELEX s "+policy+" IDS 3 "+ids, "XACKDEL s "+group+" "+policy+" IDS 3 "+ids),
		"XNACK s "+group+pick(" SILENT", " FAIL", " FATAL")+" IDS 3 "+ids+pick("", " FORCE"),
		"XCLAIM s "+consumer+" 200 "+ids+pick("", " FORCE", " IDLE "+n, " JUSTID", " LASTID "+id()),
		"XAUTOCLAIM s "+consumer+" 500 "+id()+" COUNT "+n,
		pick("XGROUP CREATE s "+group+" $ MKSTREAM", "XGROUP SETID s "+group+" "+id(), "XGROUP DELCONSUMER s "+consumer, "XTRIM s "+trim),
	)
}

func TestReplayingTheJournalRebuildsTheStream(t *testing.T) {
	now, rng := clockAt(1_000_000), rand.New(rand.NewPCG(1, 2))
	primary := newRig(t, now, "--stream-node-max-entries", "5", "--stream-idmp-duration", "1")
	replica := newRig(t, now, "--stream-node-max-entries", "7", "--stream-idmp-duration", "1")
	replica.session.Replaying = true
	// These depend on the size of blocks, on reads that change nothing, and on expiry.
	local := regexp.MustCompile(`(radix-tree-\w+|seen-time|active-time|.ids-tracked)\r\n:-?\d+`)
	for step := range 3000 {
		command := randomCommand(rng, now.Add(rng.Int64N(2)*50))
		primary.run(command)
		if replies := replica.send(primary.journal); strings.Contains("\n"+replies, "\n-") {
			t.Fatalf("replaying %s gives %q", command, replies)
		}
		if step%20 != 0 {
			continue
		}
		const state = "XINFO STREAM s FULL COUNT 0"
		if got, want := local.ReplaceAllString(replica.run(state), ""), local.ReplaceAllString(primary.run(state), ""); got != want {
			t.Fatalf("after step %d the replica has\n%q, want\n%q", step, got, want)
		}
	}
}

func TestReceiptsExpire(t *testing.T) {
	now := clockAt(1000)
	r := newRig(t, now, "--stream-idmp-duration", "5")
	const add = "XADD s IDMPAUTO p * a 1 b 2"
	first := r.run(add)
	now.Store(6000)
	if again := r.run("XADD s IDMPAUTO p * b 2 a 1"); again != first {
		t.Errorf("within the duration the message becomes %q, want %q", again, first)
	}
	now.Store(6010)
	if later := r.run(add); later != "$6\r\n6010-0\r\n" {
		t.Errorf("after the duration the message becomes %q", later)
	}
}

func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		"MAXLEN ~ 1 LIMIT 2 DELREF 5-* a b", "IDMP p i * a b", "(1-1 + COUNT 2", "g c 0 1-1 IDLE 5 FORCE", "g FAIL IDS 1 1-1",
		"g IDLE 0 - + 5 c", "ACKED IDS 2 1-1 2", "GROUP g c CLAIM 0 STREAMS s s > 0", "18446744073709551615-18446744073709551615",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, args string) {
		if strings.Contains(strings.ToUpper(args), "BLOCK") {
			t.Skip("nothing would wake the command")
		}
		r := newRig(t, clockAt(1000))
		r.run("XADD s 1-1 a b", "XADD s 2 a b", "XGROUP CREATE s g 0", "XREADGROUP GROUP g c COUNT 1 STREAMS s >")
		for _, name := range []string{
			"XREAD", "XREADGROUP", "XRANGE s", "XREVRANGE s", "XPENDING s", "XCLAIM s", "XAUTOCLAIM s", "XNACK s", "XACKDEL s", "XACK s", "XDELEX s",
			"XADD s", "XTRIM s", "XSETID s", "XCFGSET s", "XIDMPRECORD s", "XGROUP CREATE s", "XGROUP SETID s", "XINFO STREAM s",
		} {
			if reply := r.run(name + " " + args); reply == "" || reply[0] == '-' && len(r.journal)+len(r.events) > 0 {
				t.Fatalf("%s answers %q, journals %q and raises %q", name, reply, r.journal, r.events)
			}
		}
	})
}

func BenchmarkCommands(b *testing.B) {
	for name, commands := range map[string][]string{
		"xadd":       {"XADD s MAXLEN ~ 1000 * user 12345678 event 1234567890abcdef"},
		"xadd-exact": {"XADD s MAXLEN 1000 * user 12345678 event 1234567890abcdef"},
		"xrange":     {"XRANGE s 530 + COUNT 10"},
		"consume":    {"XGROUP SETID s g 999", "XREADGROUP GROUP g c COUNT 1 STREAMS s >", "XACK s g 1000"},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, nil)
			for i := range 1000 {
				r.run(fmt.Sprint("XADD s ", i+1, " user 12345678 event 1234567890abcdef"))
			}
			r.run("XGROUP CREATE s g $")
			w, requests := r.engine.Worker(), encode(commands...)
			for b.Loop() {
				w.Run(r.session, requests)
			}
		})
	}
}
