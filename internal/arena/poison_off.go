//go:build !invariants

package arena

func poison([]byte) {}
