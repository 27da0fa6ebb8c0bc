package engine

import (
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A lookup misses the cache for its bucket, for its record, and in a large collection for
// the element's page. Each load is started some requests ahead of the step that needs it, so
// that it arrives while others are parsed or run: the bucket when the request is parsed, and
// the rest at these distances, in keys and requests.
const (
	recordDistance  = 8
	elementDistance = 4

	// A packed value of up to tinyElements has come with its record. After meeting one, the next
	// tinyRun requests are taken to be alike, and spared the extra lookup.
	tinyElements = 8
	tinyRun      = 15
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
	for ; w.elementsAt < min(i+1+elementDistance, w.elementsEnd); w.elementsAt++ {
		if r := &w.batch[w.elementsAt]; len(r.hashes) > 0 && r.cmd.Element > 0 && r.cmd.Element < len(r.args) {
			if w.spared > 0 {
				w.spared--
			} else if tiny := w.call.prefetchElement(r); tiny {
				w.spared = tinyRun
			}
		}
	}
}

func (c *Call) prefetchElement(r *request) (tiny bool) {
	if _, ok := c.tryShards(r.hashes[:1]); ok {
		k := c.find(c.db, r.args[r.places[0].Index], r.hashes[0])
		if k.Exists() && r.cmd.Prefetch != nil {
			r.cmd.Prefetch(&k.Record, r.args[r.cmd.Element])
		} else if k.Exists() && k.Type().Prefetch != nil {
			k.Type().Prefetch(&k.Record, r.args[r.cmd.Element])
		}
		tiny = k.Exists() && k.Type().Packs && k.Type().Len(&k.Record) <= tinyElements
		c.inUse--
		c.unlock()
	}
	return tiny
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
