//go:build !linux

package server

import (
	"errors"
	"net"
)

// Only Linux has loops. Elsewhere every connection has a goroutine of its own.
type loops struct{}

func (*loops) start(*Server)    {}
func (*loops) stop()            {}
func (*loops) adopt(*conn) bool { return false }

type polledConn struct{}

func (*polledConn) start()                      {}
func (*polledConn) wake()                       {}
func (*polledConn) tryWrite([]byte) int         { return 0 }
func (*polledConn) tryWritePieces([][]byte) int { return 0 }

func (*polledConn) release() (net.Conn, error) { return nil, errors.ErrUnsupported }
