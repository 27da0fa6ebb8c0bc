package index

// A merge holds its sources and its result at once, and the sources last until the collector's next
// cycle. No charge could make room for that in time, as evicting a key frees nothing here before a
// merge. So under a limit on memory a segment is a small share of it, and a store charges what it
// takes in as it goes, however long the merge in progress runs.

const (
	// A merge makes at most mergeBytes, which with the limit on a document keeps all offsets within 32 bits.
	mergeBytes = 256 << 20
	// Under a limit it makes at most this share of it, or leastMergeBytes.
	mergeShare, leastMergeBytes = 32, 2 << 20
	// The tail takes in this share of that, as it needs two or three bytes for each.
	tailShare = 4
	// chargeBytes of input are worth measuring the store again.
	chargeBytes = 64 << 10
)

// A Meter counts the memory of stores toward a limit. It is called under a store's lock.
type Meter interface {
	// ChargeIndex adds to the count, or for a negative amount takes from it.
	ChargeIndex(bytes int64)
	// MemoryLimit returns the limit, or 0.
	MemoryLimit() int64
}

// mergeLimit returns the size of the largest segment that is to be made now.
func (s *Store) mergeLimit() int64 {
	limit := s.meter.MemoryLimit()
	if limit == 0 {
		return mergeBytes
	}
	// A replica may be far above its limit, and its segments must stay few.
	return min(max(max(limit, s.charged)/mergeShare, leastMergeBytes), mergeBytes)
}

// charge brings the meter up to date. The caller holds the lock.
func (s *Store) charge() {
	var bytes int64
	if !s.closed {
		stats := s.statistics()
		bytes = stats.Bytes() - stats.InArena
	}
	s.meter.ChargeIndex(bytes - s.charged)
	s.charged, s.uncharged = bytes, 0
}

// packedBytes estimates what a merge makes of a sealed segment.
func (seg *segment) packedBytes() int64 {
	if seg.packed {
		return seg.liveShare(seg.sealedBytes)
	}
	return seg.liveShare(seg.sealedBytes) / 2
}

// liveShare returns the part of an amount that falls to a sealed segment's live documents.
func (seg *segment) liveShare(amount int64) int64 { return amount * int64(seg.alive) / int64(seg.size) }
