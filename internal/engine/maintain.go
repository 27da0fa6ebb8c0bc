package engine

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/record"
)

const (
	// MaintenanceInterval is the time between rounds of expiry and compaction.
	MaintenanceInterval = 100 * time.Millisecond
	roundsPerTrim       = 3
	// sweepParts bounds the parts of one value that expire under one hold of its lock.
	sweepParts = 256
	// Compaction starts when the slack has grown by this much, or by this share of the
	// data if that is more, since it was last at its least.
	compactionSlackBytes = 1 << 20
	compactionSlackShare = 32
	// Values that keep changing size make slack as fast as a pass removes it. Until the slack reaches
	// this share of the data, the next pass waits this many times as long as the last one took.
	urgentSlackShare, compactionRestFactor = 6, 20
)

// janitor does the background work that needs shards: it expires keys, compacts slabs
// and gives memory back. It works in short slices and holds one shard at a time.
type janitor struct {
	*Call
	slicer     pace.Slicer
	name       []byte
	spared     bool // the pass over a table has left a key that is due, so another would find it again
	leastSlack int64
	restsUntil int64 // the tick before which only an urgent compaction begins
	sweptAt    time.Time
	agedAt     int64 // Unix milliseconds
}

func (e *Engine) maintain() {
	j := &janitor{Call: &e.newWorker().call, agedAt: e.Clock().UnixMilli()}
	ticker := pace.NewTicker(MaintenanceInterval)
	defer ticker.Stop()
	for round := 1; ; round++ {
		select {
		case <-ticker.C:
		case <-e.memory.urgent:
		case <-e.stop:
			return
		}
		j.slicer = e.gate.Slicer()
		j.sweep()
		j.trimTracking()
		j.evictBacklog()
		j.ageIfDue()
		j.tidyFamilies()
		j.tidy()
		if round%roundsPerTrim == 0 {
			j.trim()
		}
	}
}

func (e *Engine) stopping() bool {
	select {
	case <-e.stop:
		return true
	default:
		return false
	}
}

// PauseSweep stops or resumes the expiry of keys that nobody asks for.
func (e *Engine) PauseSweep(paused bool) { e.sweepPaused.Store(paused) }

// work repeats step on one table, under its shard's lock, until it reports that it is
// done. It passes over a shard that stays busy: there is always another round.
func (j *janitor) work(db, shard int, step func(t *keyspace.Table) (done bool)) {
	e := j.engine
	for done, tries := false, 0; !done && tries < 4 && !e.stopping(); j.slicer.Rest() {
		if !j.tryShard(uint8(shard)) {
			tries++
			e.gate.Yield()
			continue
		}
		j.agreeOnTime()
		j.db, tries = db, 0
		done = step(&e.keyspace.DB(db)[shard])
		j.finish()
	}
}

// attendToUrgent does, in the middle of long work, what cannot wait for its end.
func (j *janitor) attendToUrgent() {
	j.trimIfPressed()
	if time.Since(j.sweptAt) > MaintenanceInterval {
		j.sweep()
		j.evictBacklog()
	}
}

func (j *janitor) sweep() {
	j.sweptAt = time.Now()
	if j.engine.sweepPaused.Load() || j.engine.Refused() != nil {
		return
	}
	if j.engine.IsReplica() {
		j.sweepOwn()
		j.flushStats()
		return
	}
	for db := range j.engine.keyspace.Used() {
		j.readClock()
		for shard := range keyspace.Shards {
			j.work(db, shard, j.sweepStep)
		}
	}
	j.stats.Swept, j.stats.SweptParts = j.stats.Expired, j.stats.ExpiredParts
	j.flushStats()
}

func (j *janitor) sweepStep(t *keyspace.Table) (done bool) {
	if !t.SweepDue(j.now) || j.engine.deletesNothing() {
		return true
	}
	started := cpu.Ticks()
	j.addresses = t.Sweep(j.mem, j.now, j.addresses[:0])
	r := record.Record{Mem: j.mem}
	for _, address := range j.addresses {
		r.Open(address)
		j.name = append(j.name[:0], r.Key()...)
		k := j.find(j.db, j.name, j.engine.keyspace.Hash(j.name))
		if k.expire(sweepParts); k.Exists() {
			k.Schedule(keyspace.Due(&k.Record, k.Type()))
			j.spared = j.spared || j.engine.arriving(k.Hash())
		}
		k.Close()
	}
	held := j.engine.duration(cpu.Ticks() - started)
	j.stats.SweepTime += held
	j.engine.ReportDelay("expire-cycle", held)
	if done = j.spared && !t.Sweeping(); done {
		j.spared = false
	}
	return done
}

func (j *janitor) compactIfSparse() {
	e := j.engine
	stats := e.arena.Stats()
	j.leastSlack = min(j.leastSlack, stats.Slack)
	worthwhile := stats.Used / compactionSlackShare
	if rules := e.pressed(); rules != nil {
		worthwhile = rules.share(wasteStepShare)
	} else if cpu.Ticks() < j.restsUntil {
		worthwhile = stats.Used / urgentSlackShare
	}
	if stats.Slack-j.leastSlack < max(compactionSlackBytes, worthwhile) || e.PendingFrees() > 0 {
		return
	}
	v, interrupted, started := arena.Compacting(j.mem, j.slicer.Tired), false, cpu.Ticks()
	for db := range e.keyspace.Used() {
		for shard := range keyspace.Shards {
			var walk keyspace.Walk
			j.work(db, shard, func(t *keyspace.Table) bool {
				// A snapshot finds blocks where they were at its mark.
				interrupted = interrupted || e.snapshot != nil
				return interrupted || e.beingRead(uint8(shard)) || walk.Step(j.mem, t, v)
			})
			if interrupted {
				return
			}
			j.attendToUrgent()
		}
	}
	j.restsUntil = cpu.Ticks() + compactionRestFactor*(cpu.Ticks()-started)
	// Slack that arose during the pass, or that the pass shrank, is worth another.
	if after := e.arena.Stats(); after.Slack > stats.Slack*3/4 && after.Used > stats.Used-stats.Used/compactionSlackShare {
		j.leastSlack = min(after.Slack, stats.Slack)
	}
}

func (j *janitor) trim() {
	a := j.engine.arena
	for left := a.Unneeded(); left > 0 && !j.engine.stopping(); j.slicer.Rest() {
		n := a.Trim()
		if left -= n; n == 0 {
			return
		}
	}
}

// Purge gives all free pages back to the system.
func (e *Engine) Purge() {
	for left := e.arena.Stats().Idle; left > 0; {
		n := e.arena.Trim()
		if left -= n; n == 0 {
			return
		}
	}
}
