package test

import (
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/preserve"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/test/client"
)

// snapshotDigests returns a checksum of the stored bytes of each key of a snapshot, during
// which it calls meanwhile.
func snapshotDigests(t *testing.T, e *engine.Engine, meanwhile func()) map[string]uint32 {
	s, err := e.BeginSnapshot(func() (preserve.File, error) { return os.CreateTemp(t.TempDir(), "") }, func() {})
	if err != nil {
		t.Fatal(err)
	}
	meanwhile()
	digests, slicer := map[string]uint32{}, e.Gate().Slicer()
	err = s.Each(&slicer, func(db int, r *record.Record, typ *record.Type) error {
		name, sum := fmt.Sprint(db, ":", string(r.Key())), crc32.ChecksumIEEE(r.Value())
		if _, seen := digests[name]; seen {
			return fmt.Errorf("%s comes twice", name)
		}
		if typ.Walk != nil {
			typ.Walk(r.Mem, r.Value(), 0, arena.Visiting(func(ref arena.Ref) { sum = crc32.Update(sum, crc32.IEEETable, r.Mem.Read(ref)) }))
		}
		digests[name] = sum
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return digests
}

func TestSnapshotDuringRollback(t *testing.T) {
	const write = `--!sorrel rollback
		for i = 1, 2000 do
			local v = ARGV[1] .. i
			redis.call('set', 'k' .. i % 300, v) redis.call('append', 'long', v) redis.call('hset', 'h', i, v)
			redis.call('rpush', 'l', v) redis.call('zadd', 'z', i, v)
		end
		redis.call('rename', 'l', 'moved') redis.call('lset', 'moved', 0, ARGV[1]) redis.call('rename', 'moved', 'l')
		`
	e := newEngine(t, engine.Options{})
	session := e.NewSession(directConn{})
	defer session.Close()
	eval := func(ending, value, want string) {
		t.Helper()
		var got string
		feed(e, session, client.Encode([]string{"EVAL", write + ending, "0", value}), func(output []byte) { got += string(output) })
		if !strings.HasPrefix(got, want) {
			t.Fatalf("got %q, want %s", got, want)
		}
	}
	eval("return 1", "first", ":1")
	for i, ending := range []string{"", "redis.call('del', 'h', 'l', 'long')", "redis.call('flushall')", "redis.call('swapdb', 0, 1)"} {
		for _, commits := range []bool{false, true} {
			want := snapshotDigests(t, e, func() {})
			got := snapshotDigests(t, e, func() {
				if eval(ending+" error('undo', 0)", "undone", "-ERR undo"); commits {
					eval("return 1", strconv.Itoa(i), ":1")
				}
			})
			if len(want) != 304 || !maps.Equal(got, want) {
				t.Fatalf("after %q, committing %v: the snapshot has %d keys, or other bytes than the %d before", ending, commits, len(got), len(want))
			}
		}
	}
}
