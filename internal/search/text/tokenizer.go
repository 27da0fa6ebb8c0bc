// Package text turns text into the terms that an index holds and a query looks up: words, tags,
// stems and sounds. It also compares terms by edit distance and by wildcard. It imports nothing
// of the server, and any part of search may call it.
package text

import (
	"unicode"
	"unicode/utf8"
)

// A Token is one word of a text.
type Token struct {
	// Term is the word in lower case, without its escapes. It lies in the text or in the
	// tokenizer, is read-only, and lives until the next call of Next.
	Term []byte
	// Start and End bound the word's bytes in the text.
	Start, End int
	// Position counts the words of the text from 1, without its stop words.
	Position int
}

// A Tokenizer cuts texts into words. Its zero value is ready for Reset, and it allocates only
// to grow its buffer to the longest word that it has had to change.
//
// Spaces, control characters and punctuation other than "_" separate words, unless a backslash
// precedes them.
type Tokenizer struct {
	Token
	// Language, if it is Chinese, Japanese or Thai, makes a word of each character of the scripts
	// that are written without spaces. A query finds any part of such a text by cutting itself up
	// the same way and looking for the tokens as a phrase. Reset keeps it.
	Language Language

	text   []byte
	stop   *StopWords
	buffer []byte
}

// Reset starts on a text, of which Next leaves out the words in stop. Stop may be nil.
func (t *Tokenizer) Reset(text []byte, stop *StopWords) {
	t.Token, t.text, t.stop = Token{}, text, stop
}

// Next moves to the next word, and reports whether there is one.
func (t *Tokenizer) Next() bool {
	for t.scan() {
		if !t.stop.Has(t.Term) {
			t.Position++
			return true
		}
	}
	return false
}

type class uint8

const (
	separator class = iota
	plain           // part of a word, as it is
	special         // an ASCII capital, a backslash or a byte past ASCII
	unspaced        // a word by itself
)

var byteClass = func() (classes [256]class) {
	for b := range classes {
		switch {
		case b >= 'a' && b <= 'z', b >= '0' && b <= '9', b == '_':
			classes[b] = plain
		case b >= 'A' && b <= 'Z', b == '\\', b >= utf8.RuneSelf:
			classes[b] = special
		}
	}
	return classes
}()

// IsSeparator reports whether b is an ASCII character that ends a word.
func IsSeparator(b byte) bool { return byteClass[b] == separator }

const (
	firstUnspaced = 0xE00  // Thai, the lowest of the scripts without spaces
	byteOrderMark = 0xFEFF // which a saved file may begin with
	zeroWidthGap  = 0x200B
	longVowelMark = 0x30FC // shared by both kana, and so in neither's table
)

func runeClass(r rune, l Language) class {
	switch {
	case r >= firstUnspaced && l.Unspaced() && (r == longVowelMark || unicode.In(r, unicode.Han, unicode.Hiragana,
		unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar) && !unicode.IsPunct(r)):
		return unspaced
	case unicode.IsLetter(r):
		return plain
	case unicode.IsPunct(r), unicode.IsSpace(r), unicode.IsControl(r), r == byteOrderMark, r == zeroWidthGap:
		return separator
	}
	return plain
}

// scan finds the next word, stop word or not. One of small ASCII letters and digits is not copied.
func (t *Tokenizer) scan() bool {
	text := t.text
	for i := t.End; ; i = t.End {
		for i < len(text) && byteClass[text[i]] == separator {
			i++
		}
		if i == len(text) {
			t.End = i
			return false
		}
		t.Start = i
		for i < len(text) && byteClass[text[i]] == plain {
			i++
		}
		if i == len(text) || byteClass[text[i]] == separator {
			t.Term, t.End = text[t.Start:i], i
			return true
		}
		t.buffer, t.End = appendWord(append(t.buffer[:0], text[t.Start:i]...), text, i, t.Language)
		if t.Term = t.buffer; len(t.Term) > 0 {
			return true
		}
	}
}

// appendWord adds the rest of a word, from text[i:], to its beginning, and returns where it ends.
// If there is neither, it steps over one separator.
func appendWord(word, text []byte, i int, l Language) ([]byte, int) {
	for i < len(text) {
		b := text[i]
		switch {
		case byteClass[b] == separator:
			return word, i
		case b == '\\':
			if i++; i < len(text) {
				var size int
				word, size = appendFolded(word, text[i:])
				i += size
			}
		case b < utf8.RuneSelf:
			word = append(word, lowerASCII(b))
			i++
		default:
			r, size := utf8.DecodeRune(text[i:])
			switch kind := runeClass(r, l); {
			case kind == plain:
				word, _ = appendFolded(word, text[i:])
				i += size
			case len(word) > 0:
				return word, i
			case kind == separator:
				return word, i + size
			default:
				end := skipMarks(text, i+size)
				return append(word, text[i:end]...), end
			}
		}
	}
	return word, i
}

// skipMarks passes the accents and vowel signs that belong to the character before i.
func skipMarks(text []byte, i int) int {
	for {
		r, size := utf8.DecodeRune(text[i:])
		if !unicode.IsMark(r) {
			return i
		}
		i += size
	}
}
