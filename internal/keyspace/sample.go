package keyspace

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
)

// BucketKeys is about how many keys a bucket holds, and so the least that Sample finds.
const BucketKeys = 7

// sampleSegments bounds the segments that one call of Sample looks at.
const sampleSegments = 128

// Sighting is where a record has been seen in its table.
type Sighting struct {
	Address uint64
	pos     uint64
	bucket  uint32
}

// Sample appends some want records, and starts loading them. Each call goes on where the last
// one ended, like the hand of a clock, so all records get their turn equally often. With
// volatile, it passes over the buckets in which the sweep knows of no deadline.
func (t *Table) Sample(m *arena.Mem, want int, volatile bool, dst []Sighting) []Sighting {
	if t.Keys == 0 {
		return dst
	}
	var lines [bucketSlots]cpu.Address
	end, start := len(dst)+int(min(int64(want), t.Keys)), t.samplePos
	for turned, segments := false, 0; len(dst) < end && segments < sampleSegments && (!turned || t.samplePos < start); segments++ {
		pos := t.samplePos
		p := t.root.FindLive(m, pos)
		s := viewSegment(m.Read(p.Ref()))
		i, n := home(pos, p.Depth(), len(s.buckets)), len(s.buckets)
		if volatile && s.due == never {
			i = n
		}
		cpu.PrefetchBytes(m.Read(p.Ref())[(1+i)*cpu.CacheLine:][:min(n-i, want/BucketKeys+1)*cpu.CacheLine])
		for ; i < n && len(dst) < end; i++ {
			b, found := &s.buckets[i], 0
			if volatile && s.hint(b) == never {
				continue
			}
			for slots := b.occupied(); slots != 0; slots = slots.rest() {
				address := b.address(slots.first())
				dst = append(dst, Sighting{address, pos, uint32(i)})
				lines[found] = cpu.AddressOf(m.PeekLine(address))
				found++
			}
			cpu.Prefetch(lines[:found])
		}
		t.samplePos = bucketStart(pos, p.Depth(), i, n)
		turned = turned || t.samplePos == 0
	}
	return dst
}

// Holds reports whether a record is still where it was seen. Only then may it be opened.
func (t *Table) Holds(m *arena.Mem, seen Sighting) bool {
	if t.root == 0 {
		return false
	}
	buckets := viewSegment(m.Read(t.root.FindLive(m, seen.pos).Ref())).buckets
	if int(seen.bucket) >= len(buckets) {
		return false
	}
	b := &buckets[seen.bucket]
	for slots := b.occupied(); slots != 0; slots = slots.rest() {
		if b.address(slots.first()) == seen.Address {
			return true
		}
	}
	return false
}
