// Package view describes a primary, its replicas and its sentinels as plain data, and writes
// the replies by which clients discover them. Whatever knows such facts may fill it in.
package view

import (
	"net"
	"strconv"
)

// Source is what the discovery commands ask.
type Source interface {
	// Names returns the names of the groups.
	Names() []string
	Group(name string) (g Group, found bool)
}

// Address is where a server listens. Host is an IP address or a name.
type Address struct {
	Host string
	Port int
}

func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }

// Group is one primary and all that belongs to it.
type Group struct {
	Name    string
	Primary Server
	// Writable is where clients are sent. It differs from the Primary's address between a
	// promotion and the end of its failover, and is the zero value if the source cannot tell.
	Writable Address
	Replicas []Replica
	Peers    []Peer // the other sentinels

	ConfigEpoch                              uint64
	Quorum, FailoverTimeoutMs, ParallelSyncs int64
	NotificationScript, ReconfigScript       string
}

// Node is what is known of any server or sentinel. Ages are in milliseconds.
type Node struct {
	Address
	RunID string
	// SDown says that it is silent, and ODown that a quorum agrees.
	SDown, ODown, Disconnected bool
	// Flags are any further ones, such as "promoted".
	Flags         []string
	FailoverState string // empty outside a failover

	PendingCommands                      int
	PingSentAge, ValidReplyAge, ReplyAge int64
	SDownAge, ODownAge, DownAfterMs      int64
}

// Server is a primary or a replica.
type Server struct {
	Node
	ClaimsPrimary    bool // by its own last report
	InfoAge, RoleAge int64
}

// Replica is a server that follows the primary, or should.
type Replica struct {
	Server
	Follows                       Address // the zero value if unknown
	LinkUp, Hidden                bool
	LinkDownAge, Priority, Offset int64
}

// Peer is another sentinel.
type Peer struct {
	Node
	HelloAge  int64
	VotedFor  string // empty if unknown
	VoteEpoch uint64
}
