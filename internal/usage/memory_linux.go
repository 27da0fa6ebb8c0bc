package usage

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// ReadMemory returns the present figures.
func ReadMemory() (m Memory) {
	var mappedPages, residentPages int64
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(text), &mappedPages, &residentPages)
		m.Resident = residentPages * int64(os.Getpagesize())
	}
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		m.Machine = int64(info.Totalram) * int64(info.Unit)
	}
	return m
}
