//go:build race

package arena

// The race detector sees only the Go heap, so memory comes from there.

func mapMemory(size int) []byte    { return make([]byte, size) }
func unmap([]byte)                 {}
func discard([]byte)               {}
func adviseHugePages([]byte, bool) {}
