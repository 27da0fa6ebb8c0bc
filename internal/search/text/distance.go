package text

import "unicode/utf8"

// MaxDistance is the most edits that a Fuzzy can allow.
const MaxDistance = 4

// A Fuzzy measures how far terms are from one word, in characters inserted, deleted or replaced
// (Levenshtein's distance). It only fills the band of the table that lies within its limit, so
// its time is linear. It is immutable.
type Fuzzy struct {
	word  []rune
	limit int
}

// NewFuzzy prepares a word for distances up to limit, which is at most MaxDistance.
func NewFuzzy(word []byte, limit int) Fuzzy {
	return Fuzzy{[]rune(string(word)), min(max(limit, 0), MaxDistance)}
}

// A Band is the state of a comparison after some characters of a term. A walk of sorted terms
// or of a trie can keep one for each prefix.
type Band struct {
	read int
	// cells[d] is the distance from what was read to the word's first read+d-limit characters.
	cells [2*MaxDistance + 2]uint8
}

const far = MaxDistance + 1

// Start returns the state before a term's first character.
func (f Fuzzy) Start() (b Band) {
	for d := range b.cells {
		b.cells[d] = far
		if n := d - f.limit; n >= 0 && n <= min(f.limit, len(f.word)) {
			b.cells[d] = uint8(n)
		}
	}
	return b
}

// Step reads one character, and reports whether any term that begins so can be within the limit.
func (f Fuzzy) Step(b *Band, r rune) bool {
	b.read++
	left, best := uint8(far), uint8(far)
	for d := 0; d <= 2*f.limit; d++ {
		cell := uint8(far)
		if n := b.read + d - f.limit; n >= 0 && n <= len(f.word) {
			replace := b.cells[d] + 1
			if n > 0 && f.word[n-1] == r {
				replace--
			}
			cell = min(replace, b.cells[d+1]+1, left+1, far)
		}
		b.cells[d], left, best = cell, cell, min(best, cell)
	}
	return int(best) <= f.limit
}

// Reached returns the distance from what was read to the word, and whether it is within the limit.
func (f Fuzzy) Reached(b *Band) (int, bool) {
	d := len(f.word) - b.read + f.limit
	if d < 0 || d > 2*f.limit {
		return far, false
	}
	return int(b.cells[d]), int(b.cells[d]) <= f.limit
}

// Distance returns the distance to a term, and whether it is within the limit.
func (f Fuzzy) Distance(term []byte) (int, bool) {
	if len(term) < len(f.word)-f.limit {
		return far, false
	}
	b := f.Start()
	for len(term) > 0 {
		r, size := utf8.DecodeRune(term)
		if term = term[size:]; !f.Step(&b, r) {
			return far, false
		}
	}
	return f.Reached(&b)
}
