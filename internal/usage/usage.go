// Package usage asks the operating system what this process uses. A figure that a system
// does not give is zero, or is left out. Any package may call it.
package usage

import "time"

// CPU is processor time.
type CPU struct{ System, User time.Duration }

// Memory is in bytes.
type Memory struct {
	Resident int64 // of this process
	Machine  int64
}
