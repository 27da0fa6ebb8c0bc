//go:build race

package arena

// Blocks come from the Go heap, since the race detector sees nothing else.

func mapMemory(size int) []byte    { return make([]byte, size) }
func unmap([]byte)                 {}
func discard([]byte)               {}
func adviseHugePages([]byte, bool) {}

func renew([]byte) bool { return false }
