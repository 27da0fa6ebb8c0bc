package arena

import "testing"

// onHeap keeps a buffer off the stack, where the race detector's pointer checks do not look.
var onHeap []byte

func TestAsSliceHoldsOnlyWholeElements(t *testing.T) {
	const size = 64
	for n := range 3 * size {
		onHeap = make([]byte, n, max(n, 16))
		if got := len(AsSlice[[size / 8]uint64](onHeap)); got != n/size {
			t.Errorf("%d bytes gave %d elements", n, got)
		}
	}
}
