package keyspace

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
)

// Prefetcher overlaps the cache misses of looking up many keys. It takes no locks:
// what it reads may be stale or torn, but only chooses what to prefetch, and the
// arena keeps every such read within mapped memory.
type Prefetcher struct {
	buckets []*bucket
	lines   []cpu.Address
}

// Load starts loading the buckets, and then the records, of the keys with these hashes.
//
//go:norace
func (p *Prefetcher) Load(m *arena.Mem, db *DB, hashes []uint64) {
	buckets, lines := p.buckets[:0], p.lines[:0]
	for _, hash := range hashes {
		page := db[ShardOf(hash)].root.Peek(m, position(hash))
		off := (1 + home(position(hash), page.Depth(), bucketCount(page))) * cpu.CacheLine
		b := (*bucket)(m.PeekLine(page.Ref().Address(), off))
		buckets, lines = append(buckets, b), append(lines, cpu.AddressOf(b))
	}
	cpu.Prefetch(lines)

	lines = lines[:0]
	for i, shared := range buckets {
		b := *shared
		var line cpu.Address
		if found := b.match(tagOf(hashes[i])); found != 0 {
			line = cpu.AddressOf(m.PeekLine(b.address(found.first()), 0))
			lines = append(lines, line)
		} else {
			// The key has overflowed into the next bucket, or a new one may.
			line = cpu.AddressOf(shared)
		}
		lines = append(lines, line+cpu.CacheLine)
	}
	cpu.Prefetch(lines)
	p.buckets, p.lines = buckets, lines
}
