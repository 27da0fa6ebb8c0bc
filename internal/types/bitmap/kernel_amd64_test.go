//go:build !purego

package bitmap

import (
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/cpu"
)

// The other tests reach only the widest kernel that the processor has.
func TestNarrowCountMatchesWords(t *testing.T) {
	if !cpu.X86.HasAVX2 {
		t.Skip("the processor lacks AVX2")
	}
	b := randomBitmap(rand.New(rand.NewPCG(3, 0)), 9*stride)
	if got, want := countAVX2(&b[0], len(b)), countWords(b); got != want {
		t.Errorf("counted %d, want %d", got, want)
	}
}
