package test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/codec"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/preserve"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/differential"
)

// interruptedView lets something happen before each read of a block.
type interruptedView struct {
	arena.View
	meanwhile func()
}

func (v interruptedView) Block(r arena.Ref) []byte {
	v.meanwhile()
	return v.View.Block(r)
}

// beginSnapshot marks the present instant.
func beginSnapshot(t testing.TB, e *engine.Engine) *engine.Snapshot {
	snapshot, err := e.BeginSnapshot(func() (preserve.File, error) { return os.CreateTemp(t.TempDir(), "") }, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

// imageOf takes a snapshot and digests each key. It calls meanwhile before each key and
// each block that it reads.
func imageOf(t *testing.T, e *engine.Engine, meanwhile func()) map[string]codec.Digest {
	snapshot := beginSnapshot(t, e)
	image, slicer := map[string]codec.Digest{}, e.Gate().Slicer()
	meanwhile()
	err := snapshot.Each(&slicer, func(db int, r *record.Record, typ *record.Type) error {
		meanwhile()
		name, view := fmt.Sprintf("%d/%s/%d", db, r.Key(), r.Deadline()), r.Mem.View
		r.Mem.View = interruptedView{view, meanwhile}
		digest := codec.DigestOf(r)
		r.Mem.View = view
		if _, twice := image[name]; twice {
			t.Errorf("%s is in the snapshot twice", name)
		}
		image[name] = digest
		if typ.Check != nil {
			return typ.Check(r)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return image
}

// TestSnapshotIsOneInstant compares a snapshot that is read in peace with one of the same
// instant that is read while random commands of every family run.
func TestSnapshotIsOneInstant(t *testing.T) {
	catalog, err := differential.Load()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range append(catalog.Families(), "") {
		generator, err := catalog.Generator(differential.Options{Seed: *seed, Family: family})
		if err != nil {
			t.Fatal(err)
		}
		now := time.Now()
		e := newEngine(t, engine.Options{Clock: func() time.Time { return now }})
		e.PauseSweep(true)
		s := e.NewSession(directConn{})
		step := func() {
			for _, command := range generator.Next() {
				feed(e, s, client.Encode(command.Args), func([]byte) {})
			}
		}
		for round := range 8 {
			for range 100 {
				step()
			}
			quiet, busy := imageOf(t, e, func() {}), imageOf(t, e, step)
			if !maps.Equal(quiet, busy) {
				t.Fatalf("family %q, round %d:\nquiet %v\nbusy %v", family, round, quiet, busy)
			}
		}
		feed(e, s, []byte("FLUSHALL SYNC\r\n"), func(reply []byte) {
			if used := e.Memory().Used; !strings.HasPrefix(string(reply), "+OK") || used != 0 {
				t.Errorf("family %q: FLUSHALL gives %q and leaves %d bytes", family, reply, used)
			}
		})
		s.Close()
	}
}
