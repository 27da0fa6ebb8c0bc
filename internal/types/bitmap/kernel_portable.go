//go:build !amd64 || purego

package bitmap

func countVectors([]byte) (n int64, done int) { return 0, 0 }

func (gate) applyVectors(_, _, _ []byte) (done int) { return 0 }
