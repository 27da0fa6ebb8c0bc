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
)

// heapTrimmer gives back what a burst has left on the Go heap. Ordinary commands allocate
// nothing there, so the collector would not run for minutes.
type heapTrimmer struct {
	allocated, settled uint64
	rest               int // checks to pass over
}

func newHeapTrimmer() *heapTrimmer {
	allocated, resident := readHeap()
	return &heapTrimmer{allocated: allocated, settled: resident}
}

func readHeap() (allocated, resident uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64() - samples[2].Value.Uint64()
}

func (t *heapTrimmer) check() {
	allocated, resident := readHeap()
	if t.rest--; t.rest < 0 && allocated-t.allocated < quietBytes && resident > t.settled+max(heapSlackBytes, t.settled/16) {
		runtime.GC() // a pooled buffer survives one collection
		debug.FreeOSMemory()
		_, t.settled = readHeap()
		t.rest = restChecks
	}
	t.allocated, t.settled = allocated, min(t.settled, resident)
}
