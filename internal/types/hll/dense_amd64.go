//go:build !purego

package hll

import "golang.org/x/sys/cpu"

// HasVectors reports whether this processor has the vector instructions that a Union uses.
func HasVectors() bool { return cpu.X86.HasAVX2 }

//go:noescape
func mergeVectors(ranks *[numRegisters]uint8, p *packed)

//go:noescape
func packVectors(p *packed, ranks *[numRegisters]uint8)
