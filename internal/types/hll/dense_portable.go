//go:build !amd64 || purego

package hll

// HasVectors reports whether this processor has the vector instructions that a Union uses.
func HasVectors() bool { return false }

func mergeVectors(ranks *[numRegisters]uint8, p *packed) { mergePortable(ranks, p) }

func packVectors(p *packed, ranks *[numRegisters]uint8) { packPortable(p, ranks) }
