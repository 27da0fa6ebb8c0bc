package offline_test

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/client"
)

func TestImportOfOldFiles(t *testing.T) {
	script := func(source string) string { return string(client.Encode([]string{"EVAL", source, "0"})) }
	for name, c := range map[string]struct{ file, settings, want string }{
		"script":            {script("redis.call('set','a',1) redis.call('incr','a')"), "", "a=2"},
		"failing script":    {script("redis.call('set','a',1) error('late')") + encode("SET b 2"), "", "a=1 b=2"},
		"lapsed deadline":   {encode("SET a 1", "PEXPIREAT a 1000", "INCR a", "PERSIST a", "SET b 1", "PEXPIREAT b 1000"), "", "a=2"},
		"open transaction":  {encode("SET a 1", "MULTI", "SET a 2"), "", "a=1"},
		"strict":            {encode("SET a 1", "MULTI"), "--aof-load-truncated no", "offset 27: the file ends"},
		"unknown command":   {encode("SET a 1", "NOSUCH.ADD b 1"), "", "offset 27: a command cannot be repeated"},
		"unknown in script": {script("redis.call('nosuch.add','a')"), "", "cannot be repeated"},
		"unknown script":    {encode("EVALSHA " + strings.Repeat("0", 40) + " 0"), "", "NOSCRIPT"},
		"few databases":     {encode("SELECT 20"), "", "'databases'"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.write(r.path("old.aof"), c.file)
			got := r.served(append(strings.Fields(c.settings), "--appendfilename", "old.aof")...)
			kept := "old.aof"
			if !strings.HasPrefix(got, "error") {
				kept += ".before-sorrel"
				r.expectServed(c.want)
			}
			if !strings.Contains(got, c.want) || r.read(r.path(kept)) != c.file {
				t.Errorf("got %q, want %q and the file unchanged", got, c.want)
			}
		})
	}
}

func TestImportChoosesTheNewest(t *testing.T) {
	const undecided = "not clear which is wanted"
	// The times are those of the files, from when the snapshot was written.
	for name, c := range map[string]struct {
		snapshot, log time.Duration
		stamped       bool
		value, want   string
	}{
		"log is newer":            {0, time.Minute, false, "logged", "a=logged"},
		"snapshot is newer":       {0, -time.Minute, false, "logged", "a=saved"},
		"snapshot was copied in":  {time.Hour, -time.Minute, false, "logged", "a=saved"},
		"all was copied":          {time.Hour, time.Hour + time.Second, false, "logged", undecided},
		"all was copied, stamped": {time.Hour, time.Hour - time.Second, true, "logged", "a=logged"},
		"all was copied, equal":   {time.Hour, time.Hour + time.Second, false, "saved", "a=saved"},
		"same instant":            {0, 0, false, "logged", undecided},
	} {
		for _, appendOnly := range []string{"yes", "no"} {
			t.Run(name+", appendonly "+appendOnly, func(t *testing.T) {
				r := newRig(t)
				snapshot, log := r.snapshotOf("SET a saved"), encode("SET a "+c.value)
				if c.stamped {
					log = "#TS:" + strconv.FormatInt(r.clock().Unix()+5, 10) + "\r\n" + log
				}
				r.write(r.path("dump.rdb"), snapshot)
				r.write(r.path("appendonly.aof"), log)
				r.check(os.Chtimes(r.path("dump.rdb"), time.Time{}, r.clock().Add(c.snapshot)))
				r.check(os.Chtimes(r.path("appendonly.aof"), time.Time{}, r.clock().Add(c.log)))
				r.now.Add(60_000)
				for range 2 {
					if got := r.served("--appendonly", appendOnly); !strings.Contains(got, c.want) {
						t.Errorf("got %q, want %q", got, c.want)
					}
				}
				kept := "dump.rdb"
				if c.want == "a=logged" {
					kept += ".before-sorrel"
				}
				if r.read(r.path(kept)) != snapshot {
					t.Error("Redis's snapshot is gone")
				}
			})
		}
	}
}

func TestAnEmptySnapshotDoesNotHideTheLog(t *testing.T) {
	r := newRig(t)
	r.write(r.path("dump.rdb"), r.snapshotOf())
	r.write(r.path("appendonly.aof"), encode("SET a 1"))
	r.check(os.Chtimes(r.path("appendonly.aof"), time.Time{}, r.clock().Add(-time.Minute)))
	if got := r.served(); !strings.Contains(got, "not clear which is wanted") {
		t.Errorf("got %q", got)
	}
}

func TestACacheLeavesRedissFilesAlone(t *testing.T) {
	r := newRig(t)
	r.write(r.path("appendonly.aof"), encode("SET a 1"))
	r.expectServed("a=1", "--save", "")
	if names, _ := r.disk.List(r.dir); len(names) != 1 || names[0] != "appendonly.aof" {
		t.Errorf("the directory holds %q", names)
	}
}

// crashes returns what a crash leaves before each change that work makes to a disk.
func crashes(disk *vfstest.FS, work func()) (states []*vfstest.FS) {
	var mu sync.Mutex
	rng := rand.New(rand.NewPCG(1, 2))
	disk.SetFault(func(op, _ string) error {
		if op == "Rename" || op == "SyncDir" || op == "Sync" || op == "Remove" {
			mu.Lock()
			defer mu.Unlock()
			states = append(states, disk.Kill(), disk.LosePower(nil), disk.LosePower(rng))
		}
		return nil
	})
	work()
	disk.SetFault(nil)
	return append(states, disk.LosePower(nil))
}

func TestImportSurvivesACrashAtAnyStep(t *testing.T) {
	r := newRig(t)
	snapshot := r.snapshotOf("SET a 1")
	disk := vfstest.New(r.dir, r.path("appendonlydir"))
	r.disk = disk
	log := "#TS:" + strconv.FormatInt(r.clock().Unix()+5, 10) + "\r\n" + encode("INCR a")
	r.write(r.path("dump.rdb"), snapshot)
	r.write(r.path("appendonlydir/appendonly.aof.1.base.rdb"), snapshot)
	r.write(r.path("appendonlydir/appendonly.aof.1.incr.aof"), log)
	r.write(r.path("appendonlydir/appendonly.aof.manifest"), "file appendonly.aof.1.base.rdb seq 1 type b\nfile appendonly.aof.1.incr.aof seq 1 type i\n")
	r.now.Store(time.Now().UnixMilli())
	for _, r.disk = range crashes(disk, func() { r.expectServed("a=2") }) {
		r.expectServed("a=2")
		if r.read(r.path("dump.rdb.before-sorrel")) != snapshot || r.read(r.path("appendonlydir.before-sorrel/appendonly.aof.1.incr.aof")) != log {
			t.Fatal("Redis's files have changed")
		}
	}
}

func TestRestoreSurvivesACrashAtAnyStep(t *testing.T) {
	r := newRig(t)
	backup := r.snapshotOf("SET a backup")
	disk := vfstest.New(r.dir)
	r.disk = disk
	r.run("SET a saved", "SAVE", "SET a journaled")
	r.write(r.path("backup.rdb"), backup)
	for _, r.disk = range crashes(disk, func() { r.check(r.tool().RestoreFrom(t.Context(), r.path("backup.rdb"))) }) {
		if got := r.served(); got != "a=journaled" && got != "a=backup" && !strings.Contains(got, "sorrel restore --from") {
			t.Fatalf("a server finds %q", got)
		}
	}
	r.expectServed("a=backup")
}
