//go:build invariants

package arena

// poison fills new and freed blocks, so that code which reads either shows up.
func poison(b []byte) {
	b = b[:min(len(b), maxSlabBlock)]
	b[0] = 0xDB
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}
