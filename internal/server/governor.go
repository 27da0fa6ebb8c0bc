package server

import (
	"math"
	"runtime/debug"
	"runtime/metrics"

	"github.com/sorrel-db/sorrel/internal/engine"
)

const (
	// The collector lets the heap grow by this share of the indexes, and by no less than leastPercent of all.
	indexHeadroom, leastPercent = 8, 10
	// Under maxmemory, garbage and free pages may take the process above it by this share.
	limitHeadroom = 14
	// A merge and the garbage that a cycle has yet to find are live to the collector, and up to this share of the limit.
	transientShare = 8
	// The collector always gets this share of the live heap as room, or it would never rest.
	leastHeadroom = 16
)

// heapGovernor sets the collector while there are indexes, which lie on the Go heap and count toward
// maxmemory. Left alone, it lets as much garbage gather as there are indexes, and keeps free pages.
// Its settings hold for the process, so only a server that has one to itself uses this.
type heapGovernor struct {
	engine *engine.Engine
	// usual are the settings at the start, and present those in force.
	usual, present collector
}

// collector is GOGC, which is negative if it is off, and GOMEMLIMIT.
type collector struct {
	percent int
	limit   int64
}

// heapState is what the collector's settings depend on, in bytes.
type heapState struct {
	live, indexes int64
	// overhead is what the runtime holds besides objects and free pages.
	overhead int64
	// limit is maxmemory, and arena the part that is taken outside the heap.
	limit, arena int64
}

func newHeapGovernor(e *engine.Engine) *heapGovernor {
	usual := collector{int(readMetric("/gc/gogc:percent")), readMetric("/gc/gomemlimit:bytes")}
	return &heapGovernor{engine: e, usual: usual, present: usual}
}

func readMetric(name string) int64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64())
}

func (g *heapGovernor) check() {
	next := g.usual
	if indexes := g.engine.IndexBytes(); indexes >= heapSlackBytes {
		h := heapState{live: readMetric("/gc/heap/live:bytes"), indexes: indexes, overhead: runtimeOverhead(), limit: g.engine.MemoryLimit(), arena: g.engine.ArenaResident()}
		next = collector{h.percent(g.usual.percent), min(h.ceiling(), g.usual.limit)}
	}
	// Each change stops the world for a moment.
	if next.percent != g.present.percent {
		debug.SetGCPercent(next.percent)
	}
	if next.limit != g.present.limit {
		debug.SetMemoryLimit(next.limit)
	}
	g.present = next
}

func runtimeOverhead() int64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/objects:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64() - samples[3].Value.Uint64())
}

// percent returns by how much the heap may grow between collections. Indexes have few pointers, so
// marking them costs little, and they need far less room than the rest for the same share of time.
func (h heapState) percent(usual int) int {
	indexes := min(h.indexes, h.live)
	if indexes < heapSlackBytes || usual <= leastPercent {
		return usual
	}
	return max(int(int64(usual)*(h.live-indexes+indexes/indexHeadroom)/h.live), leastPercent)
}

// ceiling returns the most that the runtime is to hold. Near it, the runtime collects sooner and gives
// free pages back at once. It gives way to a heap that does not fit, such as a large script's.
func (h heapState) ceiling() int64 {
	const emptyBytes, stepBytes = 8 << 20, 1 << 20 // the first is what an empty server's runtime holds
	if h.limit == 0 || h.limit > math.MaxInt64/2 {
		return math.MaxInt64
	}
	allowed := emptyBytes + h.limit + h.limit/limitHeadroom - h.arena
	held := max(h.live, h.indexes)
	other := max(held-h.indexes-h.limit/transientShare, 0)
	needed := h.overhead + held + max(held/leastHeadroom, heapSlackBytes) + other
	return (max(allowed, needed)/stepBytes + 1) * stepBytes
}
