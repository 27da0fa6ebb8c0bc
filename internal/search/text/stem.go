package text

import (
	"strings"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
	"github.com/zeebo/xxh3"
)

// A Language chooses the rules of stemming. Its zero value is English. Files hold its name.
type Language uint8

// English is the language of an index that names none.
const English Language = 0

// languages has every name that an index accepts. Those without rules match words as written.
var languages = [...]struct {
	name string
	stem func(*snowballstem.Env) bool
}{
	{"english", english.Stem},
	{"arabic", arabic.Stem},
	{"armenian", nil},
	{"basque", nil},
	{"catalan", nil},
	{"danish", danish.Stem},
	{"dutch", dutch.Stem},
	{"finnish", finnish.Stem},
	{"french", french.Stem},
	{"german", german.Stem},
	{"greek", stemGreek},
	{"hindi", nil},
	{"hungarian", hungarian.Stem},
	{"indonesian", nil},
	{"irish", irish.Stem},
	{"italian", italian.Stem},
	{"lithuanian", nil},
	{"malay", nil},
	{"nepali", nil},
	{"norwegian", norwegian.Stem},
	{"portuguese", portuguese.Stem},
	{"romanian", romanian.Stem},
	{"russian", russian.Stem},
	{"serbian", nil},
	{"spanish", spanish.Stem},
	{"swedish", swedish.Stem},
	{"tagalog", nil},
	{"tamil", tamil.Stem},
	{"turkish", turkish.Stem},
	{"yiddish", nil},
	// The last have no spaces. Their rules are for the Latin words among the characters.
	{"chinese", english.Stem},
	{"japanese", english.Stem},
	{"thai", english.Stem},
}

// ParseLanguage finds a language by its English name, in any case.
func ParseLanguage(name string) (Language, bool) {
	for i := range languages {
		if strings.EqualFold(languages[i].name, name) {
			return Language(i), true
		}
	}
	return English, false
}

func (l Language) String() string { return languages[l].name }

// Unspaced reports whether the language is written without spaces between its words.
func (l Language) Unspaced() bool { return int(l) >= len(languages)-3 }

// Stems reports whether the language has rules of stemming.
func (l Language) Stems() bool { return languages[l].stem != nil }

// maxStemmedBytes exceeds any real word. The rules copy a word for each change that they make.
const maxStemmedBytes = 128

// Stem returns the stem of a term, or the term if it has no other.
func (l Language) Stem(term string) string { return l.stemIn(new(snowballstem.Env), term) }

func (l Language) stemIn(env *snowballstem.Env, term string) string {
	if !l.Stems() || len(term) > maxStemmedBytes || !utf8.ValidString(term) {
		return term
	}
	env.SetCurrent(term)
	languages[l].stem(env)
	if env.Current() == "" {
		return term
	}
	return env.Current()
}

// A Stemmer remembers recent stems in 256 KB, since the rules cost more than all the rest of
// indexing a word. Its zero value is ready; it serves one goroutine at a time.
type Stemmer struct {
	slots *[stemSlots]stemSlot
	env   snowballstem.Env
}

const stemSlots = 4096

// A stemSlot fills one cache line.
type stemSlot struct {
	language           Language
	termSize, stemSize uint8
	bytes              [61]byte // the term, then the stem
}

// Stem is Language.Stem. The result is read-only and lives until the next call.
func (s *Stemmer) Stem(l Language, term []byte) []byte {
	if !l.Stems() || len(term) == 0 {
		return term
	}
	if s.slots == nil {
		s.slots = new([stemSlots]stemSlot)
	}
	slot := &s.slots[xxh3.Hash(term)%stemSlots]
	if slot.language != l || string(slot.bytes[:slot.termSize]) != string(term) {
		stem := l.stemIn(&s.env, string(term))
		if len(term)+len(stem) > len(slot.bytes) {
			return []byte(stem)
		}
		slot.language, slot.termSize, slot.stemSize = l, uint8(len(term)), uint8(len(stem))
		copy(slot.bytes[copy(slot.bytes[:], term):], stem)
	}
	return slot.bytes[slot.termSize : slot.termSize+slot.stemSize]
}
