//go:build !purego

package hll

import "golang.org/x/sys/cpu"

// HasVectors reports whether this processor has the vector instructions that this package uses.
func HasVectors() bool { return cpu.X86.HasAVX2 }

//go:noescape
func mergeVectors(ranks *[numRegisters]uint8, p *packed)

//go:noescape
func packVectors(p *packed, ranks *[numRegisters]uint8)

//go:noescape
func countVectors(counts *[4]int, ranks *[numRegisters]uint8, first uint8)

// skipVectors is skipWords for 32 bytes at once, from the start of the runs.
//
//go:noescape
func skipVectors(runs []byte, index int) (skipped, registers int, midRun bool)
