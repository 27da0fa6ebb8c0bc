package keyspace

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
)

// Prefetcher hides the two cache misses of looking up a key behind the work on other keys:
// Add starts loading its bucket, and Follow, some time later, its record. It takes no locks.
// What it reads may be stale or torn, but only chooses what to prefetch, and the arena keeps
// every such read within mapped memory.
type Prefetcher struct {
	probes          [prefetchKeys]probe
	added, followed int
	// overflowed is the probe of a key that was not in its first bucket, as one in twenty is not.
	overflowed probe
}

const (
	// prefetchKeys is the most keys that are prefetched after one Reset.
	prefetchKeys = 512
	// PrefetchedBytes is how much of a record Follow loads.
	PrefetchedBytes = 512
)

// probe is a bucket in which to look for a tag.
type probe struct {
	address uint64 // of the bucket, in the arena's terms; 0 for none
	line    uint32 // of the bucket, in its segment
	tag     byte
}

// Reset forgets all keys.
func (p *Prefetcher) Reset() { p.added, p.followed, p.overflowed = 0, 0, probe{} }

// Add starts loading the bucket of the key with a hash, and the line of its lock.
//
//go:norace
func (p *Prefetcher) Add(m *arena.Mem, db *DB, hash uint64, lock cpu.Address) {
	if p.added < prefetchKeys {
		t := &db[ShardOf(hash)]
		page := t.root.Peek(m, position(hash))
		line := uint32(1 + home(position(hash), t.skipped(page.Depth()), bucketCount(page)))
		address := page.Ref().Address() + uint64(line)*arena.LineAddresses
		p.probes[p.added] = probe{address, line, tagOf(hash)}
		p.added++
		cpu.PrefetchPair(cpu.AddressOf(m.PeekLine(address)), lock)
	}
}

// Follow starts loading the records of the first n keys, unless it has already.
func (p *Prefetcher) Follow(m *arena.Mem, n int) {
	if again := p.overflowed; again.address != 0 {
		p.overflowed.address = 0
		p.follow(m, again)
	}
	for n = min(n, p.added); p.followed < n; p.followed++ {
		p.follow(m, p.probes[p.followed])
	}
}

//go:norace
func (p *Prefetcher) follow(m *arena.Mem, at probe) {
	b := (*bucket)(m.PeekLine(at.address))
	if cpu.RaceDetector { // which would see the methods' reads
		unshared := *b
		b = &unshared
	}
	if found := b.match(at.tag); found != 0 {
		address := b.address(found.first())
		if start, size := cpu.AddressOf(m.PeekLine(address)), m.PeekSize(address); size <= cpu.CacheLine {
			cpu.PrefetchTwo(start)
		} else {
			cpu.PrefetchRange(start+cpu.Address(address%arena.LineAddresses*8), min(size, PrefetchedBytes))
		}
	} else if b[overflowOff] != 0 {
		p.overflowed = probe{at.address + arena.LineAddresses, at.line + 1, at.tag}
		cpu.PrefetchTwo(cpu.AddressOf(m.PeekLine(p.overflowed.address)))
	} else {
		// The key is absent, and adding it needs the segment's header.
		cpu.Prefetch([]cpu.Address{cpu.AddressOf(m.PeekLine(at.address - uint64(at.line)*arena.LineAddresses))})
	}
}
