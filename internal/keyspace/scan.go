package keyspace

import (
	"math/rand/v2"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// cursorBits keeps cursors exact in clients that hold them as doubles.
const cursorBits = 52

// A Cursor is a place in the order of hashes, in which a database is scanned. 0 is
// both the start and the end. A scan returns each key that exists throughout it
// exactly once, however the tables change meanwhile.
type Cursor uint64

// Shard returns the shard in which the scan goes on.
func (c Cursor) Shard() uint8 { return ShardOf(c.hash()) }

func (c Cursor) hash() uint64 { return uint64(c) << (64 - cursorBits) }

// at returns the cursor for a position in c's shard, or the next shard's start for 0.
func (c Cursor) at(pos uint64) Cursor {
	shard := c.Shard()
	if pos == 0 {
		shard++
	}
	return Cursor(shard)<<(cursorBits-shardBits) | Cursor(pos>>(64-cursorBits+shardBits))
}

// Scan appends the addresses of roughly want records, and at most a segment's, from
// the cursor on, and returns the next cursor. t is the table of the cursor's shard.
func (t *Table) Scan(m *arena.Mem, cursor Cursor, want int, dst []uint64) ([]uint64, Cursor) {
	if t.root == 0 {
		return dst, cursor.at(0)
	}
	from := position(cursor.hash())
	p := t.root.Find(m, from)
	s := viewSegment(m.Read(p.Ref()))
	n := len(s.buckets)
	if from == bucketStart(from, p.Depth(), 0, n) && int64(want) >= s.count {
		return addresses(m, dst, s.buckets), cursor.at(p.End(from))
	}
	if t.mixesSlots(p) {
		// All records have to be read for any number of them, so very few are not worth it.
		dst, until := t.scanMixed(m, s, from, p.End(from), max(want, int(s.count)/16, 1), dst)
		return dst, cursor.at(until)
	}
	first := home(from, p.Depth(), n)
	end := min(first+1+min(want, n*bucketSlots)*n/int(s.count+1), n)
	until := bucketStart(from, p.Depth(), end, n)

	// These buckets hold keys from earlier homes, and some of theirs went further on.
	kept := len(dst)
	dst = addresses(m, dst, s.buckets[first:end])
	for i := end - 1; s.buckets[i][overflowOff] != 0 && s.after(i) != first; {
		i = s.after(i)
		dst = addresses(m, dst, s.buckets[i:i+1])
	}
	r := record.Record{Mem: m}
	for _, address := range dst[kept:] {
		if r.Open(address); position(t.Hash(r.Key()))-from <= until-from-1 {
			dst[kept] = address
			kept++
		}
	}
	return dst[:kept], cursor.at(until)
}

// Random returns the address of a random record of a table that is not empty.
func (t *Table) Random(m *arena.Mem, rng *rand.Rand) uint64 {
	for pos := rng.Uint64(); ; {
		p := t.root.Find(m, pos)
		for s := viewSegment(m.Read(p.Ref())); s.count > 0; {
			if b, slot := &s.buckets[rng.IntN(len(s.buckets))], rng.IntN(bucketSlots); b[slot] != 0 {
				return b.address(slot)
			}
		}
		pos = p.End(pos)
	}
}
