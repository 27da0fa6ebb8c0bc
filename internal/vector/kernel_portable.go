//go:build !amd64 || purego

package vector

func fastest(int) *kernels { return &portable }
