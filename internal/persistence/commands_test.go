package persistence_test

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/scripting"
	"github.com/sorrel-db/sorrel/internal/server"
)

func (s site) breakSnapshots() {
	s.fs.SetFault(faultAt("Rename", `dump\.rdb\.sorrel-tmp`, func() error { return fs.ErrPermission }))
}

func TestSaveRules(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	n := s.start("--appendonly no --save 100 2")
	started := n.Info("rdb_last_save_time")
	n.do("SET v first")
	s.clock.Advance(101 * time.Second)
	n.AwaitInfo("rdb_changes_since_last_save", 1)
	n.do("SET v second")
	n.AwaitInfo("rdb_changes_since_last_save", 0)
	n.Expect("LASTSAVE", ":"+strconv.FormatInt(started+101, 10))
	n.AwaitInfo("rdb_saves", 1)
	s.killed().start("").Expect("GET v", "second")
}

func TestOneJobAtATime(t *testing.T) {
	s := newSite(t)
	n := s.start("")
	_, resume := s.stall("Sync", `dump\.rdb\.sorrel-tmp`)
	n.Post("SET v before", "BGSAVE", "SET v after")
	n.Hear("OK")
	n.Hear("Background saving started")
	n.Hear("OK")
	for _, command := range []string{"BGSAVE", "BGSAVE SCHEDULE", "SAVE"} {
		n.Expect(command, "already in progress")
	}
	n.Expect("BGREWRITEAOF", "rewriting scheduled")
	n.Expect("INFO persistence", "rdb_bgsave_in_progress:1.*aof_rewrite_scheduled:1")
	resume()
	n.settle()
	n.AwaitInfo("rdb_changes_since_last_save", 1)
	other := newSite(t)
	other.write("dump.rdb", s.read("dump.rdb"))
	other.start("").Expect("GET v", "before")

	_, resume = s.stall("Sync", `dump\.rdb\.sorrel-tmp`)
	n.Expect("BGREWRITEAOF", "rewriting started")
	n.Expect("BGREWRITEAOF", "already in progress")
	n.Expect("BGSAVE", "Use BGSAVE SCHEDULE")
	n.Expect("BGSAVE SCHEDULE", "saving scheduled")
	resume()
	n.AwaitInfo("rdb_changes_since_last_save", 0)
	n.do("MULTI", "BGSAVE")
	n.Expect("EXEC", "saving scheduled")
}

func TestFailedSnapshotStopsWrites(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	n := s.start("--appendonly no")
	s.breakSnapshots()
	n.Expect("SAVE", "ERR")
	n.do("SET k v", "BGSAVE")
	n.settle()
	n.Expect("SET k w", "MISCONF")
	n.Expect("PING", "MISCONF")
	n.do("GET k", "CONFIG SET stop-writes-on-bgsave-error no", "SET k w", "CONFIG SET stop-writes-on-bgsave-error yes")
	n.Expect("SET k x", "MISCONF")
	s.fs.SetFault(nil)
	n.eventually("SET k x", "OK")
}

func TestFlushAllReplacesTheSnapshotIfThereAreRules(t *testing.T) {
	for settings, want := range map[string]string{"": "none", "--appendonly no": "none", "--save ''": "saved"} {
		s := newSite(t)
		n := s.start(settings)
		n.do("SET v saved", "SAVE", "FLUSHALL")
		if got := s.killed().start("").get("v"); got != want || (n.Info("rdb_changes_since_last_save") == 0) != (want == "none") {
			t.Errorf("with %q: got %s, want %s", settings, got, want)
		}
	}
}

func TestShutdown(t *testing.T) {
	for _, c := range []struct {
		settings, command string
		broken            bool
		want              string // after the restart, or "" if the server stays
	}{
		{"--appendonly no", "SHUTDOWN", false, "kept"},
		{"--appendonly no", "SHUTDOWN NOSAVE", false, "none"},
		{"--appendonly no", "SHUTDOWN NOW", true, ""},
		{"--appendonly no", "SHUTDOWN FORCE", true, "none"},
		{"--save ''", "SHUTDOWN", false, "none"},
		{"--save ''", "SHUTDOWN SAVE", false, "kept"},
		{"", "SHUTDOWN NOSAVE", false, "kept"},
		{"", "SHUTDOWN", true, "kept"},
		{"", "SHUTDOWN SAVE", true, ""},
	} {
		s := newSite(t)
		n := s.start(c.settings)
		if n.do("SET v kept"); c.broken {
			s.breakSnapshots()
		}
		if n.Post(c.command); c.want == "" {
			n.Hear("Errors trying to SHUTDOWN")
			n.do("SET v later")
			continue
		}
		<-n.server.ShutdownRequested()
		n.server.Close()
		if got := s.on(s.fs.LosePower(nil)).start("").get("v"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestNoWriteFollowsTheLastSnapshot(t *testing.T) {
	s := newSite(t)
	n := s.start("--appendonly no")
	reached, resume := s.stall("Rename", "")
	n.connect().Post("SHUTDOWN")
	<-reached
	n.Post("CLIENT UNPAUSE", "SET v late")
	resume()
	if <-n.server.ShutdownRequested(); !n.Quiet(20 * time.Millisecond) {
		t.Error("a command ran after the snapshot")
	}
}

func TestBusyScriptHoldsUpOnlyAShutdownThatWouldLoseData(t *testing.T) {
	for settings, stops := range map[string]bool{"": true, "--appendonly no": false} {
		s := newSite(t)
		n := s.start(settings + " --busy-reply-threshold 1")
		n.do("SET v whole")
		s.must(n.connect().Send("EVAL", "redis.call('set', 'v', 'half') while true do end", "0"))
		n.eventually("PING", "BUSY")
		if err := n.server.Shutdown(config.Shutdown{}); (err == nil) != stops {
			t.Errorf("with %q: got %v", settings, err)
		}
		if n.server.Close(); s.start("").get("v") != map[bool]string{true: "whole", false: "none"}[stops] {
			t.Errorf("with %q: half of a script was kept, or a write lost", settings)
		}
	}
}

func TestWaitAOF(t *testing.T) {
	s := newSite(t)
	n := s.start("--appendfsync no")
	n.do("MSET a 1 b 1")
	n.Expect("WAITAOF 1 0 20", `\[:0, :0\]`)
	n.do("CONFIG SET appendfsync everysec")
	n.Expect("WAITAOF 1 0 0", `\[:1, :0\]`)
	s.on(s.fs.LosePower(nil)).check("power lost", 1)
	n.Expect("WAITAOF 1 1 20", `\[:1, :0\]`)

	reached, resume := s.stall("Sync", `\.log$`)
	waiter := n.connect()
	waiter.Post("BLPOP jobs 0", "WAITAOF 1 0 20", "WAITAOF 1 0 0")
	n.AwaitInfo("blocked_clients", 1)
	n.do("RPUSH jobs one")
	waiter.Hear("one")
	waiter.Hear(`\[:0, :0\]`)
	<-reached
	n.do("FLUSHDB")
	resume()
	waiter.Hear(`\[:1, :0\]`)

	n.do("CONFIG SET appendfsync no")
	waiter.Expect("INCR a", ":1")
	waiter.Post("WAITAOF 1 0 0")
	n.AwaitInfo("blocked_clients", 1)
	n.do("CONFIG SET appendonly no")
	waiter.Hear("appendonly is disabled")
}

func TestJournalCompactsItselfAndKeepsBoundedHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	n := s.start("--auto-aof-rewrite-min-size 4kb --journal-history-seconds 3600")
	var times []time.Time
	for round := range int64(3) {
		n.do("SET v "+strconv.FormatInt(round, 10), "SET padding "+strings.Repeat("x", 5000), "DEL padding")
		n.eventually("INFO persistence", "aof_current_size:\\d{1,3}\\D")
		times = append(times, s.clock.Now())
		s.clock.Advance(10 * time.Minute)
	}
	n.do("FLUSHALL")
	for round, at := range times {
		if err := s.killed().loadUntil(at, strconv.Itoa(round)); err != nil {
			t.Error(err)
		}
	}
	n.do("CONFIG SET journal-history-size 6kb")
	n.eventually("INFO persistence", `journal_history_bytes:\d{1,4}\D`)
	if err := s.killed().loadUntil(times[0], ""); !errors.Is(err, datadir.ErrNotCovered) {
		t.Errorf("got %v for a time that has been dropped", err)
	}
	s.clock.Advance(time.Hour)
	n.AwaitInfo("journal_history_bytes", 0)
	if files := s.files(`\d\.(rdb|log)`); len(files) != 2 {
		t.Errorf("the files are %v", files)
	}
}

// loadUntil loads the data of a time without a server, and checks the value of v.
func (s site) loadUntil(at time.Time, want string) error {
	settings, err := config.Load([]string{"--dir", s.dir}, nil)
	s.must(err)
	e, err := engine.New(engine.Options{Config: settings})
	s.must(err)
	defer e.Close()
	scripts := scripting.New(e)
	e.Refuse(engine.LoadingData, engine.ErrLoading)
	e.Start(append(server.DataFamilies(), scripts.Family())...)
	dir, err := datadir.Inspect(datadir.LayoutOf(s.fs, settings.Current()))
	s.must(err)
	defer dir.Close()
	if _, err = dir.LoadJournal(s.t.Context(), datadir.Target{Engine: e, Libraries: scripts}, at); err == nil {
		e.Exclusively(func(c *engine.Call) {
			k := c.OpenIn(0, []byte("v"), engine.Quietly)
			if !k.Exists() || string(k.Value()) != want {
				err = errors.New("v is not " + want)
			}
			k.Close()
		})
	}
	return err
}

func TestReloadKeepsBlockedClientsAndTheJournal(t *testing.T) {
	s := newSite(t)
	n := s.start("")
	n.do("RPUSH jobs taken", "LPOP jobs", "SET v saved", "SAVE", "SET v later")
	waiter := n.connect()
	waiter.Post("BLPOP jobs 0")
	n.AwaitInfo("blocked_clients", 1)
	n.do("DEBUG LOADAOF")
	n.Expect("GET v", "later")
	n.do("DEBUG RELOAD NOSAVE", "APPEND v !", "RPUSH jobs new")
	waiter.Hear("new")
	s.killed().start("").Expect("GET v", "saved!")
}

func TestFilesMoveOnlyWhileTheJournalIsOff(t *testing.T) {
	s := newSite(t)
	n := s.start("--enable-protected-configs yes")
	n.Expect("CONFIG SET dbfilename moved.rdb", "set appendonly to no")
	n.do("SET v moved", "CONFIG SET appendonly no", "CONFIG SET dbfilename moved.rdb appendonly yes")
	n.eventually("INFO persistence", "aof_current_size")
	n.do("SAVE", "APPEND v !")
	s.killed().start("--dbfilename moved.rdb").Expect("GET v", "moved!")
}
