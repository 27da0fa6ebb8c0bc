//go:build !amd64 || purego

package hll

// HasVectors reports whether this processor has the vector instructions that this package uses.
func HasVectors() bool { return false }

func mergeVectors(ranks *[numRegisters]uint8, p *packed) { mergePortable(ranks, p) }

func packVectors(p *packed, ranks *[numRegisters]uint8) { packPortable(p, ranks) }

func countVectors(counts *[4]int, ranks *[numRegisters]uint8, first uint8) {
	countPortable(counts, ranks, first)
}

func skipVectors([]byte, int) (skipped, registers int, midRun bool) { return 0, 0, false }
