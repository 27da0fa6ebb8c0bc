package index

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// A Scorer is a way to rank documents.
type Scorer uint8

// The scorers.
const (
	BM25Standard Scorer = iota
	BM25Tanh
	BM25Normalized
	BM25
	TFIDF
	TFIDFByLength
	DisMax
	DocScore
	Hamming
)

// ParseScorer finds a scorer by its name.
func ParseScorer(name string) (Scorer, bool) {
	i := slices.Index([]string{"BM25STD", "BM25STD.TANH", "BM25STD.NORM", "BM25", "TFIDF", "TFIDF.DOCNORM", "DISMAX", "DOCSCORE", "HAMMING"}, name)
	return Scorer(max(i, 0)), i >= 0
}

func (s Scorer) standard() bool { return s <= BM25Normalized }

// The constants of BM25 have single precision, as in the scores that clients know.
const (
	k1        = float64(float32(1.2))
	k1PlusOne = float64(float32(2.2))
	lengthB   = 0.75
)

// An Explanation says how a score, or a part of one, comes about.
type Explanation struct {
	Text     string
	Children []Explanation
}

// scorer computes the score of one document at a time.
type scorer struct {
	kind    Scorer
	average float64 // of the documents' lengths
	doc     uint16
	length  uint32
	damping float64 // what the length adds to a frequency in the divisor of BM25
	// bounding asks for a score that no document of the segment with this length or more exceeds.
	bounding   bool
	explaining bool
	notes      []Explanation
	near       proximity
}

func (s *scorer) rarity(holders, docs int) float64 {
	n, total := float64(max(holders, 1)), float64(max(docs, holders, 1))
	if s.kind.standard() {
		return math.Log(1 + (total-n+0.5)/(n+0.5))
	}
	return math.Logb(1 + (total+1)/n)
}

func (s *scorer) setLength(length uint32) {
	if s.length, s.damping = length, k1; s.average > 0 {
		s.damping = k1 * (1 - lengthB + lengthB*float64(length)/s.average)
	}
}

func (s *scorer) note(format string, args ...any) {
	s.notes = append(s.notes, Explanation{Text: fmt.Sprintf(format, args...)})
}

// mark returns where the notes of a group's children begin.
func (s *scorer) mark() int { return len(s.notes) }

func (s *scorer) enclose(mark int, format string, args ...any) {
	s.notes = append(s.notes[:mark], Explanation{fmt.Sprintf(format, args...), slices.Clone(s.notes[mark:])})
}

func (s *scorer) term(t *term, frequency uint64) float64 {
	score := s.weigh(t.weight, t.idf, float64(frequency))
	if s.explaining {
		s.explainTerm(t.shown(), score, t.weight, t.idf, frequency)
	}
	return score
}

func (s *scorer) weigh(weight, idf, f float64) float64 {
	switch {
	case s.kind.standard():
		return weight * idf * f * k1PlusOne / (f + s.damping)
	case s.kind == BM25:
		return weight * idf * f / (f + k1*(0.5+0.5*s.average))
	case s.kind == DisMax:
		return weight * f
	}
	return weight * f * idf
}

func (s *scorer) explainTerm(text string, score, weight, idf float64, f uint64) {
	switch {
	case s.kind.standard():
		s.note("%s: (%.2f = Weight %.2f * IDF %.2f * (F %d.00 * (k1 1.2 + 1)) / (F %[5]d.00 + k1 1.2 * (1 - b 0.75 + b 0.75 * Doc Len %d / Average Doc Len %.2f)))",
			text, score, weight, idf, f, s.length, s.average)
	case s.kind == BM25:
		s.note("(%.2f = Weight %.2f * IDF %.2f * F %d / (F %[4]d + k1 1.2 * (1 - b 0.5 + b 0.5 * Average Len %.2f)))", score, weight, idf, f, s.average)
	case s.kind == DisMax:
		s.note("DISMAX %.2f = Weight %.2f * Frequency %d", score, weight, f)
	default:
		s.note("(TFIDF %.2f = Weight %.2f * TF %d * IDF %.2f)", score, weight, f, idf)
	}
}

// wildcard scores a match of "*" as one of a term that a document has once.
func (s *scorer) wildcard(weight float64) float64 {
	score := s.weigh(weight, 1, 1)
	if s.explaining {
		s.explainTerm("*", score, weight, 1, 1)
	}
	return score
}

// value scores a match of a number or place.
func (s *scorer) value(weight float64) float64 {
	if s.kind.standard() {
		return s.nothing()
	}
	return s.wildcard(weight)
}

func (s *scorer) nothing() float64 {
	if s.explaining {
		s.note("Irrelevant token -> score is 0")
	}
	return 0
}

// either combines the scores of alternatives.
func (s *scorer) either(a, b float64) float64 {
	if s.kind == DisMax {
		return max(a, b)
	}
	return a + b
}

func (s *scorer) group(mark int, weight, sum float64) float64 {
	switch {
	case !s.explaining:
	case s.kind <= BM25:
		s.enclose(mark, "(Weight %.2f * children BM25 %.2f)", weight, sum)
	case s.kind == DisMax:
		s.enclose(mark, "%.2f = Weight %.2f * children DISMAX %.2f", weight*sum, weight, sum)
	default:
		s.enclose(mark, "(Weight %.2f * total children TFIDF %.2f)", weight, sum)
	}
	return weight * sum
}

// ceiling returns a score of standard BM25 that no document of the segment exceeds if it has some length or more.
func (r *run) ceiling(length uint32) float64 {
	s := &r.scorer
	s.setLength(length)
	s.bounding = true
	words := r.root.score(s)
	s.bounding = false
	return words * float64(r.segment.bestScore)
}

// score returns that of a document that matches. If the scorer is explaining, it leaves one note.
func (r *run) score(doc uint16) float64 {
	s, own := &r.scorer, float64(r.segment.scores.at(doc))
	s.doc, s.notes = doc, s.notes[:0]
	s.setLength(r.segment.lengths.at(doc))
	switch s.kind {
	case DocScore:
		if s.explaining {
			s.note("Document's score is %.2f", own)
		}
		return own
	case Hamming:
		return r.hamming(r.segment.payload.at(int(doc)))
	case DisMax:
		return r.root.score(s)
	case BM25, TFIDF, TFIDFByLength:
		return r.classic(doc, r.root.score(s), own)
	default:
	}
	words := r.root.score(s)
	if s.explaining {
		s.enclose(0, "Final BM25 : words BM25 %.2f * document score %.2f", words, own)
	}
	if s.kind != BM25Tanh {
		return words * own
	}
	score := math.Tanh(words * own / r.TanhFactor)
	if s.explaining {
		s.enclose(0, "Final Normalized BM25 : tanh(stretch factor 1/%g * Final BM25 %.2f)", r.TanhFactor, words*own)
	}
	return score
}

// classic completes the scores that favour words which lie close together.
func (r *run) classic(doc uint16, words, own float64) float64 {
	s, spread := &r.scorer, 1
	switch root := r.root.(type) {
	case *intersection:
		spread = s.near.spread(root.children, doc)
	case *union:
		spread = s.near.spread(root.holding(doc), doc)
	}
	if s.kind == BM25 {
		if s.explaining {
			s.enclose(0, "Final BM25 : words BM25 %.2f * document score %.2f / slop %d", words, own, spread)
		}
		return words * own / float64(spread)
	}
	norm := max(r.segment.peaks.at(doc), 1)
	if s.kind == TFIDFByLength {
		norm = max(s.length, 1)
	}
	if s.explaining {
		s.enclose(0, "Final TFIDF : words TFIDF %.2f * document score %.2f / norm %d / slop %d", words, own, norm, spread)
	}
	return own * words / float64(norm) / float64(spread)
}

func (r *run) hamming(payload []byte) float64 {
	s := &r.scorer
	if len(payload) == 0 || len(payload) != len(r.Payload) {
		if s.explaining {
			s.note("Payloads provided to scorer vary in length")
		}
		return 0
	}
	distance := 0
	for i, b := range payload {
		distance += bits.OnesCount8(b ^ r.Payload[i])
	}
	if s.explaining {
		s.note("String length is %d. Bit count is %d. Result is (1 / count + 1) = %.2f", len(payload), distance, 1/float64(distance+1))
	}
	return 1 / float64(distance+1)
}
