package journal

import (
	"crypto/rand"
	"encoding/hex"
	"slices"
)

// maxEras bounds the former histories that are remembered.
const maxEras = 16

// Lineage says of which history a journal's positions are. Two servers that have the same ID and
// position have the same data, so only one server ever adds to the history with an ID.
type Lineage struct {
	// ID is Redis's replication ID: 40 hexadecimal digits.
	ID string
	// Former are the histories from which this one has branched, the latest first.
	Former []Era `json:",omitempty"`
}

// Era is a history that a journal shares up to a position.
type Era struct {
	ID  string
	End int64
}

// NewHistoryID returns an ID that no other server has.
func NewHistoryID() string {
	var id [20]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// IsHistoryID reports whether a text has the form of an ID.
func IsHistoryID(text string) bool {
	id, err := hex.DecodeString(text)
	return err == nil && len(id) == 20
}

// Branch returns the lineage of a journal that ends at a position, and goes on under another ID.
func (l Lineage) Branch(id string, end int64) Lineage {
	former := append([]Era{{l.ID, end}}, l.Former[:min(len(l.Former), maxEras-1)]...)
	for i := range former {
		former[i].End = min(former[i].End, end) // a crash may have taken what came later
	}
	return Lineage{id, former}
}

// Includes reports whether a journal that ends at end has been through a position of a history.
func (l Lineage) Includes(id string, position, end int64) bool {
	return position >= 0 && position <= end &&
		(id == l.ID || slices.ContainsFunc(l.Former, func(e Era) bool { return e.ID == id && position <= e.End }))
}
