package index

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/shape"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

// A Document is content that has been cut into terms, or the removal of a key. It keeps its memory
// from one use to the next.
type Document struct {
	document.Content
	// Gone says that Key is to leave the index; nothing else counts then.
	Gone bool

	print                uint64
	length, peak         uint32
	occurrences          int
	bytes                []byte // in which the rest have their places
	words, tags, missing []analyzedTerm
	fields               []analyzedField
}

// Held returns about how many bytes the document keeps.
func (d *Document) Held() int { return cap(d.bytes) + 24*(cap(d.words)+cap(d.tags)) + 64*cap(d.Fields) }

// inputBytes returns about how much the document brings to a segment.
func (d *Document) inputBytes() int {
	const headerBytes, numberBytes = 32, 8
	n := headerBytes + len(d.bytes) + len(d.Key) + len(d.Payload)
	for i := range d.fields {
		n += numberBytes * (1 + len(d.fields[i].numbers))
	}
	return n
}

type analyzedTerm struct {
	hash, start, end    uint32
	details, detailsEnd uint32
	freq, mask          uint8
}

type analyzedField struct {
	tags, tagsEnd, value, valueEnd int
	numbers                        []float64
}

// An Analyzer cuts documents into terms. It serves one goroutine at a time.
type Analyzer struct {
	// Words of fewer characters than these have no stem and no sound.
	MinStem, MinPhonetic int
	// Gap is how many positions lie between the values of one text field.
	Gap int

	schema    *schema.Definition
	seed      maphash.Seed
	doc       *Document
	tokenizer text.Tokenizer
	splitter  text.Tags
	stemmer   text.Stemmer
	table     table
	tallies   []tally // beside the document's words
	positions []occurrence
	term      []byte
}

// A tally sums up the occurrences of a term.
type tally struct {
	freq        uint32
	first, last int32 // in positions, or -1
	// stem is the number of the word's stem plus one, -1 if it has no other, or 0 if that is not known.
	stem int32
	mask schema.Mask
}

type occurrence struct {
	position uint32
	next     int32
}

// Held returns about how many bytes the analyzer keeps.
func (a *Analyzer) Held() int { return a.table.bytes() + 32*cap(a.tallies) + 8*cap(a.positions) }

func (a *Analyzer) analyze(d *Document) *document.Failure {
	a.doc, a.tallies, a.positions = d, a.tallies[:0], a.positions[:0]
	if len(a.table.slots) > 1024 {
		a.table.slots = nil
	}
	clear(a.table.slots)
	a.table.count = 0
	d.bytes, d.words, d.tags, d.missing, d.fields = d.bytes[:0], d.words[:0], d.tags[:0], d.missing[:0], d.fields[:0]
	d.length, d.peak, a.tokenizer.Language = 0, 0, d.Language
	position := uint32(0)
	for i, f := range a.schema.Fields {
		v, out := &d.Fields[i], analyzedField{tags: len(d.tags)}
		switch {
		case !v.Present && f.IndexMissing:
			d.missing = append(d.missing, a.newTerm(missingTerm(f)))
		case f.Kind == schema.Numeric || f.Kind == schema.Geo:
			out.numbers = v.Numbers
		case f.NoIndex:
		case f.Kind == schema.Text:
			position = a.texts(f, v.Texts, position)
		case f.Kind == schema.Tag:
			a.tags(f, v.Texts)
		}
		out.tagsEnd, out.value = len(d.tags), len(d.bytes)
		if err := a.value(f, v.Texts); err != nil {
			return &document.Failure{Field: f, Err: err}
		}
		out.valueEnd = len(d.bytes)
		d.fields = append(d.fields, out)
	}
	d.occurrences = len(a.positions)
	a.encode()
	return nil
}

func missingTerm(f *schema.Field) []byte { return []byte{byte(f.Number), byte(f.Number >> 8)} }

func (a *Analyzer) newTerm(term []byte) analyzedTerm { return a.keep(hashOf(a.seed, term), term) }

func (a *Analyzer) keep(hash uint32, term []byte) analyzedTerm {
	d := a.doc
	d.bytes = append(d.bytes, term...)
	return analyzedTerm{hash: hash, start: uint32(len(d.bytes) - len(term)), end: uint32(len(d.bytes))}
}

func (a *Analyzer) tags(f *schema.Field, values [][]byte) {
	for _, value := range values {
		for a.splitter.Reset(value, f.Separator, f.CaseSensitive); a.splitter.Next(); {
			if len(a.splitter.Tag) > 0 || f.IndexEmpty {
				a.doc.tags = append(a.doc.tags, a.newTerm(a.splitter.Tag))
			}
		}
	}
}

// value adds what a field keeps in its column of texts.
func (a *Analyzer) value(f *schema.Field, values [][]byte) error {
	d := a.doc
	switch {
	case len(values) == 0:
	case f.Kind == schema.Shape:
		s, err := shape.Parse(string(values[0]), f.System)
		if err != nil {
			return err
		}
		d.bytes = append(appendBox(d.bytes, s.Bounds()), values[0]...)
	case f.Sortable && f.Unnormalized:
		d.bytes = append(append(d.bytes, 1), values[0]...)
	case f.Sortable:
		d.bytes = text.Fold(append(d.bytes, 1), values[0])
	}
	return nil
}

// texts adds the words of a field after a position, and returns the last one's.
func (a *Analyzer) texts(f *schema.Field, values [][]byte, position uint32) uint32 {
	weight := max(uint32(f.Weight), 1)
	for i, value := range values {
		if i > 0 {
			position += uint32(max(a.Gap-1, 0))
		}
		if len(value) == 0 && f.IndexEmpty {
			a.occur(a.intern(nil), f, weight, position)
		}
		for a.tokenizer.Reset(value, a.schema.StopWords); a.tokenizer.Next(); {
			position++
			a.word(f, a.tokenizer.Term, weight, position)
		}
	}
	return position
}

func (a *Analyzer) word(f *schema.Field, word []byte, weight, position uint32) {
	// A stem counts for a fifth of its word.
	const stemShare = 5
	n := a.intern(word)
	a.occur(n, f, weight, position)
	a.doc.length = saturated(a.doc.length, weight)
	if !f.NoStem && a.tallies[n].stem == 0 {
		number := int32(-1)
		if len(word) >= a.MinStem && utf8.RuneCount(word) >= a.MinStem {
			if stem := a.stemmer.Stem(a.doc.Language, word); string(stem) != string(word) {
				number = int32(a.form(query.Stem, stem)) + 1
			}
		}
		a.tallies[n].stem = number
	}
	if stem := a.tallies[n].stem; stem > 0 && !f.NoStem {
		a.occur(uint32(stem-1), f, max(weight/stemShare, 1), position)
	}
	if f.Phonetic && utf8.RuneCount(word) >= a.MinPhonetic {
		var buffer [8]byte
		if sound := text.Phonetic(buffer[:0], word); len(sound) > 0 {
			a.occur(a.form(query.Sound, sound), f, weight, position)
		}
	}
	for _, group := range a.schema.Synonyms.Of(word) {
		a.occur(a.form(query.Synonym, []byte(group)), f, weight, position)
	}
}

func saturated(a, b uint32) uint32 { return uint32(min(uint64(a)+uint64(b), math.MaxUint32)) }

func (a *Analyzer) form(form query.Form, term []byte) uint32 {
	a.term = append(append(a.term[:0], byte(form)), term...)
	return a.intern(a.term)
}

// intern returns a term's number among the document's words.
func (a *Analyzer) intern(term []byte) uint32 {
	d, hash := a.doc, hashOf(a.seed, term)
	n, known := a.table.find(hash, func(n uint32) bool { return string(d.bytes[d.words[n].start:d.words[n].end]) == string(term) })
	if !known {
		n = uint32(len(d.words))
		d.words, a.tallies = append(d.words, a.keep(hash, term)), append(a.tallies, tally{first: -1})
		a.table.insert(hash, n)
	}
	return n
}

func (a *Analyzer) occur(term uint32, f *schema.Field, weight, position uint32) {
	t := &a.tallies[term]
	if t.freq, t.mask = saturated(t.freq, weight), t.mask.Or(f.Mask); a.schema.NoOffsets {
		return
	}
	at := int32(len(a.positions))
	if a.positions = append(a.positions, occurrence{position, -1}); t.first < 0 {
		t.first = at
	} else {
		a.positions[t.last].next = at
	}
	t.last = at
}

// encode gives each word its posting.
func (a *Analyzer) encode() {
	d := a.doc
	for i := range a.tallies {
		t, word, details := &a.tallies[i], &d.words[i], a.term[:0]
		if d.peak = max(d.peak, t.freq); a.schema.NoFrequencies {
			t.freq = 1
		}
		if t.freq <= math.MaxUint8 && t.mask.Low <= math.MaxUint8 && t.mask.High == 0 {
			word.freq, word.mask = uint8(t.freq), uint8(t.mask.Low)
		} else {
			details = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(details, uint64(t.freq)), t.mask.Low), t.mask.High)
		}
		for at, last := t.first, uint32(0); at >= 0; at = a.positions[at].next {
			details, last = binary.AppendUvarint(details, uint64(a.positions[at].position-last)), a.positions[at].position
		}
		word.details = uint32(len(d.bytes))
		d.bytes = append(binary.AppendUvarint(d.bytes, uint64(len(details))), details...)
		word.detailsEnd, a.term = uint32(len(d.bytes)), details
	}
}
