package client

import (
	"bufio"

	"github.com/sorrel-db/sorrel/internal/remote"
)

type (
	// Reply is one value as the server sent it.
	Reply = remote.Reply
	// Kind is a reply's first byte on the wire.
	Kind = remote.Kind
)

// The wire types. Those from Null on belong to RESP3.
const (
	Simple    = remote.Simple
	Error     = remote.Error
	Integer   = remote.Integer
	Bulk      = remote.Bulk
	Array     = remote.Array
	Null      = remote.Null
	Double    = remote.Double
	Boolean   = remote.Boolean
	BigNumber = remote.BigNumber
	BulkError = remote.BulkError
	Verbatim  = remote.Verbatim
	Map       = remote.Map
	Set       = remote.Set
	Push      = remote.Push
)

// Read parses one reply. It is strict: a bare newline or a padded length is an error.
func Read(in *bufio.Reader) (Reply, error) { return remote.Read(in, remote.Limits{}) }

// Format renders a command on one line, in the notation of transcripts.
func Format(args []string) string { return remote.Format(args) }
