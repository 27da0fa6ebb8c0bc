package server

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A heap that has grown by heapSlackBytes is worth a collection, once a second has passed in
	// which less than quietBytes were allocated.
	heapSlackBytes = 2 << 20
	quietBytes     = 256 << 10
	// restChecks keeps buffers that are in steady use from being dropped all the time.
	restChecks = 10
	// The collector lets the heap grow by this share of the indexes, and by no less than leastPercent of all.
	indexHeadroom, leastPercent = 8, 10
)

// heapTrimmer gives back what a burst has left on the Go heap. Ordinary commands allocate
// nothing there, so the collector would not run for minutes.
type heapTrimmer struct {
	allocated, settled uint64
	rest               int // checks to pass over
	// indexBytes returns the part of the heap that indexes hold.
	indexBytes func() int64
	// usual is the collector's percentage at the start, which is negative if it is off.
	usual, percent int
}

func newHeapTrimmer(indexBytes func() int64) *heapTrimmer {
	allocated, resident := readHeap()
	usual := int(int64(readMetric("/gc/gogc:percent")))
	return &heapTrimmer{allocated: allocated, settled: resident, indexBytes: indexBytes, usual: usual, percent: usual}
}

func readHeap() (allocated, resident uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64() - samples[2].Value.Uint64()
}

func readMetric(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// gcPercent returns by how much a heap may grow between collections. Indexes have few pointers, so
// marking them costs little, and they need far less room than the rest for the same share of time.
func gcPercent(usual int, live, indexes int64) int {
	indexes = min(max(indexes, 0), live)
	if indexes < heapSlackBytes || usual <= leastPercent {
		return usual
	}
	return max(int(int64(usual)*(live-indexes+indexes/indexHeadroom)/live), leastPercent)
}

func (t *heapTrimmer) check() {
	indexes := t.indexBytes()
	if percent := gcPercent(t.usual, int64(readMetric("/gc/heap/live:bytes")), indexes); percent != t.percent {
		t.percent = percent
		debug.SetGCPercent(percent)
	}
	allocated, resident := readHeap()
	if t.rest--; t.rest < 0 && allocated-t.allocated < quietBytes && resident > t.settled+max(heapSlackBytes, t.settled/16) {
		runtime.GC() // a pooled buffer survives one collection
		debug.FreeOSMemory()
		_, t.settled = readHeap()
		t.rest = restChecks
	}
	t.allocated, t.settled = allocated, min(t.settled, resident)
}
