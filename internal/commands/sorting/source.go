package sorting

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/list"
	"github.com/sorrel-db/sorrel/internal/types/set"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

// gather returns n elements of a collection in its own order, after skipping some. With
// reverse it counts from the end, unless the collection is a set, which has none.
func gather(k *engine.Key, skip, n int, reverse bool) [][]byte {
	elements := make([][]byte, 0, n)
	switch {
	case n == 0:
	case k.Is(list.Type):
		l := list.Of(&k.Record)
		cursor := l.Cursor(skip, list.Front)
		if reverse {
			cursor = l.Cursor(l.Len()-1-skip, list.Back)
		}
		for range n {
			elements = append(elements, cursor.Next())
		}
	case k.Is(zset.Type):
		if reverse {
			skip = zset.Len(&k.Record) - skip - n
		}
		zset.Each(&k.Record, zset.Span{From: skip, To: skip + n}, reverse, func(member []byte, _ float64) {
			elements = append(elements, member)
		})
	default:
		copies := []byte{} // Not nil, which would stand for a missing text.
		for member := range set.Of(&k.Record).Each {
			if skip--; skip >= 0 {
				continue
			}
			copies = append(copies, member...)
			if elements = append(elements, copies[len(copies)-len(member):]); len(elements) == n {
				break
			}
		}
	}
	return elements
}
