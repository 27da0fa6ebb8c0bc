package usage

import (
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/windows"
)

// ProcessCPU returns the time that this process has used.
func ProcessCPU() (CPU, error) {
	var created, exited, system, user windows.Filetime
	err := windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &system, &user)
	span := func(t windows.Filetime) time.Duration {
		return (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)) * 100 * time.Nanosecond
	}
	return CPU{System: span(system), User: span(user)}, err
}

// System names the operating system, its release and the kind of machine.
func System() string {
	v := windows.RtlGetVersion()
	return fmt.Sprintf("Windows %d.%d.%d %s", v.MajorVersion, v.MinorVersion, v.BuildNumber, runtime.GOARCH)
}
