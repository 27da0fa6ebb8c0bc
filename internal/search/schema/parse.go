package schema

import (
	"bytes"
	"maps"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/shape"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

func cloneAll(args [][]byte) [][]byte {
	cloned := make([][]byte, len(args))
	for i, arg := range args {
		cloned[i] = bytes.Clone(arg)
	}
	return cloned
}

// Parse reads the arguments of FT.CREATE after the index's name.
func Parse(args [][]byte) (*Definition, error) {
	d := &Definition{Args: cloneAll(args), Score: 1, StopWords: text.DefaultStopWords(), byName: map[string]*Field{}}
	p := protocol.NewArgs(d.Args)
	for p.Err() == nil && !p.Word("SCHEMA") {
		if !p.More() {
			return nil, resp.Error("No schema found")
		}
		d.option(&p)
	}
	for _, path := range []**Path{&d.LanguageField, &d.ScoreField, &d.PayloadField} {
		if *path != nil {
			*path = d.path(&p, (*path).Text)
		}
	}
	if len(d.Prefixes) == 0 {
		d.Prefixes = [][]byte{{}}
	}
	d.addFields(&p, MaxTextFields)
	d.WideText = d.WideText || d.TextFields > narrowTextFields
	return d, p.Err()
}

// WithFields returns the definition with further fields, given as to FT.ALTER.
func (d *Definition) WithFields(args [][]byte) (*Definition, error) {
	next := *d
	next.Revision++
	next.Args = append(slices.Clip(d.Args), cloneAll(args)...)
	next.Fields, next.byName = slices.Clip(d.Fields), maps.Clone(d.byName)
	p, limit := protocol.NewArgs(next.Args[len(d.Args):]), narrowTextFields
	if d.WideText {
		limit = MaxTextFields
	}
	next.addFields(&p, limit)
	if err := p.Err(); err != nil {
		return nil, err
	}
	// A name such as SORTABLE would be read back as an option of the field before it.
	if again, err := Parse(next.Args); err != nil || len(again.Fields) != len(next.Fields) {
		return nil, protocol.Errorf("The name of the field `%s` is that of an option", engine.Excerpt(args[0]))
	}
	return &next, nil
}

func (d *Definition) option(p *protocol.Args) {
	switch {
	case p.Word("ON"):
		d.JSON = p.Word("JSON")
		p.Require(d.JSON || p.Word("HASH"), resp.Error("Invalid rule type"))
	case p.Word("PREFIX"):
		d.Prefixes = p.List("PREFIX", maxPrefixes)
	case p.Word("FILTER"):
		d.FilterText = string(p.Value("FILTER"))
		var err error
		if d.Filter, err = expr.Parse(d.FilterText, nil); err != nil {
			p.Fail(resp.Error(err.Error()))
		}
	case p.Word("LANGUAGE"):
		var known bool
		d.Language, known = text.ParseLanguage(string(p.Value("LANGUAGE")))
		p.Require(known, resp.Error("Invalid language"))
	case p.Word("SCORE"):
		d.Score = p.FloatOr(resp.Error("Invalid score"))
		p.Require(d.Score >= 0 && d.Score <= 1, resp.Error("Invalid score"))
	case p.Word("LANGUAGE_FIELD"):
		d.LanguageField = &Path{Text: p.Value("LANGUAGE_FIELD")}
	case p.Word("SCORE_FIELD"):
		d.ScoreField = &Path{Text: p.Value("SCORE_FIELD")}
	case p.Word("PAYLOAD_FIELD"):
		d.PayloadField = &Path{Text: p.Value("PAYLOAD_FIELD")}
	case p.Word("TEMPORARY"):
		d.TemporarySeconds = p.Integer("TEMPORARY", 0, math.MaxInt32)
	case p.Word("STOPWORDS"):
		var words []string
		for _, word := range p.List("STOPWORDS", maxStopWords) {
			words = append(words, string(word))
		}
		d.StopWords, d.CustomStopWords = text.NewStopWords(words), true
	case p.Word("INDEXALL"):
		d.IndexAll = p.Word("ENABLE")
		p.Require(d.IndexAll || p.Word("DISABLE"), resp.Error("Invalid argument for `INDEXALL`, use ENABLE/DISABLE"))
	default:
		d.flag(p)
	}
}

func (d *Definition) flag(p *protocol.Args) {
	switch {
	case p.Word("NOOFFSETS"):
		d.NoOffsets, d.NoHighlight = true, true
	case p.Word("NOHL"):
		d.NoHighlight = true
	case p.Word("NOFIELDS"):
		d.NoFields = true
	case p.Word("NOFREQS"):
		d.NoFrequencies = true
	case p.Word("MAXTEXTFIELDS"):
		d.WideText = true
	case p.Word("SKIPINITIALSCAN"):
		d.SkipInitialScan = true
	case p.Word("ASYNC"):
	default:
		p.Fail(protocol.Errorf("Unknown argument `%s`", engine.Excerpt(p.Bytes())))
	}
}

func (d *Definition) path(p *protocol.Args, spelling []byte) *Path {
	path, err := d.NewPath(spelling)
	if err != nil {
		p.Fail(protocol.Errorf("Invalid JSONPath '%s': %v", engine.Excerpt(spelling), err))
	}
	return path
}

func (d *Definition) addFields(p *protocol.Args, textLimit int) {
	p.Require(p.More(), resp.Error("Fields arguments are missing"))
	for p.More() {
		f := d.field(p)
		switch {
		case p.Err() != nil:
		case f.Name == "":
			p.Fail(resp.Error("Field name cannot be empty"))
		case d.byName[f.Name] != nil:
			p.Fail(protocol.Errorf("Duplicate field in schema - %s", engine.Excerpt([]byte(f.Name))))
		case len(d.Fields) == MaxFields:
			p.Fail(protocol.Errorf("Schema is limited to %d fields", MaxFields))
		case f.Kind != Text || f.NoIndex:
		case d.TextFields == MaxTextFields:
			p.Fail(protocol.Errorf("Schema is limited to %d TEXT fields", MaxTextFields))
		case d.TextFields >= textLimit:
			p.Fail(resp.Error("Cannot add more fields. Declare index with wide fields to allow adding unlimited fields"))
		case d.TextFields < 64:
			f.Mask.Low = 1 << d.TextFields
			d.TextFields++
		default:
			f.Mask.High = 1 << (d.TextFields - 64)
			d.TextFields++
		}
		d.Fields, d.byName[f.Name] = append(d.Fields, f), f
	}
}

func (d *Definition) field(p *protocol.Args) *Field {
	f := &Field{Number: len(d.Fields), Path: d.path(p, p.Bytes()), Weight: 1, System: shape.Spherical}
	if f.Name = string(f.Path.Text); p.Word("AS") {
		p.Require(p.More(), resp.Error("AS requires an argument"))
		f.Name = string(p.Bytes())
	}
	name := engine.Excerpt([]byte(f.Name))
	if !p.More() {
		p.Fail(protocol.Errorf("Field `%s` does not have a type", name))
	}
	for f.Kind < kinds && !p.Word(f.Kind.String()) {
		f.Kind++
	}
	switch f.Kind {
	case kinds:
		p.Fail(protocol.Errorf("Invalid field type for field `%s`", name))
	case Tag:
		if !d.JSON {
			f.Separator = ','
		}
	case Vector:
		f.Vector = parseVector(p)
	default:
	}
	for f.kindOption(p) || f.commonOption(p) {
		continue
	}
	if f.NoIndex && f.IndexMissing {
		p.Fail(protocol.Errorf("'Field `%s` cannot be defined with both `NOINDEX` and `INDEXMISSING`'", name))
	}
	f.Unnormalized = f.Sortable && (f.Unnormalized || f.Kind == Numeric || f.CaseSensitive || d.JSON)
	return f
}

func (f *Field) commonOption(p *protocol.Args) bool {
	switch {
	case p.Word("INDEXMISSING"):
		f.IndexMissing = true
	case f.Kind == Vector:
		return false
	case p.Word("SORTABLE"):
		f.Sortable, f.Unnormalized = true, p.Word("UNF")
	case p.Word("NOINDEX"):
		f.NoIndex = true
	default:
		return false
	}
	return true
}

func (f *Field) kindOption(p *protocol.Args) bool {
	words := f.Kind == Text || f.Kind == Tag
	switch {
	case words && p.Word("INDEXEMPTY"):
		f.IndexEmpty = true
	case words && p.Word("WITHSUFFIXTRIE"):
		f.SuffixTrie = true
	case f.Kind == Text && p.Word("NOSTEM"):
		f.NoStem = true
	case f.Kind == Text && p.Word("WEIGHT"):
		f.Weight = p.Real("weight", 0, math.MaxInt32)
	case f.Kind == Text && p.Word("PHONETIC"):
		f.Phonetic = p.Word("dm:en") || p.Word("dm:fr") || p.Word("dm:pt") || p.Word("dm:es")
		p.Require(f.Phonetic, resp.Error("Matcher Format: <2 chars algorithm>:<2 chars language>. Support algorithms: "+
			"double metaphone (dm). Supported languages: English (en), French (fr), Portuguese (pt) and Spanish (es)"))
	case f.Kind == Tag && p.Word("CASESENSITIVE"):
		f.CaseSensitive = true
	case f.Kind == Tag && p.Word("SEPARATOR"):
		p.Require(p.More(), resp.Error("SEPARATOR requires an argument"))
		if separator := p.Bytes(); len(separator) == 1 {
			f.Separator = separator[0]
		} else {
			p.Fail(protocol.Errorf("Tag separator must be a single character. Got `%s`", engine.Excerpt(separator)))
		}
	case f.Kind == Shape && p.Word("FLAT"):
		f.System = shape.Flat
	case f.Kind == Shape && p.Word("SPHERICAL"):
		f.System = shape.Spherical
	default:
		return false
	}
	return true
}
