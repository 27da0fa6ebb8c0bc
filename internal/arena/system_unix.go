//go:build unix && !race

package arena

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func mapMemory(size int) []byte {
	b, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(fmt.Errorf("%w: mapping %d bytes: %w", ErrExhausted, size, err))
	}
	adviseHugePages(b, true)
	return b
}

// A failure of these leaves memory resident, which is all that could be done.

func unmap(b []byte)   { _ = unix.Munmap(b) }
func discard(b []byte) { _ = unix.Madvise(b, discardAdvice) }
