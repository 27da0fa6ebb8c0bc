package persistence_test

import (
	crand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// life takes a server through all that changes its files. Each write is a transaction that adds
// one to two counters.
type life struct {
	*node
	policy     string
	journalOff bool
	count      int64
	// What a kill, and a power loss, have been promised to spare.
	written, synced atomic.Int64
}

func (l *life) write() {
	for range 2 {
		l.eventually("SET probe 1", "OK")
		l.Post("MULTI", "INCR a", "INCR b", "EXEC")
		if replies := [...]bool{l.Next().IsError(), l.Next().IsError(), l.Next().IsError(), l.Next().IsError()}; replies[3] {
			continue
		}
		if l.count++; !l.journalOff {
			if l.written.Store(l.count); l.policy == "always" {
				l.synced.Store(l.count)
			}
		}
	}
}

func (l *life) promise() {
	l.written.Store(l.count)
	l.synced.Store(l.count)
}

func (l *life) save() {
	if !l.Ask("SAVE").IsError() {
		l.promise()
	}
}

func (l *life) live() {
	l.write()
	l.save()
	l.write()
	l.Ask("BGREWRITEAOF")
	l.write()
	l.eventually("INFO persistence", "aof_rewrite_in_progress:0")
	if l.write(); l.policy != "no" {
		l.eventually("WAITAOF 1 0 100", `\[:1,`)
		l.promise()
	}
	l.do("CONFIG SET appendonly no")
	l.journalOff = true
	l.write()
	l.save()
	l.do("CONFIG SET appendonly yes")
	l.write()
	l.eventually("INFO persistence", "aof_current_size")
	l.journalOff = false
	l.write()
}

// whileTimePasses moves the clock during some work. One failed sync can both spoil the journal and
// end a compaction, and a write that is under way then waits for the next attempt.
func (l *life) whileTimePasses(work func()) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Second):
				l.clock.Advance(time.Second)
			}
		}
	}()
	work()
}

// check starts on what a crash has left, and expects whole transactions, and at least some.
func (s site) check(crash string, least int64) {
	s.t.Helper()
	n, err := s.try("")
	if err != nil {
		s.t.Fatalf("%s: %v", crash, err)
	}
	defer n.server.Close()
	defer n.Close()
	a, b := n.get("a"), n.get("b")
	if count, _ := strconv.ParseInt(a, 10, 64); a != b || count < least {
		s.t.Fatalf("%s: the counters are %s and %s, want at least %d", crash, a, b, least)
	}
}

func changesDisk(op string) bool {
	return !slices.Contains([]string{"ReadAt", "Size", "Stat", "List", "Close"}, op)
}

// A kill loses nothing that was acknowledged. A power loss spares it all under always, and
// otherwise all before a WAITAOF or SAVE.
func TestCrashAtEveryStep(t *testing.T) {
	for _, policy := range []string{"always", "everysec", "no"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			type remains struct {
				crash string
				fs    *vfstest.FS
				least int64
			}
			var mu sync.Mutex
			var all []remains
			s, l, rng := newSite(t), &life{policy: policy}, rand.New(rand.NewPCG(1, 2))
			crash := func(op, name string) error {
				mu.Lock()
				defer mu.Unlock()
				if changesDisk(op) {
					written, synced, at := l.written.Load(), l.synced.Load(), fmt.Sprintf(" before %s %s", op, name)
					all = append(all, remains{"killed" + at, s.fs.Kill(), written},
						remains{"power lost" + at, s.fs.LosePower(nil), synced}, remains{"some writes lost" + at, s.fs.LosePower(rng), synced})
				}
				return nil
			}
			s.fs.SetFault(crash)
			l.node = s.start("--journal-history-size 0 --appendfsync " + policy)
			l.live()
			l.server.Close()
			l.promise()
			_ = crash("the end", "")
			for _, r := range all {
				s.on(r.fs).check(r.crash, r.least)
			}
		})
	}
}

// Whichever call fails, the server goes on by itself and keeps its promises.
func TestFailureAtEveryStep(t *testing.T) {
	const lanes = 8 // most of the time goes on waiting for retries
	var running sync.WaitGroup
	for lane := range lanes {
		running.Go(func() {
			t.Run(strconv.Itoa(lane), func(t *testing.T) {
				for step, more := lane, true; more; step += lanes {
					s, policy := newSite(t), []string{"always", "everysec"}[step/lanes%2]
					l := &life{node: s.start("--appendfsync " + policy), policy: policy}
					struck := s.failOnce(step, changesDisk)
					l.whileTimePasses(l.live)
					what := fmt.Sprintf("under %s, with a failure at step %d", policy, step)
					s.killed().check("killed "+what, l.written.Load())
					s.on(s.fs.LosePower(nil)).check("power lost "+what, l.synced.Load())
					more = struck()
					l.server.Close()
				}
			})
		})
	}
	running.Wait()
}

func TestSwitchingOffAFailedJournalAnswersThoseWhoWait(t *testing.T) {
	for _, op := range []string{"WriteAt", "Sync"} {
		s := newSite(t)
		n := s.start("--appendfsync always")
		writer := n.connect()
		s.fs.SetFault(faultAt(op, `\.log`, func() error { return syscall.EIO }))
		writer.Post("SET a 1")
		n.eventually("INFO persistence", "aof_last_write_status:err")
		n.do("CONFIG SET appendonly no")
		writer.Hear("OK")
	}
}

func TestEverysecSyncsByItself(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	n := s.start("")
	n.do("MSET a 1 b 1")
	n.AwaitInfo("journal_unsynced_bytes", 0)
	s.on(s.fs.LosePower(nil)).check("power lost", 1)
}

func TestFailedSyncIsNotTriedAgain(t *testing.T) {
	s := newSite(t)
	n := s.start("--appendfsync always")
	n.do("MSET a 1 b 1")
	spoilt := s.files(`\.log`)[0]
	var syncs atomic.Int64
	reached, resumed := make(chan struct{}), make(chan struct{})
	s.fs.SetFault(func(op, name string) error {
		if op == "Sync" && name == s.path(spoilt) {
			syncs.Add(1)
			return syscall.EIO
		} else if op == "Rename" && strings.Contains(name, "dump.rdb.sorrel-tmp") {
			close(reached)
			<-resumed
		}
		return nil
	})
	writer, reader := n.connect(), n.connect()
	writer.Post("MSET a 2 b 2")
	<-reached
	reader.Post("GET a")
	quiet, refusal, status := writer.Quiet(20*time.Millisecond) && reader.Quiet(time.Millisecond), n.Ask("SET c 1"), n.Ask("INFO")
	close(resumed)
	if !quiet || !strings.HasPrefix(refusal.Text, "MISCONF") || !strings.Contains(status.Text, "aof_last_write_status:err") {
		t.Errorf("before the new base was safe: quiet is %v, and a write got %s", quiet, refusal)
	}
	writer.Hear("OK")
	reader.Hear("2")
	s.on(s.fs.LosePower(nil)).check("power lost", 2)
	if n.eventually("SET c 1", "OK"); syncs.Load() != 1 || slices.Contains(s.files(""), spoilt) {
		t.Errorf("the segment was synced %d times, and the files are %v", syncs.Load(), s.files(""))
	}
}

// A failed sync also ends the compaction that is under way, so the write that waits for a new
// journal is released by the next attempt.
func TestWriteOutlastsFailedCompaction(t *testing.T) {
	s := newSite(t)
	n := s.start("--appendfsync always")
	var armed, drafting atomic.Bool
	reached, failed := make(chan struct{}), make(chan struct{})
	s.fs.SetFault(func(op, name string) error {
		isLog := strings.HasSuffix(name, ".log")
		if op == "Sync" && isLog && armed.CompareAndSwap(true, false) {
			close(failed)
			return syscall.EIO
		} else if op == "Sync" && strings.Contains(name, "dump.rdb.sorrel-tmp") && drafting.CompareAndSwap(false, true) {
			close(reached)
			<-failed
			return syscall.EIO
		}
		return nil
	})
	writer := n.connect()
	n.do("SET a 1", "BGREWRITEAOF")
	<-reached
	armed.Store(true)
	writer.Post("MSET a 2 b 2")
	sorreltest.Await(t, "the compaction to fail", func() bool {
		return strings.Contains(n.Ask("INFO persistence").Text, "aof_last_bgrewrite_status:err")
	})
	if !writer.Quiet(200 * time.Millisecond) {
		t.Fatal("the write was answered before the next attempt")
	}
	n.eventually("SET c 1", "OK")
	writer.Hear("OK")
	s.on(s.fs.LosePower(nil)).check("power lost", 2)
}

func TestNothingLeavesBeforeItsWriteIsInTheFile(t *testing.T) {
	for policy, op := range map[string]string{"everysec": "WriteAt", "always": "Sync"} {
		s := newSite(t)
		n := s.start("--notify-keyspace-events KA --appendfsync " + policy)
		popper, listener, reader := n.connect(), n.connect(), n.connect()
		listener.Expect("PSUBSCRIBE *", "psubscribe")
		popper.Post("BLPOP jobs 0")
		n.AwaitInfo("blocked_clients", 1)
		reached, resume := s.stall(op, `\.log$`)
		n.Post("RPUSH jobs first second")
		<-reached
		reader.Post("LLEN jobs")
		if !n.Quiet(30*time.Millisecond) || !popper.Quiet(time.Millisecond) || !listener.Quiet(time.Millisecond) || !reader.Quiet(time.Millisecond) {
			t.Errorf("under %s, someone heard of the write early", policy)
		}
		resume()
		n.Hear(":2")
		popper.Hear("first")
		listener.Hear("rpush")
		reader.Hear(":1")
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	s, padding := newSite(t), strings.Repeat("x", 500)
	n := s.start("--auto-aof-rewrite-percentage 0")
	n.do("SET padding "+strings.Repeat(padding, 20), "DEL padding", "BGREWRITEAOF")
	if n.settle(); n.Info("journal_history_bytes") < 10_000 {
		t.Fatal("there is no history")
	}
	s.fs.SetCapacity(s.fs.Used() + 10_000)
	var count int64
	for ; !n.Ask(fmt.Sprintf("MSET a %d b %[1]d padding %s", count+1, padding)).IsError(); count++ {
		if count > 1000 {
			t.Fatal("the disk does not fill")
		}
	}
	n.Expect("INCR a", "MISCONF.*no space")
	n.Expect("EVAL return(redis.call('incr','a')) 0", "MISCONF")
	n.Expect("GET a", fmt.Sprintf(`"%d"`, count))
	n.AwaitInfo("journal_history_bytes", 0)
	s.killed().check("killed on a full disk", count)
	s.fs.SetCapacity(0)
	n.eventually("MSET a 5000 b 5000", "OK")
	s.killed().check("killed after that", 5000)
}

func TestSnapshotGivesItsRoomToTheJournal(t *testing.T) {
	s := newSite(t)
	n := s.start("--stop-writes-on-bgsave-error no")
	for i := range 100 {
		n.do(fmt.Sprintf("SET %d %s", i, crand.Text()+crand.Text()+crand.Text()+crand.Text()))
	}
	reached, resume := s.stall("Sync", `\.sorrel-tmp`)
	n.do("BGSAVE")
	<-reached
	s.fs.SetCapacity(s.fs.Used())
	for range 40 {
		n.do("MULTI", "INCR a", "INCR b", "EXEC")
	}
	resume()
	n.settle()
	n.Expect("INFO persistence", "rdb_last_bgsave_status:err")
	if left := s.files(`tmp|^dump.rdb$`); left != nil {
		t.Errorf("it has left %v", left)
	}
	s.killed().check("killed", 40)
}
