// Package cpu offers the two processor instructions that Go does not: cache
// prefetches and the cycle counter. Each has a portable twin. Any package may
// call it.
package cpu

import (
	"math"
	"sync"
	"time"
	"unsafe"
)

// CacheLine is the size in bytes of the unit in which memory reaches a core.
const CacheLine = 64

// Address names a byte that is to be prefetched. It keeps nothing alive and is
// never dereferenced, so a stale one is harmless.
type Address uintptr

// AddressOf returns the address of *p.
func AddressOf[T any](p *T) Address { return Address(unsafe.Pointer(p)) }

// PrefetchBytes starts loading all of b.
func PrefetchBytes(b []byte) {
	if len(b) > 0 {
		PrefetchRange(AddressOf(&b[0]), len(b))
	}
}

// TicksPerMillisecond returns the rate of Ticks. The first call measures it, which
// takes a fifth of a millisecond.
var TicksPerMillisecond = sync.OnceValue(func() int64 {
	start, startTicks := readBoth()
	for {
		if end, endTicks := readBoth(); end.Sub(start) >= 200*time.Microsecond {
			return max(int64(float64(endTicks-startTicks)*float64(time.Millisecond)/float64(end.Sub(start))), 1)
		}
	}
})

// readBoth reads the clock and the counter as close together as a few tries allow.
func readBoth() (now time.Time, ticks int64) {
	closest := int64(math.MaxInt64)
	for range 4 {
		before, t, after := Ticks(), time.Now(), Ticks()
		if after-before < closest {
			closest, now, ticks = after-before, t, after
		}
	}
	return now, ticks
}
