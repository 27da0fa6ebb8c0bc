//go:build !amd64 || purego

package rdb

func checksumVectors(crc uint64, _ []byte) (_ uint64, done int) { return crc, 0 }
