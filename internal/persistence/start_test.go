package persistence_test

import (
	"bytes"
	"io/fs"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// TestStartDecision leaves a directory in each state, and starts on it under all settings. The
// key v says which files were loaded.
func TestStartDecision(t *testing.T) {
	const foreign = `dump\.rdb has been replaced.*sorrel restore --from`
	run := func(s site, settings string, commands ...string) {
		n := s.start(settings)
		n.do(commands...)
		n.server.Close()
	}
	// cutShort saves with the journal off, and is killed at a rename.
	cutShort := func(s site, renames int) (after site) {
		run(s, "", "SET v old", "SAVE", "SET v journal")
		n := s.start("--appendonly no")
		s.fs.SetFault(faultAt("Rename", "", func() error {
			if renames--; renames == 0 {
				after = s.killed()
			}
			return nil
		}))
		n.do("SET v snapshot", "SAVE")
		return after
	}
	for _, state := range []struct {
		name        string
		prepare     func(s site) site
		want, fails string
	}{
		{name: "nothing", want: "none", prepare: func(s site) site { return s }},
		{name: "a snapshot", want: "snapshot", prepare: func(s site) site {
			run(s, "--appendonly no", "SET v snapshot", "SAVE")
			return s
		}},
		{name: "a journal", want: "journal", prepare: func(s site) site {
			run(s, "", "SET v journal")
			return s
		}},
		{name: "a journal and its snapshot", want: "journal", prepare: func(s site) site {
			run(s, "", "SET v old", "SAVE", "SET v journal")
			return s
		}},
		{name: "a journal and its ancestor", want: "journal", prepare: func(s site) site {
			run(s, "--appendonly no", "SET v jour", "SAVE")
			run(s, "", "APPEND v nal")
			return s
		}},
		{name: "a journal whose snapshot was deleted", want: "journal", prepare: func(s site) site {
			run(s, "--appendonly no", "SET v jour", "SAVE")
			run(s, "", "APPEND v nal")
			s.must(s.fs.Remove(s.path("dump.rdb")))
			return s
		}},
		{name: "a snapshot from after the journal", want: "snapshot", prepare: func(s site) site {
			run(s, "", "SET v journal", "CONFIG SET appendonly no", "SET v snapshot", "SAVE")
			return s
		}},
		{name: "such a snapshot, recorded but not renamed", want: "journal", prepare: func(s site) site { return cutShort(s, 2) }},
		{name: "such a snapshot, with the journal still there", want: "snapshot", prepare: func(s site) site { return cutShort(s, 3) }},
		{name: "a journal and a foreign snapshot", fails: foreign, prepare: func(s site) site {
			run(s, "--appendonly no --dbfilename other", "SET v foreign", "SAVE")
			run(s, "", "SET v journal")
			s.write("dump.rdb", s.read("other"))
			return s
		}},
		{name: "a journal and an older backup", fails: foreign, prepare: func(s site) site {
			run(s, "", "SET v backup", "SAVE")
			backup := s.read("dump.rdb")
			run(s, "", "SET v journal", "SAVE")
			s.write("dump.rdb", backup)
			return s
		}},
		{name: "an installed backup", want: "backup", prepare: func(s site) site {
			run(s, "", "SET v backup", "SAVE")
			s.write("backup", s.read("dump.rdb"))
			run(s, "", "SET v old", "SAVE", "SET v journal")
			aside, err := datadir.Install(s.t.Context(), datadir.Layout{FS: s.fs, Dir: s.dir, Name: "dump.rdb", AppendDir: "appendonlydir", AppendFile: "appendonly.aof"}, s.path("backup"), s.clock.Now())
			s.must(err)
			s.killed().start("--dbfilename "+filepath.Base(aside[0])).Expect("GET v", "journal")
			return s
		}},
		{name: "a journal and Redis's append-only file", fails: "either may be newer", prepare: func(s site) site {
			run(s, "", "SET v journal")
			s.write("appendonly.aof", []byte("*1\r\n$4\r\nPING\r\n"))
			return s
		}},
	} {
		t.Run(state.name, func(t *testing.T) {
			prepared := state.prepare(newSite(t))
			for _, appendOnly := range []string{"", "--appendonly yes", "--appendonly no"} {
				for _, save := range []string{"", " --save ''"} {
					s, settings := prepared.killed(), appendOnly+save
					if state.fails != "" {
						s.refuses(settings, state.fails)
						continue
					}
					// The second start shows that the first has lost nothing.
					for _, settings := range []string{settings, ""} {
						n := s.start(settings)
						if got := n.get("v"); got != state.want {
							t.Errorf("with %q: got %s, want %s", settings, got, state.want)
						}
						n.server.Close()
					}
				}
			}
		})
	}
}

func TestRedisAppendOnlyFilesAreNotIgnored(t *testing.T) {
	for _, name := range []string{"appendonly.aof", "appendonlydir/appendonly.aof.manifest"} {
		s := newSite(t)
		s.must(s.fs.Mkdir(s.path("appendonlydir")))
		s.write(name, []byte("neither commands nor a manifest\n"))
		s.refuses("", "appendonly")
		s.refuses("--save ''", "appendonly")
	}
}

func TestPureCacheWritesNothing(t *testing.T) {
	s := newSite(t)
	n := s.start("--save ''")
	n.Expect("CONFIG GET appendonly", `"no"`)
	n.do("SET k v", "FLUSHALL", "SET k v")
	s.start("--save ''")
	s.must(n.server.Shutdown(config.Shutdown{}))
	if n.server.Close(); s.files("") != nil {
		t.Errorf("it wrote %v", s.files(""))
	}
}

func TestServersShareADirectoryButNoFiles(t *testing.T) {
	s := newSite(t)
	cache, owner := s.start("--save ''"), s.start("")
	owner.do("SET v mine")
	s.refuses("", "locked by another process.*'dbfilename'")
	s.refuses("--save ''", "locked by another process")
	s.start("--dbfilename other.rdb").Expect("DBSIZE", "0")
	cache.Expect("SAVE", "could not be written")
	owner.server.Close()
	cache.Expect("SAVE", "could not be written")
	s.start("").Expect("GET v", "mine")
}

func TestUnwritableDirectoryNamesTheFix(t *testing.T) {
	for _, op := range []string{"Lock", "Open"} {
		s := newSite(t)
		s.fs.SetFault(faultAt(op, `\.lock$|sorrel-tmp`, func() error { return fs.ErrPermission }))
		s.refuses("", "cannot write in .*another 'dir'")
	}
}

func TestDamageStopsTheStartAndChangesNothing(t *testing.T) {
	whole := newSite(t)
	n := whole.start("")
	n.do("SET a first", "BGREWRITEAOF")
	n.settle()
	n.do("SET b second", "SELECT 9", "SET c third")
	n.server.Close()
	base, segment := whole.files(`-\d+\.rdb`)[0], whole.files(`\.log`)[1]
	const manifest = "dump.rdb.journal/manifest"
	replace := func(name, old, with string) func(site) {
		return func(s site) { s.write(name, bytes.Replace(s.read(name), []byte(old), []byte(with), 1)) }
	}
	remove := func(name string) func(site) { return func(s site) { s.must(s.fs.Remove(s.path(name))) } }
	for want, damage := range map[string]func(site){
		`\.log, offset 40: a frame fails its checksum.*sorrel check`: replace(segment, "second", "secont"),
		`\.rdb: .*checksum.*sorrel check`:                            replace(base, "first", "fIrst"),
		`manifest.*fails its checksum`:                               replace(manifest, `"Segment": 2`, `"Segment": 3`),
		`manifest.*newer version.*Start the version`:                 replace(manifest, "MANIFEST 1", "MANIFEST 2"),
		`the manifest is missing`:                                    remove(manifest),
		`the segment is missing`:                                     remove(segment),
		`\.rdb: file does not exist`:                                 remove(base),
	} {
		s := whole.killed()
		damage(s)
		files, size := s.files(""), s.fs.Used()
		if s.refuses("", want); !slices.Equal(s.files(""), files) || s.fs.Used() != size {
			t.Errorf("%s: the files have changed", want)
		}
	}
	whole.refuses("--databases 4", `\.log, offset \d+: .*'databases'`)
}

func TestLosingTheLastSegmentIsNoticed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, command := range []string{"SET a 1", "PING", "PING", "SET b 2"} {
		s.start("").do(command)
		s = s.killed()
	}
	segments := s.files(`\.log$`)
	if len(segments) != 2 {
		t.Fatalf("starts without writes have left segments behind: %v", segments)
	}
	s.must(s.fs.Remove(s.path(segments[1])))
	s.refuses("", `2\.log, offset 0: the segment is missing`)
}

func TestTornTailIsCutOff(t *testing.T) {
	s := newSite(t)
	s.start("").do("SET v kept", "MULTI", "SET v torn", "SET w torn", "EXEC")
	s = s.killed()
	segment := s.files(`\.log`)[0]
	data := s.read(segment)
	s.write(segment, data[:bytes.LastIndex(data, []byte("torn"))])
	s.start("").do("APPEND v !")
	s.killed().start("").Expect("MGET v w", `"kept!", .nil`)
}

func TestLoweredLimitsDoNotSpoilTheJournal(t *testing.T) {
	s := newSite(t)
	large := strings.Repeat("x", 2<<20)
	s.start("").do("MULTI", "SET a "+large, "SETRANGE b 2000000 x", "SETBIT c 16000000 1", "EXEC")
	n := s.killed().start("--proto-max-bulk-len 1mb --client-query-buffer-limit 1mb --maxmemory 1mb --requirepass secret")
	n.do("AUTH secret")
	n.Expect("DBSIZE", "3")
}

// A key whose deadline passes while the server is down may have lost it in time.
func TestNothingExpiresDuringALoad(t *testing.T) {
	s := newSite(t)
	n := s.start("")
	n.do("SET kept v PX 1000", "HSET h f v", "HPEXPIRE h 1000 FIELDS 1 f", "SET gone v PX 1000", "BGREWRITEAOF")
	n.settle()
	n.do("PERSIST kept", "HPERSIST h FIELDS 1 f")
	s = s.killed()
	s.clock.Advance(time.Hour)
	reached, resume := s.stall("Open", `\.log$`)
	settings, err := config.Load([]string{"--dir", s.dir}, nil)
	s.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	srv, err := server.Start(settings, server.Options{FS: s.fs, Clock: s.clock.Now, Listener: listener})
	s.must(err)
	defer srv.Close()
	defer resume()
	<-reached
	c := sorreltest.Connect(t, listener.Addr().String())
	c.Expect("GET kept", "LOADING")
	c.Expect("WATCH kept h", "OK")
	c.AwaitInfo("loading", 1)
	resume()
	s.must(srv.AwaitLoad())
	c.Expect("MGET kept gone", `"v", .nil`)
	c.Expect("HGET h f", `"v"`)
}

func TestFailedStartLosesNothing(t *testing.T) {
	prepared := newSite(t)
	prepared.start("--appendonly no").do("SET v kept", "SAVE")
	for _, state := range []string{"a snapshot", "a journal"} {
		for step, failed := 0, true; failed; step++ {
			s := prepared.killed()
			struck := s.failOnce(step, func(string) bool { return true })
			if n, err := s.try("--appendfsync no"); err == nil {
				s.fs.SetFault(nil)
				n.Expect("GET v", "kept")
				n.server.Close()
			}
			again := s.on(s.fs.LosePower(nil)).start("")
			if got := again.get("v"); got != "kept" {
				t.Fatalf("from %s, after a failure at step %d: got %s", state, step, got)
			}
			again.server.Close()
			failed = struck()
		}
		prepared = prepared.killed()
		prepared.start("").server.Close()
	}
}

func TestLogCountsTheKeysAfterReplay(t *testing.T) {
	for want, commands := range map[string][]string{
		"keys=3 ": {"MSET a 1 b 2", "SELECT 1", "SET c 3"},
		"keys=2 ": {"SET a 1", "SAVE", "SET b 2"},
		"keys=1 ": {"MSET a 1 b 2", "SAVE", "DEL a"},
	} {
		s := newSite(t)
		s.start("").do(commands...)
		var log bytes.Buffer
		s = s.killed()
		s.log = slog.NewTextHandler(&log, nil)
		s.start("").server.Close()
		if !strings.Contains(log.String(), `"DB loaded from disk" `+want) {
			t.Errorf("after %q the log lacks %q:\n%s", commands, want, &log)
		}
	}
}
