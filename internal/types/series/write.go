package series

import (
	"cmp"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// Policy says what becomes of a sample at a time that has one. The numbers are those in RDB files.
type Policy uint8

// The policies.
const (
	Block Policy = iota + 1
	KeepLast
	KeepFirst
	KeepMin
	KeepMax
	AddUp
)

var policyNames = [...]string{Block: "block", KeepLast: "last", KeepFirst: "first", KeepMin: "min", KeepMax: "max", AddUp: "sum"}

func (p Policy) String() string { return policyNames[p] }

// PolicyNamed returns the policy with a name in lower case, or 0.
func PolicyNamed(name string) Policy { return Policy(max(slices.Index(policyNames[:], name), 0)) }

// merge returns the value that stands, or false if the new one is refused.
func (p Policy) merge(old, v float64) (float64, bool) {
	switch {
	case p == KeepLast && !math.IsNaN(v), p == KeepFirst && math.IsNaN(old):
		return v, true
	case p == KeepLast, p == KeepFirst:
		return old, true
	case math.IsNaN(old) != math.IsNaN(v):
		return 0, false
	case p == KeepMin:
		return min(old, v), true
	case p == KeepMax:
		return max(old, v), true
	}
	return old + v, p == AddUp
}

// Put adds a sample that is not before the Floor. It reports false, and changes nothing, if
// the policy refuses it.
func (s Series) Put(sample Sample, policy Policy) (ok bool) {
	switch h := s.root(); {
	case h.count == 0 || sample.Time > h.coder.Time:
		s.edit().push(s.r.Mem, sample)
	case sample.Time < h.coder.Time:
		return s.backfill(sample, policy)
	default:
		if sample.Value, ok = policy.merge(h.coder.Value, sample.Value); !ok {
			return false
		}
		h = s.edit()
		h.coder, h.tail.bytes, h.tail.last = h.undo, h.undoAt, h.undo.Time
		h.tail.count--
		h.count--
		h.push(s.r.Mem, sample)
	}
	if h := s.root(); h.height > 0 && h.top.first < h.floor() && h.tail.count == 1 {
		s.dropOldChunks()
	}
	return true
}

func (h *root) chunkLimit() int { return min(max(int(h.ChunkBytes), MinChunkBytes), maxChunkBytes) }

// push appends a sample that is later than all others.
func (h *root) push(m *arena.Mem, sample Sample) {
	var room [maxSampleBytes]byte
	h.undo = h.coder
	b := h.coder.encode(room[:0], sample, h.Uncompressed)
	if h.tail.count > 0 && int(h.tail.bytes)+len(b) > h.chunkLimit() {
		h.splice(m, h.tail.first, 0, h.tail)
		h.tail, h.coder, h.undo = span{}, coder{}, coder{}
		b = h.coder.encode(room[:0], sample, h.Uncompressed)
	}
	used := int(h.tail.bytes)
	if h.tail.ref == 0 || used+len(b) > h.tail.ref.Size() {
		ref, grown := m.Alloc(min(used+used/2+maxSampleBytes, h.chunkLimit()))
		if h.tail.ref != 0 {
			copy(grown, m.Read(h.tail.ref)[:used])
			m.Free(h.tail.ref)
		}
		h.tail.ref = ref
	}
	copy(m.WritePart(h.tail.ref, used, len(b)), b)
	if h.tail.count == 0 {
		h.tail.first = sample.Time
	}
	h.undoAt, h.tail.bytes, h.tail.last = uint32(used), uint32(used+len(b)), sample.Time
	h.tail.count++
	h.count++
}

func byTime(s Sample, time int64) int { return cmp.Compare(s.Time, time) }

// backfill is Put for a sample before the newest.
func (s Series) backfill(sample Sample, policy Policy) (ok bool) {
	var buf Buffer
	chunk, _ := s.nearest(sample.Time, false)
	samples := decode(s.bytesOf(chunk), 0, MaxTime, &buf)
	if i, found := slices.BinarySearchFunc(samples, sample.Time, byTime); !found {
		samples = slices.Insert(samples, i, sample)
	} else if samples[i].Value, ok = policy.merge(samples[i].Value, sample.Value); !ok {
		return false
	}
	s.edit().rewrite(s.r.Mem, chunk, samples)
	return true
}

// rewrite replaces a chunk with some samples, which fit between its neighbours.
func (h *root) rewrite(m *arena.Mem, chunk span, samples []Sample) {
	h.count -= int(chunk.count)
	if chunk.ref == h.tail.ref {
		h.tail, h.coder = span{}, coder{}
		for _, sample := range samples {
			h.push(m, sample)
		}
	} else {
		h.count += len(samples)
		h.splice(m, chunk.first, 1, h.pack(m, nil, samples)...)
	}
	m.Free(chunk.ref)
}

// pack appends chunks with some samples. What overflows a chunk is halved, which leaves room
// for more back-filling on both sides.
func (h *root) pack(m *arena.Mem, chunks []span, samples []Sample) []span {
	if len(samples) == 0 {
		return chunks
	}
	var c coder
	b := make([]byte, 0, maxChunkBytes+maxSampleBytes)
	for _, sample := range samples {
		if b = c.encode(b, sample, h.Uncompressed); len(b) > h.chunkLimit() {
			half := len(samples) / 2
			return h.pack(m, h.pack(m, chunks, samples[:half]), samples[half:])
		}
	}
	ref, block := m.Alloc(len(b))
	copy(block, b)
	return append(chunks, span{samples[0].Time, c.Time, ref, uint32(len(b)), uint32(len(samples))})
}

func (s Series) dropOldChunks() {
	floor := s.Floor()
	for chunk := range s.chunksOver(0, floor-1, false) {
		if chunk.last < floor {
			s.edit().rewrite(s.r.Mem, chunk, nil)
		}
	}
}

// purge removes all samples before the Floor. It precedes whatever may lower that.
func (s Series) purge() { s.remove(0, s.Floor()-1) }

// Delete removes the samples of a period and returns their number.
func (s Series) Delete(from, to int64) int {
	s.purge()
	return s.remove(from, to)
}

func (s Series) remove(from, to int64) (removed int) {
	for chunk := range s.chunksOver(from, to, false) {
		if removed += int(chunk.count); chunk.first < from || chunk.last > to {
			removed -= s.keepOutside(chunk, from, to)
		} else {
			s.edit().rewrite(s.r.Mem, chunk, nil)
		}
	}
	if h := s.root(); h.tail.count == 0 && h.height > 0 {
		s.reopen()
	}
	return removed
}

// keepOutside removes a range of times from a chunk, and returns how many samples are left.
func (s Series) keepOutside(chunk span, from, to int64) int {
	var buf Buffer
	kept := slices.DeleteFunc(decode(s.bytesOf(chunk), 0, MaxTime, &buf), func(s Sample) bool { return from <= s.Time && s.Time <= to })
	s.edit().rewrite(s.r.Mem, chunk, kept)
	return len(kept)
}

// reopen makes the tree's last chunk the tail.
func (s Series) reopen() {
	var buf Buffer
	h := s.edit()
	chunk, _ := s.nearest(h.top.last, false)
	h.splice(s.r.Mem, chunk.first, 1)
	h.tail = chunk
	h.rewrite(s.r.Mem, chunk, decode(s.bytesOf(chunk), 0, MaxTime, &buf))
}
