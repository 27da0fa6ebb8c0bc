//go:build !purego

package bitmap

import "golang.org/x/sys/cpu"

const (
	// stride is how many bytes one turn of an assembly loop takes.
	stride = 128
	// maxRun bounds one call, since the scheduler cannot interrupt assembly.
	maxRun = 1 << 20
)

// countVectors returns the set bits in the first done bytes of b.
func countVectors(b []byte) (n int64, done int) {
	for cpu.X86.HasAVX2 && len(b)-done >= stride {
		size := min(len(b)-done, maxRun) &^ (stride - 1)
		if cpu.X86.HasAVX512VPOPCNTDQ {
			n += countAVX512(&b[done], size)
		} else {
			n += countAVX2(&b[done], size)
		}
		done += size
	}
	return n, done
}

// applyVectors applies the gate to the first done bytes.
func (g gate) applyVectors(dst, a, b []byte) (done int) {
	if !cpu.X86.HasAVX2 || len(dst) < stride {
		return 0
	}
	done = len(dst) &^ (stride - 1)
	applyAVX2(g, &dst[0], &a[0], &b[0], done)
	return done
}

//go:noescape
func countAVX2(b *byte, size int) int64

//go:noescape
func countAVX512(b *byte, size int) int64

//go:noescape
func applyAVX2(which gate, dst, a, b *byte, size int)
