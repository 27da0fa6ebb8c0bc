package persistence_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

const (
	accounts = 20_000
	// Half of the money is in keys, and half in the fields of one large hash.
	openAccounts = `for i = 1, ARGV[1] do redis.call('set', 'account:' .. i, 100) redis.call('hset', 'accounts', i, 100) end`
	sumAccounts  = `local sum = 0
		for i = 1, ARGV[1] do sum = sum + redis.call('get', 'account:' .. i) + redis.call('hget', 'accounts', i) end
		return sum`
)

func TestRedisLoadsSnapshotsTakenDuringTransfers(t *testing.T) {
	testserver.StartRedis(t)
	s := newSite(t)
	n := s.start("")
	_, err := n.Call("EVAL", openAccounts, "0", strconv.Itoa(accounts))
	s.must(err)
	var stop atomic.Bool
	var tellers sync.WaitGroup
	defer tellers.Wait()
	defer stop.Store(true)
	for range 3 {
		c := n.connect()
		tellers.Go(func() {
			for !stop.Load() {
				var batch [][]string
				for range 50 {
					batch = append(batch, []string{"MULTI"}, []string{"DECRBY", fmt.Sprint("account:", 1+rand.IntN(accounts)), "7"},
						[]string{"HINCRBY", "accounts", strconv.Itoa(1 + rand.IntN(accounts)), "7"}, []string{"EXEC"})
				}
				if _, err := c.Pipeline(batch...); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	var snapshots [][]byte
	for range 3 {
		n.do("SAVE")
		snapshots = append(snapshots, s.read("dump.rdb"))
	}
	stop.Store(true)
	for _, snapshot := range snapshots {
		dir := t.TempDir()
		s.must(os.WriteFile(filepath.Join(dir, "dump.rdb"), snapshot, 0o600))
		redis := sorreltest.Connect(t, testserver.StartRedis(t, "--dir", dir).Addr)
		if sum, err := redis.Call("EVAL", sumAccounts, "0", strconv.Itoa(accounts)); err != nil || sum.Text != strconv.Itoa(200*accounts) {
			t.Errorf("the total is %s (%v)", sum, err)
		}
	}
}

func TestServesWhatRedisLeft(t *testing.T) {
	dir := t.TempDir()
	redis := sorreltest.Connect(t, testserver.StartRedis(t, "--dir", dir).Addr)
	redis.Expect("RPUSH list a b", ":2")
	redis.Expect("SAVE", "OK")
	left, err := os.ReadFile(filepath.Join(dir, "dump.rdb"))
	s := newSite(t)
	s.must(err)
	s.write("dump.rdb", left)
	s.start("").Expect("RPUSH list c", ":3")
	s.killed().start("").Expect("LRANGE list 0 -1", `"a", "b", "c"`)
	if string(s.read("dump.rdb")) != string(left) {
		t.Error("Redis's file has changed")
	}
}
