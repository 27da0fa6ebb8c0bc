//go:build !(amd64 || arm64) || purego

package cpu

import "time"

var origin = time.Now()

// Prefetch starts loading the cache line at each address, where that is possible.
func Prefetch([]Address) {}

// PrefetchPair starts loading one line for reading and one for writing.
func PrefetchPair(_, _ Address) {}

// PrefetchTwo starts loading a line and the next.
func PrefetchTwo(Address) {}

// PrefetchRange starts loading n bytes, of which there is at least one.
func PrefetchRange(Address, int) {}

// Ticks reads a counter that rises at a constant but unspecified rate.
func Ticks() int64 { return int64(time.Since(origin)) }
