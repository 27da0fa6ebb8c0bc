//go:build !linux

package main

import "errors"

func run([]string) error {
	return errors.New("the benchmark needs Linux, for epoll, /proc and pinning to cores")
}
