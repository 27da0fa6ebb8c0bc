package hashes

import (
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/enginetest"
)

func FuzzOptions(f *testing.F) {
	for _, seed := range []string{"10 NX FIELDS 2 a b", "FIELDS 1 a 1 PX 5 FXX", "PERSIST FIELDS 1 a", "FIELDS 1 b"} {
		f.Add(seed)
	}
	r := enginetest.Recording(f, Family(), enginetest.ClockAt(1000_000))
	f.Fuzz(func(t *testing.T, options string) {
		for _, name := range []string{"HEXPIRE", "HPEXPIREAT", "HGETEX", "HSETEX", "HTTL", "HPERSIST", "HGETDEL"} {
			r.Run("HSET h a 1 b 2")
			if reply := r.Run(name + " h " + options); reply == "" || reply[0] == '-' && len(r.Journal)+len(r.Events) > 0 {
				t.Fatalf("%s answers %q, journals %q and raises %q", name, reply, r.Journal, r.Events)
			}
		}
	})
}

func BenchmarkCommands(b *testing.B) {
	for _, command := range []string{
		"HGET h a", "HSET h a 2", "HINCRBY h b 1", "HGETALL h", "HRANDFIELD h 2", "HEXPIRE h 99 FIELDS 1 a", "HSETEX h EX 9 FIELDS 1 a 1",
	} {
		b.Run(command, func(b *testing.B) {
			r := enginetest.Bare(b, Family())
			r.Run("HSET h a 1 b 2 c 3 d 4 e 5")
			w, request := r.Engine.Worker(), enginetest.Encode(command)
			for b.Loop() {
				w.Run(r.Session, request)
			}
		})
	}
}

func TestJournalAndEvents(t *testing.T) {
	for _, entries := range []string{"512", "0"} {
		now := enginetest.ClockAt(1000_000)
		r := enginetest.Recording(t, Family(), now, "--hash-max-listpack-entries", entries)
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
			now.Add(step.waitMillis)
			r.Run(step.command)
			if journal, events := strings.Join(r.Entries(), "; "), strings.Join(r.Events, "; "); journal != step.journal || events != step.events {
				t.Errorf("with %s entries, %s journals %q and raises %q; want %q and %q",
					entries, step.command, journal, events, step.journal, step.events)
			}
		}
	}
}
