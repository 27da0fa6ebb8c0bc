package keyspace

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
)

// Prefetcher overlaps the cache misses of looking up many keys. It takes no locks:
// what it reads may be stale or torn, but only chooses what to prefetch, and the
// arena keeps every such read within mapped memory.
type Prefetcher struct {
	probes [PrefetchKeys]probe
	lines  [2 * PrefetchKeys]cpu.Address
}

// PrefetchKeys is the most keys that are prefetched at once.
const PrefetchKeys = 256

// probe is a bucket in which to look for a tag.
type probe struct {
	segment arena.Ref
	line    int32
	tag     byte
}

// Load starts loading the buckets, and then the records, of the keys with these hashes.
//
//go:norace
func (p *Prefetcher) Load(m *arena.Mem, db *DB, hashes []uint64) {
	probes := p.probes[:min(len(hashes), PrefetchKeys)]
	for i := range probes {
		hash := hashes[i]
		page := db[ShardOf(hash)].root.Peek(m, position(hash))
		line := 1 + home(position(hash), page.Depth(), bucketCount(page))
		probes[i] = probe{page.Ref(), int32(line), tagOf(hash)}
		p.lines[i] = cpu.AddressOf(m.PeekLine(page.Ref().Address(), line*cpu.CacheLine))
	}
	cpu.Prefetch(p.lines[:len(probes)])
	// One key in twenty has overflowed into the next bucket.
	p.follow(m, p.follow(m, probes))
}

// follow starts loading the records that the probes lead to, and returns the probes that
// lead on to another bucket.
//
//go:norace
func (p *Prefetcher) follow(m *arena.Mem, probes []probe) (further []probe) {
	lines, further := p.lines[:0], probes[:0]
	for _, probe := range probes {
		b := (*bucket)(m.PeekLine(probe.segment.Address(), int(probe.line)*cpu.CacheLine))
		if arena.OnGoHeap { // where the race detector would see the methods' reads
			unshared := *b
			b = &unshared
		}
		if found := b.match(probe.tag); found != 0 {
			line := cpu.AddressOf(m.PeekLine(b.address(found.first()), 0))
			lines = lines[:len(lines)+2]
			lines[len(lines)-2], lines[len(lines)-1] = line, line+cpu.CacheLine
		} else if b[overflowOff] != 0 {
			probe.line++
			further, lines = further[:len(further)+1], lines[:len(lines)+1]
			further[len(further)-1], lines[len(lines)-1] = probe, cpu.AddressOf(b)+cpu.CacheLine
		}
	}
	cpu.Prefetch(lines)
	return further
}
