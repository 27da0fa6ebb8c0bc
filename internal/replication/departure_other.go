//go:build !linux

package replication

import "net"

// Here a write counts as sent once the socket has taken it.

func markDepartures(net.Conn) {}

func awaitDeparture(net.Conn) error { return nil }
