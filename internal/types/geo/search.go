package geo

import (
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

// Match is a member that a search has found. Member dies when the set changes.
type Match struct {
	Member []byte
	Score  float64
	// Distance is from the area's center, in metres.
	Distance float64
}

// Search visits the members of a sorted set that are in an area, until visit returns
// false. They come cell by cell, the center's first, and within a cell by score.
func Search(r *record.Record, area *Area, visit func(Match) bool) {
	var s scanner
	s.members.Open(r)
	center := originAt(area.Center)
	area.tiles(func(t tile) bool {
		s.seek(t.low)
		return s.scan(t, func(member []byte, score float64) bool {
			distance, inside := area.locate(center, HashOf(score).Point())
			return !inside || visit(Match{member, score, distance})
		})
	})
}

// tile is a rectangle of the map, given by the hashes of its south-west and north-east
// corners. All hashes in it lie between these, but so may many others.
type tile struct{ low, high Hash }

func (t tile) has(h Hash) bool {
	within := func(axis Hash) bool { return h&axis-t.low&axis <= t.high&axis-t.low&axis }
	return within(latitudeBits) && within(longitudeBits)
}

// split cuts a tile of more than one hash along the highest bit in which its corners
// differ. All hashes of the first part are less than those of the second.
func (t tile) split() (tile, tile) {
	bit := bits.Len64(uint64(t.low^t.high)) - 1
	top := Hash(1) << bit
	below := latitudeBits << (bit % 2) & (top - 1)
	return tile{t.low, t.high&^top | below}, tile{t.low&^below | top, t.high}
}

// tiles yields the parts of the area's bounds in each of nine cells.
func (a *Area) tiles(yield func(tile) bool) {
	x, y := a.bounds()
	shift := a.cellShift(x, y)
	cell := func(n int) interval { return interval{n << shift, (n+1)<<shift - 1} }
	column, row := a.centerSteps()
	for _, way := range [...]struct{ east, north int }{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}} {
		xs, ys := x.clip(cell(column>>shift+way.east)), y.clip(cell(row>>shift+way.north))
		if xs.first <= xs.last && ys.first <= ys.last &&
			!yield(tile{interleave(xs.first&(steps-1), ys.first), interleave(xs.last&(steps-1), ys.last)}) {
			return
		}
	}
}

// patience is how many members outside a tile a scan reads before it skips ahead, which
// costs about as much.
const patience = 16

type scanner struct {
	members zset.Iter
	misses  int
}

func (s *scanner) seek(h Hash) {
	s.members.SeekScore(float64(h))
	s.misses = 0
}

// scan visits the members in a tile from the present one on, and reports whether visit
// wants more.
func (s *scanner) scan(t tile, visit func(member []byte, score float64) bool) bool {
	if s.members.Valid() && s.members.Score() < float64(t.low) {
		s.seek(t.low)
	}
	for end := float64(t.high + 1); s.members.Valid(); s.members.Next() {
		switch score := s.members.Score(); {
		case score >= end:
			return true
		case t.has(Hash(int64(score))):
			if s.misses = 0; !visit(s.members.Member(), score) {
				return false
			}
		case s.misses < patience:
			s.misses++
		default:
			first, second := t.split()
			return s.scan(first, visit) && s.scan(second, visit)
		}
	}
	return true
}
