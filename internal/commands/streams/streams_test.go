package streams

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/enginetest"
)

func TestJournalAndEvents(t *testing.T) {
	r := enginetest.Recording(t, Family(), enginetest.ClockAt(5000), "--stream-node-max-entries", "2")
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
		r.Run(step.command)
		want := enginetest.Encode(slices.DeleteFunc(strings.Split(step.journal, ";"), func(s string) bool { return s == "" })...)
		if !bytes.Equal(r.Journal, want) || strings.Join(r.Events, " ") != step.events {
			t.Errorf("%s journals %q and raises %q, want %q and %q", step.command, r.Journal, r.Events, step.journal, step.events)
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
	now, rng := enginetest.ClockAt(1_000_000), rand.New(rand.NewPCG(1, 2))
	primary := enginetest.Recording(t, Family(), now, "--stream-node-max-entries", "5", "--stream-idmp-duration", "1")
	replica := enginetest.Recording(t, Family(), now, "--stream-node-max-entries", "7", "--stream-idmp-duration", "1")
	replica.Session.Replaying = true
	// These depend on the size of blocks, on reads that change nothing, and on expiry.
	local := regexp.MustCompile(`(radix-tree-\w+|seen-time|active-time|.ids-tracked)\r\n:-?\d+`)
	for step := range 3000 {
		command := randomCommand(rng, now.Add(rng.Int64N(2)*50))
		primary.Run(command)
		if replies := replica.Send(primary.Journal); strings.Contains("\n"+replies, "\n-") {
			t.Fatalf("replaying %s gives %q", command, replies)
		}
		if step%20 != 0 {
			continue
		}
		const state = "XINFO STREAM s FULL COUNT 0"
		if got, want := local.ReplaceAllString(replica.Run(state), ""), local.ReplaceAllString(primary.Run(state), ""); got != want {
			t.Fatalf("after step %d the replica has\n%q, want\n%q", step, got, want)
		}
	}
}

func TestReceiptsExpire(t *testing.T) {
	now := enginetest.ClockAt(1000)
	r := enginetest.Recording(t, Family(), now, "--stream-idmp-duration", "5")
	const add = "XADD s IDMPAUTO p * a 1 b 2"
	first := r.Run(add)
	now.Store(6000)
	if again := r.Run("XADD s IDMPAUTO p * b 2 a 1"); again != first {
		t.Errorf("within the duration the message becomes %q, want %q", again, first)
	}
	now.Store(6010)
	if later := r.Run(add); later != "$6\r\n6010-0\r\n" {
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
		r := enginetest.Recording(t, Family(), enginetest.ClockAt(1000))
		r.Run("XADD s 1-1 a b", "XADD s 2 a b", "XGROUP CREATE s g 0", "XREADGROUP GROUP g c COUNT 1 STREAMS s >")
		for _, name := range []string{
			"XREAD", "XREADGROUP", "XRANGE s", "XREVRANGE s", "XPENDING s", "XCLAIM s", "XAUTOCLAIM s", "XNACK s", "XACKDEL s", "XACK s", "XDELEX s",
			"XADD s", "XTRIM s", "XSETID s", "XCFGSET s", "XIDMPRECORD s", "XGROUP CREATE s", "XGROUP SETID s", "XINFO STREAM s",
		} {
			if reply := r.Run(name + " " + args); reply == "" || reply[0] == '-' && len(r.Journal)+len(r.Events) > 0 {
				t.Fatalf("%s answers %q, journals %q and raises %q", name, reply, r.Journal, r.Events)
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
			r := enginetest.Bare(b, Family())
			for i := range 1000 {
				r.Run(fmt.Sprint("XADD s ", i+1, " user 12345678 event 1234567890abcdef"))
			}
			r.Run("XGROUP CREATE s g $")
			w, requests := r.Engine.Worker(), enginetest.Encode(commands...)
			for b.Loop() {
				w.Run(r.Session, requests)
			}
		})
	}
}
