// Package document reads hashes and JSON values as search sees them: the content that an index
// takes in, and the fields that a reply shows. The caller holds the key's shard.
package document

import (
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/text"
	"github.com/sorrel-db/sorrel/internal/types/hash"
	"github.com/sorrel-db/sorrel/internal/types/json"
	"github.com/sorrel-db/sorrel/internal/types/json/jsonpath"
)

// KindOf returns the kind of the records that a definition covers.
func KindOf(d *schema.Definition) record.Kind {
	if d.JSON {
		return json.Type.Kind
	}
	return hash.Type.Kind
}

// A Source reads one record at a time. Its zero value is ready for Open. What it returns is good
// until its next call, and no longer than the shard is held.
type Source struct {
	record    *record.Record
	finder    jsonpath.Finder
	evaluator expr.Evaluator
	row       []expr.Value
	buffer    []byte
}

// Open starts on a record that is a hash or a JSON document.
func (s *Source) Open(r *record.Record) {
	s.record = r
	s.finder.Reset()
}

// Matches returns what a path of a JSON index finds.
func (s *Source) Matches(path *schema.Path) ([]jsonpath.Match, error) {
	return s.finder.Find(s.record.Mem, s.record.Value(), path.JSON)
}

// Text returns the value at a path as a reply shows it: a string as it is, and other JSON as its
// text. With several, it is the JSON array of all matches, as in dialect 3; otherwise the first.
func (s *Source) Text(path *schema.Path, several bool) (value []byte, found bool) {
	if path.JSON == nil {
		var slot hash.Slot
		hash.Of(s.record).Find(path.Text, &slot)
		return slot.Value, slot.Found
	}
	matches, err := s.Matches(path)
	if err != nil || len(matches) == 0 {
		return nil, false
	}
	m, first := s.record.Mem, matches[0].Value
	switch {
	case several:
		s.buffer = s.buffer[:0]
		for _, match := range matches {
			s.buffer = json.AppendText(append(s.buffer, ','), m, match.Value)
		}
		s.buffer[0], s.buffer = '[', append(s.buffer, ']')
	case first.Kind() == json.String:
		return json.Unescape(first.Text(m)), true
	case first.Kind() == json.Null:
		return nil, false
	case first.Kind() == json.Boolean:
		if s.buffer = json.AppendText(s.buffer[:0], m, first); s.buffer[0] == 't' {
			return []byte("1"), true
		}
		return []byte("0"), true
	default:
		s.buffer = json.AppendText(s.buffer[:0], m, first)
	}
	return s.buffer, true
}

// Each visits all fields of a hash. A JSON document has the one field "$", with all its text.
func (s *Source) Each(several bool, visit func(name, value []byte)) {
	if s.record.Kind() == hash.Type.Kind {
		for f := range hash.Of(s.record).All() {
			visit(f.Key, f.Value)
		}
		return
	}
	s.buffer = append(json.AppendText(append(s.buffer[:0], '$', '['), s.record.Mem, s.record.Value()), ']')
	if several {
		visit(s.buffer[:1], s.buffer[1:])
	} else {
		visit(s.buffer[:1], s.buffer[2:len(s.buffer)-1])
	}
}

// Passes reports whether the record satisfies the definition's filter.
func (s *Source) Passes(d *schema.Definition) bool {
	if d.Filter == nil {
		return true
	}
	s.row = s.row[:0]
	for _, name := range d.Filter.Properties() {
		s.row = append(s.row, s.property(d, name))
	}
	verdict, err := s.evaluator.Eval(d.Filter, s.row)
	return err == nil && verdict.True()
}

func (s *Source) property(d *schema.Definition, name string) (v expr.Value) {
	if name == "__key" {
		return expr.String(string(s.record.Key()))
	}
	f := d.Field(name)
	if f == nil {
		path, err := d.NewPath([]byte(name))
		if err != nil {
			return v
		}
		f = &schema.Field{Path: path}
	}
	if text, found := s.Text(f.Path, false); found {
		v = expr.String(string(text))
		if n, ok := v.Float(); ok && f.Kind == schema.Numeric {
			return expr.Number(n)
		}
	}
	return v
}

// Value returns what is at a path for an expression to compute with, which is the first match. With
// several, a reply shows it as Text would.
func (s *Source) Value(path *schema.Path, several bool) (v expr.Value) {
	if path.JSON != nil {
		matches, err := s.Matches(path)
		switch {
		case err != nil || len(matches) == 0:
			return v
		case matches[0].Value.IsNumber():
			v = expr.Number(matches[0].Value.Float())
		case matches[0].Value.Kind() == json.Boolean:
			v = expr.Bool(matches[0].Value.Bool())
		case matches[0].Value.Kind() == json.Null:
			v = expr.Null()
		}
	}
	if v.Kind() == expr.KindMissing {
		if text, found := s.Text(path, false); found {
			v = expr.String(string(text))
		}
	}
	if several && path.JSON != nil {
		text, _ := s.Text(path, true)
		v = v.ShownAs(expr.String(string(text)))
	}
	return v
}

// Language returns the language of the record's texts.
func (s *Source) Language(d *schema.Definition) text.Language {
	if d.LanguageField != nil {
		name, _ := s.Text(d.LanguageField, false)
		if language, known := text.ParseLanguage(string(name)); known {
			return language
		}
	}
	return d.Language
}
