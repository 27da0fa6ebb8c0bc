//go:build !linux

package vfs

func (f osFile) Reserve(from, size int64) error { return f.writeZeros(from, size) }
