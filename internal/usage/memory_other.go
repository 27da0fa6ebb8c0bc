//go:build !linux

package usage

// ReadMemory knows no figures on this system.
func ReadMemory() Memory { return Memory{} }
