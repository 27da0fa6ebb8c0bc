package excerpt

import (
	"cmp"
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/text"
)

// maxGrowthBytes is how much longer than its text a result may get. Later matches stay unmarked,
// and later fragments are left out.
const maxGrowthBytes = 64 << 20

// A Matcher says which term of the query, if any, a word of a document stands for.
type Matcher func(word []byte) (term int, ok bool)

// A match is a word's place in a text, in bytes and in words.
type match struct{ start, end, position, term int }

// Apply returns the value of a field as the options want it shown.
func (o *Options) Apply(field string, value []byte, language text.Language, matches Matcher) []byte {
	h, s := last(o.highlights, field), last(o.summaries, field)
	if h == nil && s == nil {
		return value
	}
	e := editor{value: value, marks: h}
	tokens := text.Tokenizer{Language: language}
	for tokens.Reset(value, nil); tokens.Next(); {
		if term, ok := matches(tokens.Term); ok {
			e.matches = append(e.matches, match{tokens.Start, tokens.End, tokens.Position, term})
		}
	}
	if s == nil {
		e.copy(0, len(value), func(b []byte) { e.out = append(e.out, b...) })
	} else {
		e.summarize(s, &tokens)
	}
	return e.out
}

type editor struct {
	value   []byte
	marks   *highlight // or nil
	matches []match    // that have not been passed
	out     []byte
}

func (e *editor) full() bool { return len(e.out) >= len(e.value)+maxGrowthBytes }

// copy writes a part of the value, with tags around its matches. Parts come in order. Matches that
// touch, as the characters of a Chinese word do, share their tags.
func (e *editor) copy(from, to int, write func([]byte)) {
	for e.marks != nil && len(e.matches) > 0 && e.matches[0].end <= to && !e.full() {
		m := e.matches[0]
		for e.matches = e.matches[1:]; len(e.matches) > 0 && e.matches[0].start == m.end && m.end < to; e.matches = e.matches[1:] {
			m.end = e.matches[0].end
		}
		if m.end > from {
			m.start = max(m.start, from)
			write(e.value[from:m.start])
			e.out = append(append(append(e.out, e.marks.open...), e.value[m.start:m.end]...), e.marks.close...)
			from = m.end
		}
	}
	write(e.value[from:to])
}

// A fragment is a run of words, by position.
type fragment struct{ first, last, terms, matches int }

// fragments returns the passages with the most different terms, with their context, in order.
func (e *editor) fragments(s *summary) []fragment {
	var all []fragment
	seenIn := map[int]int{}
	for _, m := range e.matches {
		if len(all) == 0 || m.position-all[len(all)-1].first >= s.words {
			all = append(all, fragment{first: m.position})
		}
		f := &all[len(all)-1]
		if f.last, f.matches = m.position, f.matches+1; seenIn[m.term] != len(all) {
			seenIn[m.term], f.terms = len(all), f.terms+1
		}
	}
	slices.SortStableFunc(all, func(a, b fragment) int { return cmp.Or(b.terms-a.terms, b.matches-a.matches) })
	all = all[:min(len(all), s.fragments)]
	slices.SortFunc(all, func(a, b fragment) int { return a.first - b.first })
	for i, floor := 0, 1; i < len(all); i++ {
		f := &all[i]
		context := max(s.words-(f.last-f.first+1), 0) / 2
		if f.first, f.last = max(f.first-context, floor), f.last+context; i+1 < len(all) {
			f.last = min(f.last, all[i+1].first-1)
		}
		floor = f.last + 1
	}
	return all
}

// summarize writes the fragments, or the beginning of a text that has none.
func (e *editor) summarize(s *summary, tokens *text.Tokenizer) {
	fragments, separator, matchedTo := e.fragments(s), s.separator, len(e.value)
	if len(fragments) == 0 {
		fragments, separator = []fragment{{first: 1, last: max(s.words, 1)}}, ""
	} else {
		matchedTo = e.matches[len(e.matches)-1].end
	}
	tokens.Reset(e.value, nil)
	for _, f := range fragments {
		if e.full() {
			return
		}
		from, to := 0, 0
		for tokens.Position < f.last && tokens.Next() {
			if tokens.Position == f.first {
				from = tokens.Start
			}
			// As in Redis, context stops short of a word that ends the text.
			if to = tokens.End; to == len(e.value) && to > matchedTo {
				to = tokens.Start
			}
		}
		e.copy(from, to, e.writeOnOneLine)
		e.out = append(e.out, separator...)
	}
}

// writeOnOneLine writes one space for each run of spaces and line ends.
func (e *editor) writeOnOneLine(b []byte) {
	for i, c := range b {
		if c > ' ' {
			e.out = append(e.out, c)
		} else if i == 0 || b[i-1] > ' ' {
			e.out = append(e.out, ' ')
		}
	}
}
