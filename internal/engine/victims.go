package engine

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/eviction"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Victims are the worst of a sample that spans several shards and all databases. Shards take
// turns, and each table gives the same share of its keys, so a key is as likely to be seen
// in a small shard or database as in a large one.

const (
	// shardSample is how many keys a shard of typical size gives.
	shardSample = 64
	// tableSample bounds the records of one table that are read in search of candidates.
	tableSample = 512
	// victimLifeMs is how long victims that were not needed at once stay chosen.
	victimLifeMs = 100
	// maxFruitless searches in a row that lead to no eviction show that there is none to make.
	maxFruitless = 64
	// shardStride is odd, so that it reaches every shard, and mixes large ones with small.
	shardStride = 159
)

type candidate struct {
	keyspace.Sighting
	db     int
	access uint32
	shard  uint8
}

// victims is one worker's search for keys to evict.
type victims struct {
	rules     *memoryRules
	chosenAt  int64
	chosen    []int // indexes of seen; the last goes first
	ranked    bool  // the sample spans all shards, and the worst of it goes first
	seen      []candidate
	ballot    eviction.Ballot
	sighted   []keyspace.Sighting
	typical   float64 // how many keys a shard has that the policy may evict
	sample    int     // how many keys are looked at for each victim
	name      []byte
	fruitless int   // searches since the last eviction
	shard     uint8 // the last that was sampled
}

// chooseVictims reports false if there is no key that the policy may evict. Otherwise it
// nearly always finds some.
func (c *Call) chooseVictims(rules *memoryRules) bool {
	v := &c.victims
	if v.rules != rules {
		v.typical, v.sample, v.shard = 0, rules.Sample, uint8(c.rng.Uint32())
	}
	v.rules, v.chosenAt, v.chosen, v.seen = rules, c.now, v.chosen[:0], v.seen[:0]
	seats := min(eviction.MaxVictims, eviction.MaxCandidates/2/rules.Sample)
	v.ballot.Open(seats, c.rng.Uint64())
	var eligible int64
	if rules.Order != eviction.Never {
		eligible = c.sampleShards(rules, max(seats*v.sample, 2*shardSample))
	}
	if v.fruitless++; eligible == 0 || v.fruitless > maxFruitless {
		v.fruitless = 0
		if barren := &c.engine.memory.barren; !barren.Load() {
			barren.Store(true)
		}
		return false
	}
	v.chosen = v.ballot.Close(max(len(v.seen)/v.sample, 1), v.chosen)
	// Where the worst are plenty, a smaller sample finds as many of them.
	if v.ballot.Tied() {
		v.sample = max(v.sample-1, rules.LeastSample)
	} else {
		v.sample = min(v.sample+rules.LeastSample, rules.Sample)
	}
	if !v.ranked {
		slices.Sort(v.chosen) // by shard; among so many keys their order is of no account
	}
	return true
}

// sampleShards enters candidates until it has enough, and returns how many keys the policy may
// evict in the shards that it has seen. It waits for busy shards only if the others hold too
// few: then each may have the one key that should go.
func (c *Call) sampleShards(rules *memoryRules, enough int) (eligible int64) {
	v := &c.victims
	var busy [keyspace.Shards]uint8
	passed, visits := busy[:0], 0
	for ; visits < keyspace.Shards && len(v.seen) < enough; visits++ {
		if v.shard += shardStride; c.tryShard(v.shard) {
			eligible += c.sampleShard(rules, v.shard)
			c.unlock()
		} else {
			passed = append(passed, v.shard)
		}
	}
	v.ranked = visits == keyspace.Shards
	for _, shard := range passed {
		if len(v.seen) < enough && c.awaitShard(shard) {
			eligible += c.sampleShard(rules, shard)
			c.unlock()
		}
	}
	return eligible
}

// awaitShard takes a shard, unless the call is a client's and its wait is cut short.
func (c *Call) awaitShard(shard uint8) bool {
	var cancel <-chan struct{}
	if c.session != nil {
		cancel = c.session.killed
	}
	return c.lock([]uint64{keyspace.FirstHash(int(shard))}, false, cancel) == nil
}

func evictable(t *keyspace.Table, rules *memoryRules) int64 {
	if rules.Volatile {
		return t.Volatile
	}
	return t.Keys
}

// sampleShard enters candidates from the shard that is held, and returns how many of its
// keys the policy may evict.
func (c *Call) sampleShard(rules *memoryRules, shard uint8) (eligible int64) {
	v, all := &c.victims, c.engine.keyspace
	for _, db := range all.Used() {
		eligible += evictable(&db[shard], rules)
	}
	v.typical = max(v.typical+(float64(eligible)-v.typical)/16, float64(eligible)/4)
	for index, db := range all.Used() {
		t := &db[shard]
		n := evictable(t, rules)
		if n == 0 {
			continue
		}
		// A table whose share is less than a bucket gives a whole one that much less often.
		share := shardSample * float64(n) / v.typical
		if least := float64(min(n, keyspace.BucketKeys)); share >= least || c.rng.Float64()*least < share {
			// Keys without a deadline share buckets with those that are wanted.
			c.sampleTable(rules, index, shard, t, int(min(share*min(float64(t.Keys)/float64(n), keyspace.BucketKeys)+1, tableSample)))
		}
	}
	return eligible
}

func (c *Call) sampleTable(rules *memoryRules, db int, shard uint8, t *keyspace.Table, want int) {
	v, r := &c.victims, record.Record{Mem: c.mem}
	now := max(c.now, c.engine.shards[shard].now)
	v.sighted = t.Sample(c.mem, want, rules.Volatile, v.sighted[:0])
	for _, seen := range v.sighted[:min(len(v.sighted), eviction.MaxCandidates-len(v.seen))] {
		access, deadline := r.Glance(seen.Address)
		if deadline != 0 || !rules.Volatile {
			v.seen = append(v.seen, candidate{seen, db, access, shard})
			v.ballot.Add(rules.Score(access, deadline, now))
		}
	}
}

// findSighted opens the key of a record in a shard that is held, or returns nil if the
// record is no longer where it was seen.
func (c *Call) findSighted(db int, shard uint8, seen keyspace.Sighting) *Key {
	if !c.engine.keyspace.DB(db)[shard].Holds(c.mem, seen) {
		return nil
	}
	r := record.Record{Mem: c.mem}
	r.Open(seen.Address)
	name := append(c.victims.name[:0], r.Key()...)
	if cap(name) <= flushBytes {
		c.victims.name = name
	}
	return c.find(db, name, c.engine.keyspace.Hash(name))
}
