//go:build !race

package arena

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapMemory(size int) []byte {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		panic(fmt.Errorf("%w: mapping %d bytes: %w", ErrExhausted, size, err))
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size)
}

// A failure of these leaves memory resident, which is all that could be done.

func unmap(b []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&b[0])), 0, windows.MEM_RELEASE)
}

func discard(b []byte) {
	_, _ = windows.VirtualAlloc(uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), windows.MEM_RESET, windows.PAGE_READWRITE)
}

func adviseHugePages([]byte, bool) {}

func renew([]byte) bool { return false }
