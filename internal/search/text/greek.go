package text

import (
	"strings"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
)

// An accent moves as a Greek word is inflected, so a stem has none.
var withoutAccents = strings.NewReplacer("ά", "α", "έ", "ε", "ή", "η", "ί", "ι", "ό", "ο", "ύ", "υ", "ώ", "ω", "ϊ", "ι", "ϋ", "υ", "ΐ", "ι", "ΰ", "υ")

// greekEndings are those of nouns, adjectives and regular verbs, each before any that is its own end.
var greekEndings = strings.Fields(`ομαστε ουσαμε ουσατε ονται ονταν ουσαν οντασ ωντασ ουσεσ ουσα ουσε ομαι εσαι εται εστε
	ουμε ουνε ειτε αμε ατε ετε ιουσ ιων ιου ιεσ ιασ ιοσ ιοι εων εωσ εισ ουσ ουν αει αω ια ιο ει οι ου ων οσ ησ ασ εσ αν α ε η ι ο υ ω`)

// stemGreek takes off the accents and one ending. Unlike the Snowball rules, which the library
// lacks, it leaves derived words apart.
func stemGreek(env *snowballstem.Env) bool {
	const shortestStem = 2
	word := withoutAccents.Replace(env.Current())
	// Neuters in -μα add a syllable in their other cases.
	for _, ending := range [...]string{"ματα", "ματων", "ματοσ"} {
		if stem, found := strings.CutSuffix(word, ending); found {
			word = stem + "μα"
		}
	}
	for _, ending := range greekEndings {
		if stem, found := strings.CutSuffix(word, ending); found && utf8.RuneCountInString(stem) >= shortestStem {
			word = stem
			break
		}
	}
	env.SetCurrent(word)
	return true
}
