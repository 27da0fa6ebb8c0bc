package text

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func words(text string, stop *StopWords) (terms []string) {
	t := Tokenizer{Language: Language(len(languages) - 1)}
	for t.Reset([]byte(text), stop); t.Next(); {
		terms = append(terms, string(t.Term))
	}
	return terms
}

func TestTokenizer(t *testing.T) {
	for text, want := range map[string]string{
		"foo-bar.baz...bag":          "foo|bar|baz|bag",
		`hello\-World hello_world \`: "hello-world|hello_world",
		`a\\b c\ d`:                  `a\b|c d`,
		"The cat\r\nand THE hat":     "cat|hat",
		"\ufeffÉCOLE—l’été «ΟΔΟΣ» 😀": "école|l|été|οδοσ|😀",
		"Redis是数据库。ラーメン2":            "redis|是|数|据|库|ラ|ー|メ|ン|2",
		"น้ำ bad\xffbyte":            "น้|ำ|bad\xffbyte",
		" ,. ":                       "",
	} {
		if got := strings.Join(words(text, DefaultStopWords()), "|"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestOnlySomeLanguagesCutCharactersApart(t *testing.T) {
	for name, want := range map[string]string{"english": "编程", "yiddish": "编程", "chinese": "编", "japanese": "编", "thai": "编"} {
		var tokens Tokenizer
		tokens.Language, _ = ParseLanguage(name)
		if tokens.Reset([]byte("编程。"), nil); !tokens.Next() || string(tokens.Term) != want {
			t.Errorf("%s: got %q, want %q", name, tokens.Term, want)
		}
	}
}

func FuzzTokenizer(f *testing.F) {
	f.Add([]byte("One, two\\-Three 数据 “é” \\"))
	f.Fuzz(func(t *testing.T, text []byte) {
		tokens := Tokenizer{Language: Language(len(languages) - 1)}
		end, position := 0, 0
		for tokens.Reset(text, nil); tokens.Next(); end = tokens.End {
			if position++; tokens.Position != position || tokens.Start < end || tokens.End <= tokens.Start {
				t.Fatalf("token %d is %+v, after offset %d", position, tokens.Token, end)
			}
			if again := words(string(text[tokens.Start:tokens.End]), nil); !slices.Equal(again, []string{string(tokens.Term)}) {
				t.Fatalf("the bytes of %q give %q", tokens.Term, again)
			}
			if len(Phonetic(nil, tokens.Term)) > maxSounds {
				t.Fatalf("the sound of %q is too long", tokens.Term)
			}
			for l := range languages {
				if Language(l).Stem(string(tokens.Term)) == "" {
					t.Fatalf("%q has no stem in %v", tokens.Term, Language(l))
				}
			}
		}
	})
}

func TestTags(t *testing.T) {
	for _, c := range []struct {
		value         string
		separator     byte
		caseSensitive bool
		want          []string
	}{
		{" New York ,ÉTÉ,,x", ',', false, []string{"new york", "été", "", "x"}},
		{"A,b;C", ';', true, []string{"A,b", "C"}},
		{" A,b", NoSeparator, false, []string{" a,b"}},
		{"", ',', false, []string{""}},
	} {
		var tags Tags
		var got []string
		for tags.Reset([]byte(c.value), c.separator, c.caseSensitive); tags.Next(); {
			got = append(got, string(tags.Tag))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.value, got, c.want)
		}
	}
}

func TestStems(t *testing.T) {
	var s Stemmer
	long := strings.Repeat("over", 10)
	for range 2 {
		for _, c := range [][3]string{
			{"English", "studies", "studi"}, {"german", "stücke", "stuck"}, {"english", "stücke", "stücke"},
			{"greek", "άνθρωποσ", "ανθρωπ"}, {"greek", "ανθρώπων", "ανθρωπ"}, {"greek", "ονόματα", "ονομ"}, {"greek", "όνομα", "ονομ"},
			{"greek", "παιδιών", "παιδ"}, {"greek", "παιδί", "παιδ"}, {"greek", "γράφουμε", "γραφ"}, {"greek", "το", "το"},
			{"russian", "книгами", "книг"}, {"tagalog", "studies", "studies"}, {"english", long + "looking", long + "look"},
		} {
			l, ok := ParseLanguage(c[0])
			if got := s.Stem(l, []byte(c[1])); !ok || string(got) != c[2] {
				t.Errorf("%s in %s: got %q, want %q", c[1], c[0], got, c[2])
			}
		}
	}
}

func TestPhonetic(t *testing.T) {
	for word, want := range map[string]string{
		"jon": "JN", "john": "JN", "smith": "SM0", "schmidt": "XMT", "knight": "NT", "laugh": "LF", "xavier": "SF",
		"michael": "MKL", "filipowicz": "FLPT", "morfix": "MRFK", "morphix": "MRFK", "42": "", "книга": "",
	} {
		if got := Phonetic([]byte("<"), []byte(word)); string(got) != "<"+want {
			t.Errorf("%s: got %s, want <%s", word, got, want)
		}
	}
}

func randomText(rng *rand.Rand, alphabet string, longest int) string {
	letters := []rune(alphabet)
	s := make([]rune, rng.IntN(longest+1))
	for i := range s {
		s[i] = letters[rng.IntN(len(letters))]
	}
	return string(s)
}

func levenshtein(a, b []rune) int {
	switch {
	case len(a) == 0 || len(b) == 0:
		return len(a) + len(b)
	case a[0] == b[0]:
		return levenshtein(a[1:], b[1:])
	}
	return 1 + min(levenshtein(a[1:], b), levenshtein(a, b[1:]), levenshtein(a[1:], b[1:]))
}

func TestFuzzyAgainstDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		a, b, limit := randomText(rng, "abé", 7), randomText(rng, "abé", 7), rng.IntN(MaxDistance+1)
		want := levenshtein([]rune(a), []rune(b))
		if got, ok := NewFuzzy([]byte(a), limit).Distance([]byte(b)); ok != (want <= limit) || ok && got != want {
			t.Fatalf("%q to %q within %d: got %d, %v; want %d", a, b, limit, got, ok, want)
		}
	}
}

func TestWildcardAgainstRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	asRegexp := strings.NewReplacer("*", ".*", "?", ".", "!", `\*`)
	for range 2000 {
		shape, term := randomText(rng, "aé*?!", 5), []byte(randomText(rng, "aé*", 6))
		pattern := []byte(strings.ReplaceAll(shape, "!", `\*`))
		want := regexp.MustCompile("^" + asRegexp.Replace(shape) + "$").Match(term)
		if got := MatchWildcard(pattern, term); got != want || got && !bytes.HasPrefix(term, WildcardPrefix(pattern)) {
			t.Fatalf("%q on %q: got %v, want %v, with prefix %q", pattern, term, got, want, WildcardPrefix(pattern))
		}
	}
}

func BenchmarkTokenizeAndStem(b *testing.B) {
	text := []byte("The quick brown foxes were jumping over seventeen lazy dogs, while Mary watched from her window.")
	var tokens Tokenizer
	var stemmer Stemmer
	stop := DefaultStopWords()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		for tokens.Reset(text, stop); tokens.Next(); {
			stemmer.Stem(English, tokens.Term)
		}
	}
}
