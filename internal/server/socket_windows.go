package server

import (
	"net"

	"golang.org/x/sys/windows"
)

const errAddressInUse = windows.WSAEADDRINUSE

func newRawSocket(net.Conn) socket { return nil }
