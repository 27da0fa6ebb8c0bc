package persistence_test

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/differential"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the random commands")
	steps = flag.Int("steps", 1000, "random steps per family")
)

// otherSettings must make no difference to what is loaded.
const otherSettings = "--appendonly no --hash-max-listpack-entries 3 --set-max-intset-entries 4 --set-max-listpack-entries 2 " +
	"--zset-max-listpack-entries 5 --list-max-listpack-size 2 --stream-node-max-entries 3"

// TestFilesHoldWhatMemoryHolds runs random commands while time passes, and now and then compares
// the server with others that start from its journal and from its snapshot.
func TestFilesHoldWhatMemoryHolds(t *testing.T) {
	const stepsPerCheck = 100
	catalog, err := differential.Load()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range append(catalog.Families(), "") {
		t.Run(cmp.Or(family, "mixed"), func(t *testing.T) {
			t.Parallel()
			g, err := catalog.Generator(differential.Options{Seed: *seed, Family: family, Mutation: differential.DefaultMutation})
			s, rng := newSite(t), rand.New(rand.NewPCG(*seed, 1))
			s.must(err)
			n := s.start("--save '' --appendonly yes --journal-history-size 0")
			for step := 1; step <= *steps; step++ {
				s.clock.Advance(time.Duration(rng.IntN(150)) * time.Millisecond)
				_, err := n.Pipeline(differential.Soon(g.Next(), s.clock.Now(), rng)...)
				if s.must(err); step%stepsPerCheck != 0 {
					continue
				}
				n.compare(catalog, s.killed().start(otherSettings), "the journal", step)
				n.do("SAVE")
				alone := s.on(vfstest.New(s.dir))
				alone.write("dump.rdb", s.read("dump.rdb"))
				if n.compare(catalog, alone.start(otherSettings), "the snapshot", step); rng.IntN(3) == 0 {
					n.do("BGREWRITEAOF")
					n.settle()
				}
			}
			if family == "keys" && n.Info("expired_keys") == 0 || family == "hashes" && n.Info("expired_subkeys") == 0 {
				t.Error("nothing has expired")
			}
		})
	}
}

func (n *node) compare(catalog *differential.Catalog, other *node, source string, step int) {
	n.t.Helper()
	defer other.server.Close()
	other.do("DEBUG CHECK")
	got, want := other.Ask("DEBUG DIGEST"), n.Ask("DEBUG DIGEST")
	if len(want.Text) == 40 && got.Text == want.Text {
		return
	}
	loaded, err := catalog.Dump(other.Conn)
	n.must(err)
	live, err := catalog.Dump(n.Conn)
	n.must(err)
	for _, key := range loaded.Differences(live) {
		n.t.Errorf("%v:\n got  %.1500s\n want %.1500s", key, loaded[key], live[key])
	}
	n.t.Fatalf("after %d steps, %s has the digest %s, want %s", step, source, got, want)
}
