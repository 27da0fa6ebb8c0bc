package suggestions

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/search/text"
	"github.com/sorrel-db/sorrel/internal/types/completion"
)

// exactScore is that of a suggestion which is the whole prefix, in lower case.
const exactScore = math.MaxInt32

// A search keeps the best entries that it is offered, with their scores for one prefix.
type search struct {
	most   int
	prefix []byte
	best   []completion.Entry
	full   bool // the first of best are settled, and as many as are wanted
}

func (s *search) run(r *record.Record, prefix []byte, fuzzy bool) []completion.Entry {
	if s.prefix = prefix; fuzzy {
		s.scanNear(r)
	} else {
		for e := range completion.From(r, prefix) {
			if !bytes.HasPrefix(e.Folded, prefix) {
				break
			}
			s.offer(e, 1)
		}
	}
	s.settle()
	return s.best
}

// scanNear offers the entries that begin within one edit of the prefix. It leaps over all that
// share a beginning from which no match can come.
func (s *search) scanNear(r *record.Record) {
	near := text.NewFuzzy(s.prefix, 1)
	for from := []byte{}; from != nil; {
		entries := completion.From(r, from)
		from = nil
		var decided []byte // a beginning that gives all its entries the same weight
		weight := 0.0
		for e := range entries {
			if decided == nil || !bytes.HasPrefix(e.Folded, decided) {
				var edits int
				if edits, decided = editsToPrefix(near, e.Folded); edits < 0 && decided == nil {
					continue
				} else if edits < 0 {
					// Folded text is UTF-8, so its last byte has a successor.
					from = slices.Clone(decided)
					from[len(from)-1]++
					break
				}
				weight = math.Exp(-2 * float64(edits))
			}
			s.offer(e, weight)
		}
	}
}

// editsToPrefix returns the least distance to any beginning of a string, or -1, and the shortest
// beginning that nothing can follow to come within the limit, if there is one.
func editsToPrefix(near text.Fuzzy, s []byte) (edits int, hopeless []byte) {
	band := near.Start()
	edits = -1
	for i := 0; ; {
		if d, ok := near.Reached(&band); ok && (edits < 0 || d < edits) {
			edits = d
		}
		if i == len(s) {
			return edits, nil
		}
		r, size := utf8.DecodeRune(s[i:])
		if i += size; !near.Step(&band, r) {
			return edits, s[:i]
		}
	}
}

// offer lowers an entry's score by the weight of its edits, and for how much longer than the prefix it is.
func (s *search) offer(e completion.Entry, weight float64) {
	if bytes.Equal(e.String, s.prefix) {
		e.Score = exactScore
	} else if s.full && max(float32(float64(e.Score)*weight), 0) <= s.best[s.most-1].Score {
		return
	} else {
		extra := math.Abs(float64(utf8.RuneCount(e.Folded) - utf8.RuneCount(s.prefix)))
		e.Score = float32(float64(e.Score) * weight / math.Sqrt(1+extra))
	}
	if s.full && e.Score <= s.best[s.most-1].Score {
		return
	}
	if s.best = append(s.best, e); len(s.best)/2 >= s.most {
		s.settle()
	}
}

func (s *search) settle() {
	slices.SortStableFunc(s.best, func(a, b completion.Entry) int { return cmp.Compare(b.Score, a.Score) })
	if s.full = len(s.best) >= s.most; s.full {
		s.best = s.best[:s.most]
	}
}

// trimmed drops the entries that score less than a tenth of the best.
func trimmed(entries []completion.Entry) []completion.Entry {
	for i, e := range entries {
		if i > 0 && e.Score < entries[0].Score/10 {
			return entries[:i]
		}
	}
	return entries
}
