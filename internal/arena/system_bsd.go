//go:build unix && !linux && !race

package arena

import "golang.org/x/sys/unix"

const discardAdvice = unix.MADV_FREE

func adviseHugePages([]byte, bool) {}

func renew([]byte) bool { return false }
