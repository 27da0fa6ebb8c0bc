package geos

import (
	"bytes"
	"cmp"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/commands/zsets"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/radix"
	"github.com/sorrel-db/sorrel/internal/types/geo"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

// run ends the parsing, searches, and replies or stores with an event.
func (q *query) run(c *engine.Call, p *engine.Parser, event string) error {
	p.Require(!q.any || q.count > 0, errAny)
	if err := p.Err(); err != nil {
		return err
	}
	matches := q.find(make([]geo.Match, 0, 32))
	if q.destination > 0 {
		zsets.Store(c, q.destination, q.pairs(matches), event)
		return nil
	}
	c.Reply.Array(len(matches))
	for _, match := range matches {
		q.write(c, match)
	}
	return nil
}

// find appends the matches to an empty slice.
func (q *query) find(matches []geo.Match) []geo.Match {
	if q.order == 0 && q.count > 0 && !q.any {
		q.order = 1
	}
	geo.Search(&q.source.Record, &q.area, func(match geo.Match) bool {
		matches = append(matches, match)
		// With a count, only the best need be kept.
		if q.count > 0 && len(matches) == cap(matches) && int64(len(matches)/2) >= q.count {
			matches = q.best(matches)
		}
		return !q.any || int64(len(matches)) < q.count
	})
	return q.best(matches)
}

// best sorts matches and cuts them to the count. Equal distances go in the set's
// order, so a replica that repeats the search stores the same.
func (q *query) best(matches []geo.Match) []geo.Match {
	if q.order != 0 {
		radix.Sort(matches, func(i int) uint64 { return radix.OfFloat(float64(q.order) * matches[i].Distance) }, func(i, j int) int {
			return cmp.Or(cmp.Compare(matches[i].Score, matches[j].Score), bytes.Compare(matches[i].Member, matches[j].Member))
		})
	}
	if q.count > 0 {
		return matches[:min(int64(len(matches)), q.count)]
	}
	return matches
}

func (q *query) pairs(matches []geo.Match) []zset.Pair {
	pairs := make([]zset.Pair, len(matches))
	for i, match := range matches {
		if pairs[i] = (zset.Pair{Member: match.Member, Score: match.Score}); q.storesDistance {
			pairs[i].Score = match.Distance / q.unit
		}
	}
	return pairs
}

func (q *query) write(c *engine.Call, match geo.Match) {
	if q.details != 0 {
		c.Reply.Array(1 + bits.OnesCount8(uint8(q.details)))
	}
	c.Reply.Bulk(match.Member)
	if q.details&withDistance != 0 {
		writeDistance(c, match.Distance/q.unit)
	}
	if q.details&withHash != 0 {
		c.Reply.Int(int64(match.Score))
	}
	if q.details&withPoint != 0 {
		writePoint(c, geo.HashOf(match.Score).Point())
	}
}
