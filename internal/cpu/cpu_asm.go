//go:build (amd64 || arm64) && !purego

package cpu

// Prefetch starts loading the cache line at each address.
//
//go:noescape
func Prefetch(lines []Address)

// PrefetchForWrite is Prefetch for lines that are about to be written: it also
// takes them away from the other cores.
//
//go:noescape
func PrefetchForWrite(lines []Address)

func prefetchRange(start Address, n int)

// Ticks reads a counter that rises at a constant but unspecified rate.
func Ticks() int64
