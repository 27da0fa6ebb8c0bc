package failover

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/journal"
)

// extent says which writes a node has.
type extent struct {
	journal.Lineage
	End int64
}

// mark is a place in a shard's history.
type mark struct {
	Shard   layout.ShardID
	History string
	End     int64
}

func (e extent) includes(history string, position int64) bool {
	return e.Includes(history, position, e.End)
}

// names returns the histories in which the extent's end lies. One that has only just branched
// off is still the same as the one before.
func (e extent) names() []string {
	names := []string{e.ID}
	for _, era := range e.Former {
		if era.End >= e.End {
			names = append(names, era.ID)
		}
	}
	return names
}

// covers reports whether e has every write that another has.
func (e extent) covers(other extent) bool {
	return slices.ContainsFunc(other.names(), func(history string) bool { return e.includes(history, other.End) })
}

// descends reports whether e's history is, or has branched from, the other's.
func (e extent) descends(other extent) bool {
	return slices.ContainsFunc(other.names(), func(history string) bool { return e.includes(history, 0) })
}

// ahead reports whether e is the better of two. Where they have parted, what lies past the fork
// in the older history was never acknowledged.
func (e extent) ahead(other extent) bool { return !other.covers(e) && e.descends(other) }
