// Package cpu offers the two processor instructions that Go does not: cache
// prefetches and the cycle counter. Each has a portable twin. Any package may
// call it.
package cpu

import "unsafe"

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
		prefetchRange(AddressOf(&b[0]), len(b))
	}
}
