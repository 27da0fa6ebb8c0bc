package query

import (
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

// Expansion says which other forms a word has.
type Expansion struct {
	Schema   *schema.Definition
	Language text.Language
	// MinPhonetic is the fewest characters of a word that has a sound.
	MinPhonetic int
}

// Expand turns each word that is not verbatim into the union of its forms, in place.
func (e *Expansion) Expand(root *Node) error { return e.expand(root, 0) }

func (e *Expansion) expand(n *Node, phonetic int8) error {
	if n == nil || n.Verbatim || n.Op == Phrase {
		return nil
	}
	if n.Phonetic != 0 {
		phonetic = n.Phonetic
	}
	if n.Op == Term {
		return e.term(n, phonetic)
	}
	for _, child := range n.Children {
		if err := e.expand(child, phonetic); err != nil {
			return err
		}
	}
	return nil
}

func (e *Expansion) term(n *Node, phonetic int8) error {
	var forms []*Node
	add := func(form Form, text string, fields schema.Mask) {
		other := New(Term)
		other.Form, other.Text, other.Fields, other.Expanded = form, text, fields, true
		forms = append(forms, other)
	}
	for _, group := range e.Schema.Synonyms.Of([]byte(n.Text)) {
		add(Synonym, group, n.Fields)
	}
	length := utf8.RuneCountInString(n.Text)
	sounded := n.Fields.Meets(e.Schema.TextMask(func(f *schema.Field) bool { return f.Phonetic }))
	if phonetic != 0 && !sounded {
		return resp.Error("field does not support phonetics")
	}
	if sounded && phonetic >= 0 && length >= e.MinPhonetic {
		if sound := text.Phonetic(nil, []byte(n.Text)); len(sound) > 0 {
			add(Sound, string(sound), n.Fields)
		}
	}
	stemmed := n.Fields
	if stemmed != schema.Everywhere() {
		stemmed = stemmed.And(e.Schema.TextMask(func(f *schema.Field) bool { return !f.NoStem }))
	}
	if e.Language.Stems() && stemmed != (schema.Mask{}) {
		stem := e.Language.Stem(n.Text)
		if add(Stem, stem, stemmed); stem != n.Text {
			add(Word, stem, stemmed)
		}
	}
	if len(forms) > 0 {
		word := New(Term)
		word.Text, word.Fields = n.Text, n.Fields
		n.Op, n.Children = Or, append([]*Node{word}, forms...)
	}
	return nil
}
