//go:build !race

package arena

import "golang.org/x/sys/unix"

const discardAdvice = unix.MADV_DONTNEED

// adviseHugePages asks for or against huge pages, which save a page-table walk on
// nearly every random access. A kernel without them refuses, to no harm.
func adviseHugePages(b []byte, want bool) {
	advice := unix.MADV_NOHUGEPAGE
	if want {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(b, advice)
}

// renew has the system replace pages with zeroes on their next use, and reports whether it will.
func renew(b []byte) bool { return unix.Madvise(b, unix.MADV_DONTNEED) == nil }
