package tracking

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/pubsub"
)

type cache struct {
	box    pubsub.Mailbox
	client *Client
	keys   map[string]bool
}

func (*cache) Mail()       {}
func (*cache) Backlog(int) {}

func (c *cache) restart(t *Table, opts Options) {
	if c.client != nil {
		c.client.Leave()
	}
	c.client, c.keys = t.Join(), map[string]bool{}
	c.client.Configure(opts, &c.box, &c.box)
}

// heed drops what the mail invalidates, and returns a key that was not cached, if any.
func (c *cache) heed() (needless string) {
	for line := range strings.SplitSeq(string(c.box.Collect(nil)), "\r\n") {
		if line == "_" {
			clear(c.keys)
		} else if strings.HasPrefix(line, "key") {
			if !c.keys[line] {
				needless = line
			}
			delete(c.keys, line)
		}
	}
	return needless
}

// check reports whether the table's totals are right.
func (t *Table) check() error {
	var keys, items int64
	for i := range t.shards {
		s := &t.shards[i]
		if keys += s.size.Load(); int(s.size.Load()) != len(s.readers) {
			return fmt.Errorf("shard %d is miscounted", i)
		}
		for _, r := range s.readers {
			items += int64(r.len())
		}
	}
	if stats := t.Stats(); stats.Keys != keys || stats.Items != items {
		return fmt.Errorf("%+v, but there are %d keys and %d items", stats, keys, items)
	}
	return nil
}

func TestCachesLoseExactlyWhatChanges(t *testing.T) {
	rng, table, log, spare := rand.New(rand.NewPCG(3, 4)), new(Table), new(Log), new(pubsub.Stationery)
	caches := make([]cache, 3*fewReaders)
	for i := range caches {
		caches[i].box.Open(&caches[i], spare)
		caches[i].box.SetRESP3(true)
		caches[i].restart(table, Options{NoLoop: i%2 == 0})
	}
	for step := range 20000 {
		n, c := rng.IntN(12), &caches[rng.IntN(len(caches))]
		key, shard, gone := fmt.Sprint("key", n), uint8(n%3), false
		switch action := rng.IntN(200); {
		case action < 180:
			log.Read(shard, []byte(key), c.client)
			c.keys[key] = true
		case action < 188:
			if log.Changed(shard, []byte(key), c.client); c.client.noLoop() {
				delete(c.keys, key)
			}
			gone = true
		case action < 190:
			log.Changed(shard, []byte(key), nil)
			log.Reset()
		case action < 192:
			log.Evict(shard, 100)
			gone = true
		case action < 193:
			log.Flushed()
			gone = true
		default:
			c.restart(table, c.client.State().Options)
		}
		log.Apply(table)
		for i := range caches {
			if needless := caches[i].heed(); needless != "" || gone && caches[i].keys[key] {
				t.Fatalf("step %d: cache %d keeps %s, or was needlessly told of %q", step, i, key, needless)
			}
		}
		if err := table.check(); err != nil {
			t.Fatalf("step %d: %v", step, err)
		}
	}
}

func TestAKeyThatNeverChangesForgetsThoseWhoLeft(t *testing.T) {
	table, log, caches := new(Table), new(Log), make([]cache, 50)
	for i := range 10000 {
		c := &caches[i%len(caches)]
		c.restart(table, Options{})
		log.Read(0, []byte("key"), c.client)
		log.Apply(table)
	}
	if items := table.Stats().Items; items > int64(3*len(caches)) {
		t.Errorf("%d readers are remembered for %d clients", items, len(caches))
	}
}
