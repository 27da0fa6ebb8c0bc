package offline_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/persistence/offline"
	"github.com/sorrel-db/sorrel/internal/rdb"
)

func TestRestoreUndoesAFlush(t *testing.T) {
	r := newRig(t)
	start := r.clock()
	r.run("SET a 1", "BGREWRITEAOF", "SET b 2", "DEL a", "FLUSHALL", "SET c 3", "BGREWRITEAOF")
	r.check(r.tool().Check(t.Context(), ""))
	r.expectIn(r.out, `"FLUSHALL"  (undo: --until `+start.Add(5*time.Second-time.Millisecond).UTC().Format("2006-01-02T15:04:05.000Z"), "serves    1 key")
	r.check(r.tool().Check(t.Context(), "a"))
	r.expectIn(r.out, "2 commands", `"DEL" "a"`)

	for seconds, want := range []string{"", "a=1", "a=1", "a=1 b=2", "b=2", "", "c=3", "c=3", "c=3"} {
		other := r.in(t.TempDir())
		r.check(r.tool().RestoreUntil(t.Context(), start.Add(time.Duration(seconds)*time.Second), other.path("dump.rdb")))
		other.expectServed(want)
	}
	r.expectError(r.tool().RestoreUntil(t.Context(), start.Add(-time.Millisecond), ""), "it begins at")
	r.expectError(r.tool().RestoreUntil(t.Context(), time.Now().Add(time.Hour), ""), "in the future")
	r.expectError(r.tool().RestoreUntil(t.Context(), start, r.path("dump.rdb")), "nothing is written over")

	r.check(r.tool().RestoreUntil(t.Context(), start.Add(3*time.Second), r.path("then.rdb")))
	r.expectServed("c=3")
	r.check(r.tool().RestoreFrom(t.Context(), r.path("then.rdb")))
	r.expectIn(r.out, "dump.rdb.journal")
	r.expectServed("a=1 b=2")
}

func TestRestoreRefusesAMomentThatCameTwice(t *testing.T) {
	r := newRig(t)
	start := r.clock()
	r.run("SET a 1", "SET a 2", "SET a 3")
	r.now.Add(-2000)
	r.run("SET a 4", "SET a 5")
	r.expectError(r.tool().RestoreUntil(t.Context(), start.Add(2500*time.Millisecond), ""), "the clock went back")
	r.check(r.tool().RestoreUntil(t.Context(), start.Add(time.Second), ""))
}

func TestRestoreFrom(t *testing.T) {
	r := newRig(t)
	backup := r.snapshotOf("SET old value")
	r.run("SET a 1")
	r.write(r.path("bad.rdb"), backup[:len(backup)-3])
	r.expectError(r.tool().RestoreFrom(t.Context(), r.path("bad.rdb")), "Nothing has been changed")
	r.expectServed("a=1")

	r.write(r.path("dump.rdb"), backup)
	r.write(r.path("appendonly.aof"), encode("SET stale 1"))
	r.expectError(r.tool().Check(t.Context(), ""), "faults")
	r.check(r.tool().RestoreFrom(t.Context(), r.path("dump.rdb")))
	r.expectServed("old=value")
}

func TestToolsKeepAwayFromARunningServer(t *testing.T) {
	r := newRig(t)
	r.run("SET a 1", "SAVE")
	_, err := r.launch()
	r.check(err)
	tool, ctx := r.tool(), t.Context()
	for _, err := range []error{
		tool.Check(ctx, ""), tool.Salvage(ctx, t.TempDir()), tool.Export(ctx, t.TempDir(), rdb.Latest, false),
		tool.RestoreUntil(ctx, r.clock(), ""), tool.RestoreFrom(ctx, r.path("dump.rdb")),
	} {
		r.expectError(err, "stop the server")
	}
	r.check(tool.CheckFile(ctx, r.path("dump.rdb")))
}

func TestSalvage(t *testing.T) {
	const journal = "dump.rdb.journal/"
	for name, c := range map[string]struct {
		commands   []string
		file, word string
		want, says string
		unapplied  string
	}{
		"segment": {
			[]string{"SET a 1", "SET b marked", "SET c 3"}, journal + "*.log", "marked", "a=1",
			"1 intact command", `"SET" "c" "3"`,
		},
		"segment before a snapshot": {
			[]string{"SET b marked", "SET a 1", "SAVE", "SET c 3"}, journal + "*.log", "marked", "a=1 b=marked",
			"written after the damaged part", `"SET" "c" "3"`,
		},
		"history": {[]string{"SET b marked", "SET a 1", "BGREWRITEAOF"}, journal + "*.log", "marked", "a=1 b=marked", "lost      nothing", ""},
		"base":    {[]string{"SET b marked", "BGREWRITEAOF", "SET c 3"}, journal + "*.rdb", "marked", "b=marked c=3", "lost      nothing", ""},
		"manifest": {
			[]string{"SET a 1", "SAVE", "SET b 2", "BGREWRITEAOF", "SET c 3"}, journal + "manifest", "Cursor", "a=1 b=2 c=3", "lost      nothing", "",
		},
		"manifest with no base": {[]string{"SET a 1"}, journal + "manifest", "Cursor", "a=1", "begun with no data", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.run(c.commands...)
			r.damage(c.file, c.word)
			if err := r.tool().Check(t.Context(), ""); !errors.Is(err, offline.ErrFaults) {
				t.Errorf("the check gives %v:\n%s", err, r.out)
			}
			saved := r.in(t.TempDir())
			r.check(r.tool().Salvage(t.Context(), saved.dir))
			r.expectIn(r.out, c.says)
			if c.unapplied != "" {
				r.out.WriteString(r.read(saved.path("unapplied-commands.txt")))
				r.expectIn(r.out, c.unapplied)
			}
			saved.expectServed(c.want)
			r.expectError(r.tool().Salvage(t.Context(), saved.dir), "not empty")
		})
	}
}

func TestSalvageWithNoManifest(t *testing.T) {
	r := newRig(t)
	r.write(r.path("dump.rdb"), r.snapshotOf("SET a 1"))
	r.run("INCR a")
	r.check(os.Remove(r.path("dump.rdb.journal/manifest")))
	saved := r.in(t.TempDir())
	r.check(r.tool().Salvage(t.Context(), saved.dir))
	saved.expectServed("a=2")

	r.damage("dump.rdb.journal/*.log", "SORRELJ")
	saved = r.in(t.TempDir())
	r.check(r.tool().Salvage(t.Context(), saved.dir))
	r.expectIn(r.out, "every change since")
	saved.expectServed("a=1")
}

func TestSalvageOfFilesThatRedisLeft(t *testing.T) {
	r := newRig(t)
	snapshot := r.snapshotOf("SET a 1", "SELECT 1", "SET b something")
	r.write(r.path("cut.rdb"), snapshot[:len(snapshot)-12])
	saved := r.in(t.TempDir())
	r.check(r.tool().SalvageFile(t.Context(), r.path("cut.rdb"), saved.dir))
	r.expectIn(r.out, "saved", "1 key", "from that offset on")
	saved.expectServed("a=1")

	r.write(r.path("appendonly.aof"), encode("SET a 2")+"?"+encode("SET b 2"))
	saved = r.in(t.TempDir())
	r.check(r.tool().Salvage(t.Context(), saved.dir))
	r.expectIn(r.out, "offset 27", "28 bytes of 55")
	saved.expectServed("a=2")
}

func TestExportNamesWhatDoesNotFit(t *testing.T) {
	r := newRig(t)
	r.run("SET a 1", "ARSET first 0 x", "ARSET second 0 x")
	out := r.in(t.TempDir())
	r.expectError(r.tool().Export(t.Context(), out.dir, 10, false), "cannot be written")
	r.expectError(r.tool().Export(t.Context(), out.dir, rdb.Version9, false), "--skip-misfits")
	r.expectIn(r.out, `"first"`, `"second"`)
	if left, _ := os.ReadDir(out.dir); len(left) > 0 {
		t.Errorf("a failed export leaves %v", left)
	}
	r.check(r.tool().Export(t.Context(), out.dir, rdb.Version9, true))
	r.expectIn(r.out, `"first"`, "2 left out")
	out.expectServed("a=1")
}

func TestExportNamesTheModulesThatItNeeds(t *testing.T) {
	r := newRig(t)
	r.run("SET a 1", "JSON.SET b $ 1", "JSON.SET c $ 2", "BF.ADD d x")
	r.check(r.tool().Export(t.Context(), t.TempDir(), rdb.Latest, false))
	r.expectIn(r.out, "ReJSON-RL refuses the file, which has 2 keys", "MBbloom-- refuses the file, which has 1 key")
}

func TestParseTime(t *testing.T) {
	for _, text := range []string{"2027-01-31T14:05:00.25Z", "2027-01-31 15:05:00.250+01:00", "2027-01-31t14:05:00.250z", "@1801404300.25"} {
		if at, err := offline.ParseTime(text); err != nil || at.UnixMilli() != 1801404300250 {
			t.Errorf("%q: got %v, %v", text, at, err)
		}
	}
	for _, text := range []string{"", "14:05", "2027-01-31", "2027-01-31T14:05:00", "2027-01-31 14:05:00 CST", "1801404300", "@1801404300250", "@9999999999"} {
		if at, err := offline.ParseTime(text); err == nil {
			t.Errorf("%q is taken for %v", text, at)
		}
	}
}
