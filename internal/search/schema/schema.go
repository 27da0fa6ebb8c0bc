// Package schema describes an index: which keys it covers and what it takes from them. It reads
// the arguments of FT.CREATE and FT.ALTER. Any part of search may call it.
package schema

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/shape"
	"github.com/sorrel-db/sorrel/internal/search/text"
	"github.com/sorrel-db/sorrel/internal/types/json/jsonpath"
)

// The limits on one definition.
const (
	MaxFields     = 1024
	MaxTextFields = 128
	// narrowTextFields is as far as FT.ALTER goes without MAXTEXTFIELDS.
	narrowTextFields = 32
	maxPrefixes      = 1024
	maxStopWords     = 1 << 16
)

// A Definition is immutable. A change makes another, in which the fields keep their numbers.
type Definition struct {
	// Args are those of an FT.CREATE, after the index's name, that gives this definition apart
	// from its synonyms.
	Args [][]byte
	// Revision grows with each change.
	Revision uint64

	JSON     bool
	Prefixes [][]byte
	// Filter, if not nil, is what a key must satisfy. FilterText is its source.
	Filter     *expr.Expr
	FilterText string

	Language text.Language
	Score    float64
	// These name the parts of a document that override Language and Score, and its payload. They may be nil.
	LanguageField, ScoreField, PayloadField *Path

	StopWords       *text.StopWords
	CustomStopWords bool
	Synonyms        Synonyms
	// TemporarySeconds, unless 0, is how long the index and its documents outlast its last use.
	TemporarySeconds int64

	NoOffsets, NoHighlight, NoFields, NoFrequencies bool
	WideText, SkipInitialScan, IndexAll             bool

	Fields     []*Field
	TextFields int
	byName     map[string]*Field
}

// Field returns the field that queries know by a name, or nil.
func (d *Definition) Field(name string) *Field { return d.byName[name] }

// Covers reports whether a key's name has one of the prefixes.
func (d *Definition) Covers(name []byte) bool {
	for _, prefix := range d.Prefixes {
		if bytes.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// TextMask returns the text fields that satisfy a condition.
func (d *Definition) TextMask(satisfies func(f *Field) bool) (m Mask) {
	for _, f := range d.Fields {
		if f.Kind == Text && satisfies(f) {
			m = m.Or(f.Mask)
		}
	}
	return m
}

// A Path names a part of a document: a field of a hash, or what a JSONPath matches.
type Path struct {
	Text []byte
	// JSON is set in an index of JSON documents.
	JSON *jsonpath.Path
}

// NewPath returns the path that a text spells in this index.
func (d *Definition) NewPath(spelling []byte) (*Path, error) {
	p := &Path{Text: bytes.Clone(spelling)}
	if !d.JSON {
		return p, nil
	}
	p.JSON = new(jsonpath.Path)
	return p, p.JSON.Parse(p.Text)
}

// A Kind is the type of a field.
type Kind uint8

// The kinds.
const (
	Text Kind = iota
	Tag
	Numeric
	Geo
	Shape
	Vector
	kinds
)

func (k Kind) String() string {
	return [...]string{"TEXT", "TAG", "NUMERIC", "GEO", "GEOSHAPE", "VECTOR"}[k]
}

// A Field is one attribute of the documents.
type Field struct {
	// Number is its place in the definition's Fields.
	Number int
	Name   string
	Path   *Path
	Kind   Kind

	Sortable, Unnormalized, NoIndex bool
	IndexEmpty, IndexMissing        bool
	SuffixTrie                      bool

	// Of a text field. Its Mask has one bit.
	Mask             Mask
	Weight           float64
	NoStem, Phonetic bool

	// Of a tag field.
	Separator     byte
	CaseSensitive bool

	System shape.System
	Vector *VectorOptions
}

// A Mask is a set of text fields.
type Mask struct{ Low, High uint64 }

// Everywhere returns the mask of all fields.
func Everywhere() Mask { return Mask{1<<64 - 1, 1<<64 - 1} }

// And returns the fields that are in both.
func (m Mask) And(o Mask) Mask { return Mask{m.Low & o.Low, m.High & o.High} }

// Or returns the fields that are in either.
func (m Mask) Or(o Mask) Mask { return Mask{m.Low | o.Low, m.High | o.High} }

// Meets reports whether a field is in both.
func (m Mask) Meets(o Mask) bool { return m.And(o) != Mask{} }
