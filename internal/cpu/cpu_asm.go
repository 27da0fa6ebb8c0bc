//go:build (amd64 || arm64) && !purego

package cpu

// Prefetch starts loading the cache line at each address.
//
//go:noescape
func Prefetch(lines []Address)

// PrefetchPair starts loading one line for reading and one for writing, which also takes
// that away from the other cores.
func PrefetchPair(read, write Address)

// PrefetchTwo starts loading a line and the next.
func PrefetchTwo(first Address)

// PrefetchRange starts loading n bytes, of which there is at least one.
func PrefetchRange(start Address, n int)

// Ticks reads a counter that rises at a constant but unspecified rate.
func Ticks() int64
