package engine

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A command that finds the memory above its limit evicts before it takes its own locks,
// holding one shard at a time. It goes on until the limit is met or its patience ends; then
// the janitor takes over, and meanwhile each write makes room only for itself. Several may
// evict at once, so each looks again before every key at whether the memory is still needed.

// ErrOOM refuses a command that may need memory when there is none to be had.
const ErrOOM = resp.Error("OOM command not allowed when used memory > 'maxmemory'.")

// evictionPatience converts maxmemory-eviction-tenacity to ticks.
func evictionPatience(tenacity int, ticksPerMs int64) int64 {
	if tenacity == 100 {
		return math.MaxInt64
	}
	ms := 0.05 * float64(min(tenacity, 10)) * math.Pow(1.15, float64(max(tenacity-10, 0)))
	return int64(ms * float64(ticksPerMs))
}

// mayEvict reports whether the server is in a state to delete keys of its own accord.
func (e *Engine) mayEvict() bool {
	return e.Paused() == NoPause && e.Refused() == nil && !e.IsReplica()
}

// admitMemory makes room before a client's request, and refuses it if it may need more
// and there is none. The call holds no locks.
func (c *Call) admitMemory(rules *memoryRules, r *request) error {
	if c.engine.excess(rules) <= 0 || c.replaying() && !c.session.imports || !c.engine.mayEvict() {
		return nil
	}
	flags, size := r.cmd.Flags, int64(0)
	for _, arg := range r.args {
		size += int64(len(arg))
	}
	if tx := c.runBy(r); tx != nil {
		for i := range tx.requests {
			flags |= tx.requests[i].cmd.Flags
		}
		size = tx.size
	}
	// A script is not known to grow the data until it runs.
	c.short = !c.makeRoom(rules, flags&(DenyOOM|MayReplicate) != 0, size)
	if !c.short && flags&DenyOOM != 0 {
		c.heedWaste(rules, size)
	}
	if c.session.attention.Load() {
		c.MailFirst() // the client hears of an eviction before it sees the result
	}
	if c.readTicks(); c.short && flags&DenyOOM != 0 {
		return ErrOOM
	}
	return nil
}

// makeRoom evicts for a request of a size, and reports false if memory is short for good.
func (c *Call) makeRoom(rules *memoryRules, grows bool, size int64) bool {
	e, m := c.engine, &c.engine.memory
	// What the reclaimer has yet to free may well be enough, and no key is to go for it.
	for e.reclaimer.pending.Load() > 0 && e.excess(rules) > 0 {
		if !grows || c.session.Killed() {
			return true
		}
		e.gate.Yield()
	}
	backlog := m.backlog.Load()
	if !grows && (backlog || m.barren.Load()) {
		return backlog
	}
	owed, goal := int64(0), e.excess(rules)+rules.headroom()
	if grows {
		owed = 2*size + 1
	}
	for started, freed := cpu.Ticks(), int64(0); e.excess(rules) > 0 || freed > 0 && freed < goal && e.wantsRoom(rules); {
		if freed >= owed && (backlog || cpu.Ticks()-started > rules.patienceTicks) || e.reclaimer.pending.Load() > 0 || !e.mayEvict() {
			e.handOverEviction(rules)
			break
		}
		n, ok := c.evictSome(rules, max(e.excess(rules), goal-freed))
		if freed += n; !ok {
			return e.reclaimer.pending.Load() > 0 || e.excess(rules) <= 0
		}
	}
	return true
}

// headroom is how far below the limit a command evicts, which lets the next ones pass without.
func (r *memoryRules) headroom() int64 { return r.stepBytes / 8 }

// wantsRoom reports whether another key is to go. The reclaimer frees a value before it stops
// counting it as pending, so in this order of reading it cannot slip between the two.
func (e *Engine) wantsRoom(rules *memoryRules) bool {
	return e.reclaimer.pending.Load() == 0 && e.excess(rules)+rules.headroom() > 0
}

func (e *Engine) handOverEviction(rules *memoryRules) {
	if m := &e.memory; e.excess(rules) > 0 && !m.backlog.Load() {
		m.urgent.Ring()
	}
}

// evictSome evicts keys of one shard until some bytes are freed, and returns about how many
// were. It reports false if there is nothing to evict.
func (c *Call) evictSome(rules *memoryRules, bytes int64) (freed int64, ok bool) {
	if c.engine.copiers.Load() > 0 {
		return 0, false // a copy that does not fit is refused
	}
	v := &c.victims
	if len(v.chosen) == 0 || v.rules != rules || c.now-v.chosenAt > victimLifeMs {
		if !c.chooseVictims(rules) {
			return 0, false
		}
	}
	next := func() *candidate { return &v.seen[v.chosen[len(v.chosen)-1]] }
	if len(v.chosen) == 0 {
		return 0, true
	}
	shard := next().shard
	held := c.tryShard(shard) || v.ranked && c.awaitShard(shard)
	if held {
		c.agreeOnTime()
	}
	for len(v.chosen) > 0 && next().shard == shard && freed < bytes && len(c.effects.garbage) == 0 && c.engine.wantsRoom(rules) {
		if held && !c.engine.deletesNothing() {
			freed += c.evict(next(), rules)
		}
		v.chosen = v.chosen[:len(v.chosen)-1]
	}
	if held {
		c.finish()
	}
	return freed, true
}

// evict deletes a candidate's key, unless it has been used since it was seen.
func (c *Call) evict(victim *candidate, rules *memoryRules) (freed int64) {
	k := c.findSighted(victim.db, victim.shard, victim.Sighting)
	if k == nil {
		return 0
	}
	defer k.Close()
	if k.Access() != victim.access || c.engine.arriving(k.Hash()) || rules.Volatile && k.Deadline() == 0 {
		return 0
	}
	c.writing, c.victims.fruitless = true, 0
	before := c.mem.Freed()
	if deadline := k.Deadline(); deadline != 0 && deadline < c.now {
		k.expire(0)
	} else {
		k.beforeChange()
		k.Delete()
		c.stats.Evicted++
		k.announce(config.EventEvicted, "evicted")
		c.effects.entry(c, k.db, "DEL").Bytes(k.Name)
	}
	return c.mem.Freed() - before
}

// evictBacklog evicts until the limit is met.
func (j *janitor) evictBacklog() {
	e, m := j.engine, &j.engine.memory
	m.barren.Store(false)
	for j.behind() && e.reclaimer.pending.Load() == 0 && e.mayEvict() && !e.stopping() {
		m.exceededSince.CompareAndSwap(0, cpu.Ticks())
		rules := m.rules.Load()
		if rules == nil {
			break
		}
		freed, ok := j.evictSome(rules, e.excess(rules))
		if !ok {
			break
		}
		if freed > 0 && !m.backlog.Load() {
			m.backlog.Store(true)
		}
		if j.slicer.Tired() {
			j.flushStats()
			j.slicer.Rest()
			j.readClock()
		}
	}
	if m.backlog.Store(false); !j.behind() {
		if since := m.exceededSince.Swap(0); since != 0 {
			j.stats.ExceededMicros += e.duration(cpu.Ticks() - since).Microseconds()
		}
	}
	j.flushStats()
}

func (j *janitor) behind() bool {
	rules := j.engine.memory.rules.Load()
	return rules != nil && j.engine.excess(rules) > 0
}
