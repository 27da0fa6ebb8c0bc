package engine

import (
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A lookup misses the cache for its bucket, for its record, and in a large collection for
// the element's page. Each load is started some requests ahead of the step that needs it, so
// that it arrives while others are parsed or run: the bucket when the request is parsed, and
// the rest at these distances, in keys and requests.
const (
	recordDistance = 11
	// Elements are loaded for several requests at a time, so that a run on one key looks it up once.
	nearestElement, furthestElement = 3, 7
	// In a long packed value the ends, which say where an element is, are loaded first, and it at this distance.
	packedDistance = 2
	packedTail     = 4 * cpu.CacheLine

	// After meeting a value that has come whole with its record, the next tinyRun requests are
	// taken to be alike, and spared the extra lookup.
	tinyRun = 15
)

// expectKeys starts loading the buckets of keys.
func (w *Worker) expectKeys(db *keyspace.DB, hashes []uint64) {
	for _, hash := range hashes {
		w.prefetcher.Add(w.call.mem, db, hash, cpu.AddressOf(&w.call.engine.shards[keyspace.ShardOf(hash)]))
	}
}

// lookAhead goes on prefetching before request i of the batch runs.
func (w *Worker) lookAhead(i int) {
	w.prefetcher.Follow(w.call.mem, w.keyEnds[i]+recordDistance)
	if w.elementsAt < min(i+1+nearestElement, w.elementsEnd) {
		w.prefetchElements(min(i+1+furthestElement, w.elementsEnd))
	}
	for ; w.packed != 0 && bits.TrailingZeros64(w.packed) <= i+packedDistance; w.packed &= w.packed - 1 {
		r := &w.batch[bits.TrailingZeros64(w.packed)]
		k := w.call.peek(r)
		if k != nil && k.Exists() && k.Type().Prefetch != nil {
			k.Type().Prefetch(&k.Record, r.args[r.cmd.Element])
		}
		w.call.endPeek(k)
	}
}

func (w *Worker) prefetchElements(end int) {
	c := &w.call
	var k *Key
	for ; w.elementsAt < end; w.elementsAt++ {
		r := &w.batch[w.elementsAt]
		if len(r.hashes) == 0 || r.cmd.Element == 0 || r.cmd.Element >= len(r.args) {
			continue
		}
		if w.spared > 0 {
			w.spared--
			continue
		}
		if k == nil || k.Hash() != r.hashes[0] {
			c.endPeek(k)
			k = c.peek(r)
		}
		switch {
		case k == nil || !k.Exists():
		case k.cameWhole():
			w.spared = tinyRun
		case r.cmd.Prefetch != nil:
			r.cmd.Prefetch(&k.Record, r.args[r.cmd.Element])
		case k.Type().Packs && len(k.Value()) > packedTail:
			value := k.Value()
			cpu.PrefetchBytes(value[:1])
			cpu.PrefetchBytes(value[len(value)-packedTail:])
			if k.External() { // for a shorter one another lookup costs more than it saves
				w.packed |= 1 << w.elementsAt
			}
		case k.Type().Prefetch != nil:
			k.Type().Prefetch(&k.Record, r.args[r.cmd.Element])
		}
	}
	c.endPeek(k)
}

// cameWhole reports whether prefetching the record has loaded all of the value. A large value's root has
// more elements than bytes.
func (k *Key) cameWhole() bool {
	return k.Type().Packs && !k.External() && len(k.Image()) <= keyspace.PrefetchedBytes && k.Type().Len(&k.Record) <= len(k.Value())
}

// peek finds the first key of a request that has yet to run, or returns nil if its shard is busy.
func (c *Call) peek(r *request) *Key {
	if _, ok := c.tryShards(r.hashes[:1]); !ok {
		return nil
	}
	return c.find(c.db, r.args[r.places[0].Index], r.hashes[0])
}

func (c *Call) endPeek(k *Key) {
	if k != nil {
		c.inUse--
		c.unlock()
	}
}

// Expect notes that a session is about to run input, for PrefetchExpected. It looks only at
// a lone request, since a pipeline overlaps its own cache misses.
func (w *Worker) Expect(s *Session, input []byte) {
	const longestLone = 256
	if len(input) > longestLone {
		return
	}
	if !w.expecting {
		w.expecting = true
		w.prefetcher.Reset()
	}
	parser, r := resp.Parser{MaxBulk: longestLone}, &w.requests[0]
	if w.args, _, _ = parser.Next(input, w.args[:0]); len(w.args) > 0 {
		r.cmd, r.args = w.call.engine.Lookup(w.args), w.args
		w.places, w.hashes = r.locate(w.call.engine.keyspace.Order, w.places[:0], w.hashes[:0])
		w.expectKeys(w.call.engine.keyspace.DB(s.db), w.hashes)
	}
}

// PrefetchExpected overlaps the cache misses of the requests of several clients.
func (w *Worker) PrefetchExpected() {
	if w.expecting {
		w.expecting = false
		w.prefetcher.Follow(w.call.mem, batchKeys)
	}
}
