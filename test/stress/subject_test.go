package stress

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

const (
	subjectSettings = "--appendonly yes --maxmemory 32mb --proto-max-bulk-len 1mb --script-memory-limit 32mb --notify-keyspace-events KEA " +
		"--hash-max-listpack-entries 8 --set-max-listpack-entries 8 --zset-max-listpack-entries 8 --list-max-listpack-size 4 --stream-node-max-entries 4"
	// crowdedBytes of data make digests slow.
	crowdedBytes = 1 << 20
)

// subject is a server that gets random commands. They come on a connection of their own.
type subject struct {
	*node
	inventor
	rows      []*engine.Command
	clustered bool
	clock     sorreltest.Clock
	dir       string
	fs        *vfstest.FS
	conn      *client.Conn
	connID    string
	repairs   [][]string // bring back what the fixture has lost
	baseBytes int64
	last      string // the digest after the last step
	history   []string
}

func newSubject(t *testing.T, rng *rand.Rand, clustered bool) *subject {
	s := &subject{dir: t.TempDir(), clustered: clustered}
	s.fs = vfstest.New(s.dir)
	if s.node = s.start(t, s.fs, map[bool]string{true: " --cluster-enabled yes"}[clustered]); clustered {
		s.claimSlots()
	}
	_, targetPort, _ := net.SplitHostPort(sorreltest.Start(t).Addr)
	s.inventor = inventor{rng: rng, values: values(), rewrites: rewrites(), phrases: phrases(targetPort)}
	for _, parent := range s.server.Commands() {
		for _, cmd := range append([]*engine.Command{parent}, parent.Children()...) {
			if cmd.Run != nil && !leftOut(cmd.FullName()) {
				s.rows = append(s.rows, cmd)
			}
		}
	}
	slices.SortFunc(s.rows, func(a, b *engine.Command) int { return strings.Compare(a.FullName(), b.FullName()) })
	s.do(append(indexes(), fixture()...)...)
	s.learnFixture()
	s.baseBytes, s.last = s.Info("used_memory"), s.digest()
	s.reconnect()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the last commands:\n%s", strings.Join(s.history[max(len(s.history)-*shown, 0):], "\n"))
		}
	})
	return s
}

func (s *subject) start(t *testing.T, fs *vfstest.FS, settings string) *node {
	return launch(t, server.Options{
		FS: fs, Clock: s.clock.Now, JournalSizes: persistence.Sizes{SegmentBytes: 256 << 10, MarginBytes: 8 << 10},
		Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
	}, s.dir, subjectSettings+settings)
}

func (s *subject) row(name string) *engine.Command {
	return s.rows[slices.IndexFunc(s.rows, func(cmd *engine.Command) bool { return cmd.FullName() == name })]
}

// learnFixture adds the keys and their serialized forms to the vocabulary.
func (s *subject) learnFixture() {
	keys := fixtureKeys()
	s.repairs = indexes()
	for _, family := range slices.Sorted(maps.Keys(keys)) {
		s.keys, s.values[family+" key"] = append(s.keys, keys[family]...), keys[family]
		for _, key := range keys[family] {
			if payload := s.do(words("DUMP", key)); !payload.Nil {
				s.repairs = append(s.repairs, words("RESTORE", key, "0", payload.Text))
				s.values[family+" payload"] = append(s.values[family+" payload"], payload.Text)
				s.values["serialized-value"] = append(s.values["serialized-value"], payload.Text)
			}
		}
	}
	s.values["scripting serialized-value"] = []string{s.do(words("FUNCTION DUMP")).Text}
	s.values["sha1"] = []string{s.do(words("SCRIPT LOAD", "return ARGV")).Text}
	for _, family := range []string{"bf", "cf"} {
		head := s.do(words(family+".SCANDUMP", keys[family][0], "0")).Strings()
		s.values[family+" data"] = []string{head[1], s.do(words(family+".SCANDUMP", keys[family][0], head[0])).Strings()[1]}
	}
	if s.clustered {
		s.values["node-id"] = []string{s.do(words("CLUSTER MYID")).Text, strings.Repeat("a", 40)}
	}
}

// claimSlots makes a node serve all slots, whichever it has given up.
func (s *subject) claimSlots() {
	sorreltest.Await(s.t, "the cluster to be up", func() bool {
		from := int64(0)
		for _, served := range s.do(words("CLUSTER SLOTS")).Elems {
			first, _ := served.Elems[0].Int()
			s.Ask(fmt.Sprint("CLUSTER ADDSLOTSRANGE ", from, first-1)) // refused if there is no gap
			last, _ := served.Elems[1].Int()
			from = last + 1
		}
		s.Ask(fmt.Sprint("CLUSTER ADDSLOTSRANGE ", from, 16383))
		return !s.Ask("EXISTS {t}").IsError()
	})
}

// repair moves the clock on, removes what has grown large, and brings back missing keys and indexes.
func (s *subject) repair() {
	s.clock.Advance(300 * time.Millisecond)
	if s.Info("used_memory") > s.baseBytes+crowdedBytes {
		for _, key := range s.do(words("KEYS *")).Strings() {
			if size, _ := s.do(words("MEMORY USAGE", key)).Int(); size > crowdedBytes/16 {
				s.do(words("DEL", key))
			}
		}
	}
	if _, err := s.Pipeline(s.repairs...); err != nil { // Most are refused, as what they make exists.
		s.t.Fatal(err)
	}
	s.last = s.digest()
}

// compareWithFiles starts one server from the journal and one from a snapshot.
func (s *subject) compareWithFiles() {
	s.check()
	s.settle()
	s.compareWith(s.fs.Kill(), "", "the journal")
	s.do(words("SAVE"))
	alone, path := vfstest.New(s.dir), filepath.Join(s.dir, "dump.rdb")
	from, errFrom := s.fs.Open(path, os.O_RDONLY)
	to, errTo := alone.Open(path, os.O_WRONLY|os.O_CREATE)
	err := errors.Join(errFrom, errTo)
	if err == nil {
		_, err = io.Copy(io.NewOffsetWriter(to, 0), io.NewSectionReader(from, 0, maxDataBytes))
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.compareWith(alone, " --appendonly no", "the snapshot")
}

func (s *subject) compareWith(fs *vfstest.FS, settings, source string) {
	other := s.start(s.t, fs, settings)
	defer other.stop()
	other.check()
	if got, want := other.digest(), s.digest(); got != want {
		for _, key := range append(s.do(words("KEYS *")).Strings(), other.do(words("KEYS *")).Strings()...) {
			if value := words("DEBUG DIGEST-VALUE", key); s.do(value).String() != other.do(value).String() {
				s.t.Errorf("%s has another value for %q", source, key)
			}
		}
		s.t.Fatalf("%s has the digest %s, want %s", source, got, want)
	}
	if got, want := other.Ask("FT._LIST").Strings(), s.Ask("FT._LIST").Strings(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.t.Fatalf("%s has the indexes %q, want %q", source, got, want)
	}
}
