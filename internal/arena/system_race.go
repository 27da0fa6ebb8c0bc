//go:build race

package arena

// OnGoHeap reports whether blocks are on the Go heap. The race detector sees nothing else.
const OnGoHeap = true

func mapMemory(size int) []byte    { return make([]byte, size) }
func unmap([]byte)                 {}
func discard([]byte)               {}
func adviseHugePages([]byte, bool) {}

func renew([]byte) bool { return false }
