package index

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

// A lexicon picks one of each segment's dictionaries: the tags of a field by its number, or one of these.
type lexicon int

const (
	ofWords   lexicon = -1
	ofMissing lexicon = -2
)

func (l lexicon) in(c *contents) *dictionary {
	switch l {
	case ofWords:
		return &c.words
	case ofMissing:
		return &c.missing
	}
	return &c.field(int(l)).tags
}

// term matches the documents that have a word or a tag.
type term struct {
	postings
	text    string
	lexicon lexicon
	// numbers has the term's number in each segment plus one, or 0.
	numbers    []uint32
	fields     schema.Mask
	restricted bool // to fewer fields than there are
	weight     float64
	holders    int // of the live documents
	idf        float64
	at         int
	peak       uint64 // the greatest frequency in the segment, or 0 if that is not known
}

func (r *run) newTerm(n *query.Node, l lexicon, text string) *term {
	const termBytes = 256
	r.charge(termBytes + 4*len(r.view.segments))
	t := &term{text: text, lexicon: l, numbers: make([]uint32, len(r.view.segments)), fields: n.Fields, weight: n.Weight}
	t.restricted = l == ofWords && n.Fields.And(r.textFields) != r.textFields && !r.view.schema.NoFields
	return t
}

// term looks one up, and returns nil if no segment has it.
func (r *run) term(n *query.Node, l lexicon, spelling []byte) *term {
	var t *term
	hash := hashOf(r.store.seed, spelling)
	for i := range r.view.segments {
		if number, found := l.in(r.view.segments[i].contents).find(hash, spelling); found {
			if t == nil {
				t = r.newTerm(n, l, string(spelling))
			}
			t.numbers[i] = number + 1
		}
	}
	return t
}

// countHolders counts the live documents that have a term. Long lists count by their segment's share
// of live documents.
func (r *run) countHolders(t *term) {
	const exactly = 512
	for i, number := range t.numbers {
		if number == 0 {
			continue
		}
		seg := &r.view.segments[i]
		d := t.lexicon.in(seg.contents)
		if count := d.count(number - 1); seg.alive == seg.size || count > exactly && !r.exact && r.Own == nil {
			t.holders += max(min(count, seg.size)*seg.alive/seg.size, 1)
			continue
		}
		r.scratch.reset()
		d.open(&t.postings, number-1, seg.size, &r.scratch)
		for _, doc := range t.docs {
			if seg.live.has(doc) {
				t.holders++
			}
		}
	}
}

func (t *term) bind(r *run) int {
	t.docs, t.dense, t.at, t.peak = nil, nil, 0, 0
	if number := t.numbers[r.ordinal]; number != 0 && r.afford(0) {
		t.lexicon.in(r.segment.contents).open(&t.postings, number-1, r.segment.size, &r.scratch)
	}
	return len(t.docs)
}

func (t *term) list(dst []uint16) []uint16 { return append(dst, t.docs...) }

func (t *term) fill(dst bitset) {
	switch {
	case t.restricted:
		for i, doc := range t.docs {
			if t.within(i, t.fields) {
				dst.add(doc)
			}
		}
	case t.dense != nil:
		dst.unite(t.dense)
	default:
		dst.addAll(t.docs)
	}
}

// find returns the place of a document's posting, or of the next.
func (t *term) find(doc uint16) int {
	if t.at >= len(t.docs) || t.docs[t.at] != doc {
		t.at = seek(t.docs, t.at, doc)
	}
	return t.at
}

func (t *term) has(doc uint16) bool {
	if t.dense != nil && !t.restricted {
		return t.dense.has(doc)
	}
	i := t.find(doc)
	return i < len(t.docs) && t.docs[i] == doc && (!t.restricted || t.within(i, t.fields))
}

func (t *term) positions(dst []uint32, doc uint16) []uint32 {
	if t.lexicon != ofWords {
		return dst
	}
	return t.appendPositions(dst, t.find(doc))
}

func (t *term) score(s *scorer) float64 {
	switch {
	case t.lexicon == ofMissing:
		return s.nothing()
	case t.lexicon != ofWords && s.kind.standard():
		return s.term(t, 0) // A tag only filters.
	case t.lexicon != ofWords:
		return s.term(t, 1)
	case !s.bounding:
		return s.term(t, t.frequency(t.find(s.doc)))
	case t.peak == 0:
		// Subtracting one makes the 0 of a wide posting the greatest.
		greatest := uint8(0)
		for _, freq := range t.freqs {
			greatest = max(greatest, freq-1)
		}
		if t.peak = uint64(greatest) + 1; greatest == math.MaxUint8 {
			t.peak = math.MaxUint32
		}
	}
	return s.term(t, t.peak)
}

// form returns the term without the byte that marks its form.
func (t *term) form() (query.Form, string) {
	if t.lexicon == ofWords && t.text != "" && query.Form(t.text[0]) >= query.Synonym {
		return query.Form(t.text[0]), t.text[1:]
	}
	return query.Word, t.text
}

func (t *term) shown() string {
	form, text := t.form()
	return form.Mark() + text
}

func (t *term) describe() Step {
	switch t.lexicon {
	case ofWords:
		return Step{Type: "TEXT", Term: t.shown(), Docs: t.holders}
	case ofMissing:
		return Step{Type: "MISSING"}
	}
	return Step{Type: "TAG", Term: t.text, Docs: t.holders}
}

// expand returns, in order, the terms that a pattern fits, and at most one more than a limit.
func (r *run) expand(n *query.Node, l lexicon, limit int) []*term {
	terms, p := map[string]*term{}, newPattern(n)
	for i := range r.view.segments {
		d := l.in(r.view.segments[i].contents)
		p.search(d, r, func(number uint32, spelling []byte) bool {
			if l == ofWords && len(spelling) > 0 && query.Form(spelling[0]) >= query.Synonym {
				return true
			}
			t := terms[string(spelling)]
			if t == nil {
				if len(terms) > limit {
					return false
				}
				t = r.newTerm(n, l, string(spelling))
				t.weight, terms[t.text] = 1, t
			}
			t.numbers[i] = number + 1
			return true
		})
	}
	return slices.SortedFunc(maps.Values(terms), func(a, b *term) int { return bytes.Compare([]byte(a.text), []byte(b.text)) })
}

// A pattern picks terms from dictionaries.
type pattern struct {
	op           query.Op
	text, prefix []byte
	fuzzy        text.Fuzzy
}

func newPattern(n *query.Node) *pattern {
	p := &pattern{op: n.Op, text: []byte(n.Text)}
	switch n.Op {
	case query.Prefix:
		p.prefix = p.text
	case query.Wildcard:
		p.prefix = text.WildcardPrefix(p.text)
	case query.Fuzzy:
		p.fuzzy = text.NewFuzzy(p.text, n.Distance)
	default:
	}
	return p
}

// fits reports whether a term does. If not, no term fits that shares its first hopeless bytes, unless that is 0.
func (p *pattern) fits(term []byte) (ok bool, hopeless int) {
	switch p.op {
	case query.Prefix:
		return bytes.HasPrefix(term, p.text), 0
	case query.Suffix:
		return bytes.HasSuffix(term, p.text), 0
	case query.Infix:
		return bytes.Contains(term, p.text), 0
	case query.Wildcard:
		return text.MatchWildcard(p.text, term), 0
	default:
	}
	band := p.fuzzy.Start()
	for at := 0; at < len(term); {
		r, size := utf8.DecodeRune(term[at:])
		if at += size; !p.fuzzy.Step(&band, r) {
			if r == utf8.RuneError {
				return false, 0
			}
			return false, at
		}
	}
	_, ok = p.fuzzy.Reached(&band)
	return ok && len(term) > 0, 0
}

func (p *pattern) search(d *dictionary, r *run, visit func(number uint32, term []byte) bool) {
	if d.loose != nil || len(p.prefix) == 0 && p.op != query.Fuzzy {
		for n := 0; n < d.size() && r.tick(); n++ {
			if ok, _ := p.fits(d.terms.at(n)); ok && !visit(uint32(n), d.terms.at(n)) {
				return
			}
		}
		return
	}
	at := func(i int) []byte { return d.terms.at(int(d.sorted[i])) }
	i := sort.Search(len(d.sorted), func(i int) bool { return bytes.Compare(at(i), p.prefix) >= 0 })
	for i < len(d.sorted) && bytes.HasPrefix(at(i), p.prefix) && r.tick() {
		term := at(i)
		ok, hopeless := p.fits(term)
		if ok && !visit(d.sorted[i], term) {
			return
		}
		if i++; hopeless > 0 {
			reach := 1
			for i+reach <= len(d.sorted) && bytes.HasPrefix(at(i+reach-1), term[:hopeless]) {
				i, reach = i+reach, 2*reach
			}
			i += sort.Search(min(reach-1, len(d.sorted)-i), func(j int) bool { return !bytes.HasPrefix(at(i+j), term[:hopeless]) })
		}
	}
}
